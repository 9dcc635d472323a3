#include "driver/Inspection.h"

#include "artefact/LoadedArtefact.h"
#include "driver/Approximating.h"
#include "driver/Assembly.h"
#include "driver/Compilation.h"
#include "driver/Gpu.h"
#include "driver/GpuCompilation.h"
#include "driver/Loadable.h"
#include "driver/Offloading.h"
#include "driver/Plugins.h"
#include "import/source/Source.h"
#include "ir/Types.h"

#include <llvm/Object/ELF.h>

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

Json describeProgram(const nvdla::Program &program) {
  Json layers = Json::array();
  for (const nvdla::Layer &layer : program.layers())
    layers.push_back({{"task", layer.task},
                      {"operations", layer.operations},
                      {"engines", layer.engines},
                      {"nodes", layer.nodes},
                      {"estimated_cycles", layer.estimate.cycles},
                      {"estimated_bytes_read", layer.estimate.bytesRead},
                      {"estimated_bytes_written", layer.estimate.bytesWritten}});
  return {{"config", program.configuration().name},
          {"memory_bytes", program.memoryBytes()},
          {"layers", layers},
          {"listing", program.listing()}};
}

void addCompilation(Json &report, const std::string &text) {
  if (Json metadata = Json::parse(text, nullptr, false); metadata.is_object())
    report["compilation"] = std::move(metadata);
}

Expected<Json> inspectLoadable(const std::string &path, const std::string &config) {
  const LoadableFile file = TENON_TRY(readLoadable(path, config));
  Json report{{"format", "nvdla"}};
  report.update(describeSignature(signatureOf(file.program)));
  report.update(describeProgram(file.program));
  addCompilation(report, file.metadata);
  return report;
}

std::vector<std::string> describeFallbacks(const Placement &placement) {
  std::vector<std::string> lines;
  llvm::transform(placement.fallbacks, std::back_inserter(lines), std::mem_fn(&Fallback::describe));
  return lines;
}

/// Unless the options are for the NVDLA, it asks nv_full in fp16.
Expected<std::vector<std::string>> declinedByNvdla(const std::string &path, CompileOptions options) {
  if (options.target != "nvdla")
    options = {.target = "nvdla", .precision = "fp16", .shapes = options.shapes};
  Graph graph = TENON_TRY(Graph::load(path, options));
  return describeFallbacks(TENON_TRY(partitionFor(graph, options, Packaging::Artefact)).placement);
}

/// Both GPU targets decline the same. It may run passes on `graph`.
Expected<std::vector<std::string>> declinedByGpu(Graph &graph, CompileOptions options) {
  if (!isGpuTarget(options.target))
    options = {.target = "cuda"};
  if (declinedOperations(graph, *TENON_TRY(createTarget(options))).empty())
    return std::vector<std::string>();
  return describeFallbacks(TENON_TRY(placeOnGpu(graph, options)));
}

bool exportsFunction(llvm::StringRef contents, llvm::StringRef name) {
  const auto library = llvm::expectedToOptional(llvm::object::ELF64LEFile::create(contents));
  const auto sections = library ? llvm::expectedToOptional(library->sections()) : std::nullopt;
  if (!sections)
    return false;
  const auto table = llvm::find_if(*sections, [](auto &one) { return one.sh_type == llvm::ELF::SHT_DYNSYM; });
  if (table == sections->end())
    return false;
  const auto symbols = llvm::expectedToOptional(library->symbols(table));
  const auto names = llvm::expectedToOptional(library->getStringTableForSymtab(*table));
  return symbols && names && llvm::any_of(*symbols, [&](const auto &symbol) {
           return symbol.isDefined() && llvm::expectedToOptional(symbol.getName(*names)) == name;
         });
}

/// An artefact is a shared library too, damaged or not, and its code must not be loaded. It may hold any
/// text.
bool looksLikePlugin(const std::string &path) {
  const auto file = llvm::expectedToOptional(MappedFile::open(path));
  return file && llvm::errorToBool(describeArtefact(path).takeError()) &&
         exportsFunction((*file)->contents(), "tenon_plugin_entry");
}

Error addPlugin(Json &report, const std::string &path, const CompileOptions &options) {
  Graph graph = TENON_TRY(Graph::load(path, options));
  const Placement placement = TENON_TRY(partitionFor(graph, options, Packaging::Artefact)).placement;
  report["plugin"] = TENON_TRY(describePlugin(options));
  report["placement"] = toJson(placement);
  report["declined"][options.target] = describeFallbacks(placement);
  return Error::success();
}

Expected<Json> inspectArtefact(const std::string &path, const CompileOptions &options) {
  const Signature signature = TENON_TRY(signatureOfCompiled(path, options));
  const ArtefactDescription description = TENON_TRY(describeArtefact(path));
  Json report{{"format", "artefact"},
              {"format_version", description.formatVersion},
              {"architecture", description.architecture},
              {"cpu_features", description.cpuFeatures}};
  report.update(describeSignature(signature));
  addCompilation(report, description.metadata);
  const auto file = TENON_TRY(MappedFile::open(path));
  for (const PartitionCode &partition : description.partitions)
    if (partition.executor == "nvdla" && partition.offset <= file->contents().size())
      report["loadables"].push_back(
          describeProgram(TENON_TRY(programOf(file->contents().substr(partition.offset, partition.size)))));
  return report;
}

} // namespace

Json describeSignature(const Signature &signature) {
  return {{"inputs", describeValues(signature.inputs, signature.symbolNames)},
          {"outputs", describeValues(signature.outputs, signature.symbolNames)}};
}

Expected<Json> inspect(const std::string &path, const CompileOptions &options) {
  if (isLoadable(path))
    return inspectLoadable(path, options.config);
  if (isArtefact(path) && looksLikePlugin(path))
    return Json{{"format", "plugin"}, {"plugin", TENON_TRY(describePlugin({.target = path}))}};
  if (isArtefact(path))
    return inspectArtefact(path, options);
  TENON_CHECK(checkOptions(options));
  // The other targets are asked about the model as they would import it.
  Graph graph = TENON_TRY(Graph::load(path, isPlugin(options) ? exactly(options) : options));
  const Signature signature = graph.signature();
  const bool isKeras = !isMlirPath(path) && source::formatOf(path) == source::Format::Keras;
  Json report{{"format", isMlirPath(path) ? "mlir" : isKeras ? "keras" : "onnx"}};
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
    const onnx::ModelFacts facts = TENON_TRY(source::readFacts(path));
    if (!isKeras)
      report["opset"] = facts.opset;
    report["producer"] = facts.producer;
    operators = facts.operatorCounts;
  }
  report["operators"] = operators;
  report["operations"] = describeDim(operations, signature.symbolNames);
  report["weight_bytes"] = weightBytes.value();
  const std::unique_ptr<Target> target = TENON_TRY(createTarget(
      isOffloading(options) || isGpuTarget(options.target) ? fallbackOptions(options) : options));
  report["declined"] = {{"cpu", declinedOperations(graph, *target)}};
  const std::vector<std::string> byGpu = TENON_TRY(declinedByGpu(graph, options));
  report["declined"].update({{"cuda", byGpu}, {"cudnn", byGpu}});
  Expected<std::vector<std::string>> declined = declinedByNvdla(path, options);
  report["declined"]["nvdla"] = declined ? *declined : std::vector{takeFailure(declined.takeError()).message};
  if (isPlugin(options))
    TENON_CHECK(addPlugin(report, path, options));
  return report;
}

} // namespace tenon
