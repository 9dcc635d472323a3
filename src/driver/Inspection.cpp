#include "driver/Inspection.h"

#include "artefact/LoadedArtefact.h"
#include "driver/Compilation.h"
#include "import/onnx/Importer.h"
#include "ir/Types.h"

namespace tenon {
namespace {

Json describeDim(const Dim &dim, llvm::ArrayRef<std::string> symbolNames) {
  if (dependsOnData(dim, symbolNames))
    return "?";
  return dim.isStatic() ? Json(dim.value()) : Json(dim.str(symbolNames));
}

Json describeValues(llvm::ArrayRef<ValueInfo> values, llvm::ArrayRef<std::string> symbolNames) {
  Json list = Json::array();
  for (const Port &value : portsOf(values)) {
    Json shape = Json::array();
    for (const Dim &dim : value.shape)
      shape.push_back(describeDim(dim, symbolNames));
    list.push_back(
        {{"name", value.name}, {"kind", nameOf(value.kind)}, {"type", nameOf(value.type)}, {"shape", shape}});
  }
  return list;
}

Expected<Json> inspectArtefact(const std::string &path) {
  const ArtefactDescription description = TENON_TRY(describeArtefact(path));
  Json report{{"format", "artefact"},
              {"format_version", description.formatVersion},
              {"architecture", description.architecture},
              {"cpu_features", description.cpuFeatures}};
  report.update(describeSignature({description.inputs, description.outputs, description.symbolNames}));
  if (Json metadata = Json::parse(description.metadata, nullptr, false); metadata.is_object())
    report["compilation"] = std::move(metadata);
  return report;
}

} // namespace

Json describeSignature(const Signature &signature) {
  return {{"inputs", describeValues(signature.inputs, signature.symbolNames)},
          {"outputs", describeValues(signature.outputs, signature.symbolNames)}};
}

Expected<Json> inspect(const std::string &path, const CompileOptions &options) {
  if (isArtefact(path))
    return inspectArtefact(path);
  const Graph graph = TENON_TRY(Graph::load(path, options));
  const Signature signature = graph.signature();
  Json report{{"format", isMlirPath(path) ? "mlir" : "onnx"}};
  report.update(describeSignature(signature));

  std::map<std::string, int64_t> operators;
  Dim operations;
  Dim weightBytes;
  for (mlir::Operation &op : graph.function().front().without_terminator()) {
    operations = operations + tn::operationCount(&op);
    if (mlir::isa<tn::ConstantOp>(op))
      weightBytes = weightBytes + tn::byteSizeOf(op.getResult(0));
    else
      ++operators[tn::displayName(&op)];
  }
  if (!isMlirPath(path)) {
    const onnx::ModelFacts facts = TENON_TRY(onnx::readFacts(path));
    report["opset"] = facts.opset;
    report["producer"] = facts.producer;
    operators = facts.operatorCounts;
  }
  report["operators"] = operators;
  report["operations"] = describeDim(operations, signature.symbolNames);
  report["weight_bytes"] = weightBytes.value();
  const std::unique_ptr<Target> target = TENON_TRY(createTarget(options));
  report["declined"] = {{"cpu", declinedOperations(graph, *target)}};
  return report;
}

} // namespace tenon
