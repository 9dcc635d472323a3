#include "export/OnnxExport.h"

#include "export/GraphWriter.h"

#include <fmt/ranges.h>

#include <set>

namespace tenon {
namespace {

bool hasOnlyTensors(mlir::func::FuncOp function) {
  return llvm::none_of(llvm::seq(function.getNumArguments()),
                       [&](unsigned number) { return function.getArgAttr(number, "tn.part"); }) &&
         llvm::none_of(llvm::seq(function.getNumResults()),
                       [&](unsigned number) { return function.getResultAttr(number, "tn.part"); });
}

} // namespace

Error exportOnnx(mlir::func::FuncOp function, const std::string &path) {
  if (!hasOnlyTensors(function))
    return badInput("--emit onnx cannot write inputs or outputs that are sequences or optionals");
  exporting::GraphWriter writer(function);
  std::set<std::string> refusals;
  for (mlir::Operation &op : function.front().without_terminator()) {
    // ONNX's operators check their own operands.
    if (mlir::isa<tn::ConstantOp, tn::RequireOp>(op))
      continue;
    writer.begin(&op);
    if (Expected<std::string> name = exporting::writeOperation(writer, &op))
      writer.define(op.getResult(0), std::move(*name));
    else
      refusals.insert(fmt::format("{}: {}", tn::describeSource(&op), takeFailure(name.takeError()).message));
  }
  if (!refusals.empty())
    return badInput("--emit onnx cannot write\n  {}", fmt::join(refusals, "\n  "));
  return draft::writeModel(std::move(writer).finish(), path);
}

} // namespace tenon
