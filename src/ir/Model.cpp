#include "ir/Model.h"

#include "ir/Types.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::tn {
namespace {

std::string nameOr(mlir::StringAttr name, std::string_view prefix, unsigned index) {
  return name ? name.str() : fmt::format("{}{}", prefix, index);
}

Dim operationsIn(mlir::Block &block) {
  Dim total;
  for (mlir::Operation &op : block) {
    auto loop = mlir::dyn_cast<LoopOp>(op);
    total = total + (loop ? loop.tripCount() * operationsIn(*loop.getBody()) : operationCount(&op));
  }
  return total;
}

} // namespace

void loadDialects(mlir::MLIRContext &context) { context.loadDialect<TnDialect, mlir::func::FuncDialect>(); }

mlir::func::FuncOp mainFunction(mlir::ModuleOp module) {
  return module.lookupSymbol<mlir::func::FuncOp>(mainName);
}

std::string inputName(mlir::func::FuncOp function, unsigned index) {
  return nameOr(function.getArgAttrOfType<mlir::StringAttr>(index, nameAttribute), "input", index);
}

std::string outputName(mlir::func::FuncOp function, unsigned index) {
  return nameOr(function.getResultAttrOfType<mlir::StringAttr>(index, nameAttribute), "output", index);
}

std::vector<std::string> symbolNames(mlir::func::FuncOp function) {
  int64_t count = 0;
  for (mlir::Type type : function.getArgumentTypes())
    for (const Dim &dim : shapeOf(type))
      count = std::max(count, dim.symbolCount());
  auto given = function->getAttrOfType<mlir::ArrayAttr>(symbolsAttribute);
  std::vector<std::string> names;
  names.reserve(count);
  for (unsigned number = 0; number < count; ++number)
    names.push_back(
        nameOr(given && number < given.size() ? mlir::dyn_cast<mlir::StringAttr>(given[number]) : nullptr,
               "s", number));
  return names;
}

std::vector<std::string> sourceNodes(mlir::Location location) {
  std::vector<std::string> names;
  location->walk([&](mlir::Location part) {
    if (auto named = mlir::dyn_cast<mlir::NameLoc>(part);
        named && !llvm::is_contained(names, named.getName().str()))
      names.push_back(named.getName().str());
    return mlir::WalkResult::advance();
  });
  return names;
}

std::string describeSource(mlir::Operation *op) {
  const std::vector<std::string> names = sourceNodes(op->getLoc());
  if (names.empty())
    return op->getName().getStringRef().str();
  return fmt::format("node{} '{}'", names.size() == 1 ? "" : "s", fmt::join(names, "', '"));
}

std::string displayName(mlir::Operation *op) {
  const std::string name = op->getName().stripDialect().str();
  return llvm::TypeSwitch<mlir::Operation *, std::string>(op)
      .Case<UnaryOp, BinaryOp, CompareOp, ReduceOp, PoolOp, PadOp, ScatterOp, CumulateOp>(
          [&](auto typed) { return name + "." + stringifyEnum(typed.getKind()).str(); })
      .Default(name);
}

Dim operationCount(mlir::Operation *op) {
  if (op->getNumResults() != 1 || op->hasTrait<Movement>())
    return 0;
  const Dim results = product(shapeOf(op->getResult(0)));
  return llvm::TypeSwitch<mlir::Operation *, Dim>(op)
      .Case([&](ConvOp conv) { return results * (2 * elementCount(conv.weightShape().drop_front())); })
      .Case([&](MatMulOp matmul) { return results * shapeOf(matmul.getLhs()).back() * 2; })
      .Case([&](PoolOp pool) { return results * product(toShape(pool.getWindow())); })
      .Case([&](ReduceOp reduce) { return product(shapeOf(reduce.getInput())); })
      .Case([&](SoftmaxOp) { return results * 5; })
      .Case([&](BatchNormOp) { return results * 2; })
      .Case([&](FusedOp fused) { return operationsIn(*fused.getBody()); })
      .Default([&](mlir::Operation *) { return op->hasTrait<Elementwise>() ? results : Dim(0); });
}

} // namespace tenon::tn
