#include "driver/Calibrator.h"

#include "approximate/Layers.h"
#include "artefact/Ports.h"
#include "driver/Approximating.h"
#include "driver/Graph.h"
#include "ir/Builder.h"

namespace tenon {
namespace {

/// Makes `values`, in float32, the function's only outputs.
void expose(mlir::func::FuncOp function, llvm::ArrayRef<mlir::Value> values) {
  mlir::Operation *end = function.front().getTerminator();
  tn::Builder builder(end);
  end->setOperands(llvm::map_to_vector(values, [&](mlir::Value value) {
    builder.setLoc(value.getLoc());
    return builder.cast(value, ElementType::Float32);
  }));
  function.removeResAttrsAttr();
  function.setType(builder.getFunctionType(function.getArgumentTypes(), end->getOperandTypes()));
}

} // namespace

Expected<Calibrator> Calibrator::create(Graph graph, const RangeMethod &method, int threads) {
  Calibrator calibrator;
  calibrator.method = method;
  std::vector<mlir::Value> results;
  for (const Layer &layer : layersOf(graph.function())) {
    llvm::append_range(results, layer.results);
    calibrator.layerOfOutput.resize(results.size(), calibrator.entries.size());
    calibrator.entries.push_back({layer.tensor, {}, layer.name, layer.nodes});
    calibrator.histograms.emplace_back(method);
  }
  if (results.empty())
    return calibrator;
  expose(graph.function(), results);
  // Winograd's algorithm would blur the exact zeros, and takes longer to compile.
  calibrator.exposed = TENON_TRY(prepare(std::move(graph), {.winograd = false}, threads));
  return calibrator;
}

/// The exposed layers can take hundreds of megabytes, which would be slow to allocate for each batch.
Error Calibrator::bind(llvm::ArrayRef<Tensor> inputs) {
  auto isAlike = [](const Tensor &a, const Tensor &b) {
    return a.type() == b.type() && a.shape() == b.shape();
  };
  // A sequence's items are bound by their shapes, which are the values of another part.
  const bool fits = !inputs.empty() && std::ranges::equal(inputs, bound, isAlike) &&
                    llvm::all_of(exposed->artefact()->description().inputs,
                                 [](const ValueInfo &input) { return input.part == Part::Whole; });
  if (!fits) {
    bound.clear();
    for (const Tensor &input : inputs)
      bound.emplace_back(input.type(), input.shape());
  }
  for (auto [input, copy] : llvm::zip(inputs, bound))
    std::copy_n(input.bytes(), input.byteSize(), copy.mutableBytes());
  return fits ? Error::success() : exposed->artefact()->bind(bound);
}

Error Calibrator::observe(llvm::ArrayRef<Tensor> inputs) {
  if (!exposed)
    return Error::success();
  TENON_CHECK(bind(inputs));
  TENON_CHECK(exposed->artefact()->runBound());
  for (const auto [output, layer] : llvm::zip(exposed->artefact()->boundOutputs(), layerOfOutput))
    histograms[layer].add(output.elements<float>());
  return Error::success();
}

CalibrationTable Calibrator::table() const {
  CalibrationTable found{.entries = entries, .method = nameOf(method.kind)};
  if (method.kind == RangeMethod::Percentile)
    found.method += fmt::format(" {}", method.percentile);
  for (auto [entry, histogram] : llvm::zip(found.entries, histograms))
    entry.range = histogram.range();
  return found;
}

bool lacksRanges(const CompileOptions &options) {
  return options.precision == "int8" && !options.approximation && options.tuning.empty() &&
         (options.calibration.empty() || options.calibration == ownInputs);
}

Expected<CompileOptions> calibratedOn(Graph graph, llvm::ArrayRef<std::vector<Tensor>> runs,
                                      CompileOptions options) {
  if (!lacksRanges(options))
    return options;
  const std::string name = graph.name();
  Calibrator calibrator = TENON_TRY(Calibrator::create(std::move(graph), {RangeMethod::MinMax}, 1));
  for (const std::vector<Tensor> &inputs : runs)
    TENON_CHECK(withContext(calibrator.observe(inputs), name));
  Approximation approximation{.table = calibrator.table()};
  if (!approximation.table.entries.empty())
    approximation.others.precision = Precision::Int8;
  options.approximation = std::make_shared<const Approximation>(std::move(approximation));
  return options;
}

Expected<CompileOptions> calibratedIfAsked(const std::string &model,
                                           llvm::ArrayRef<std::vector<ModelValue>> runs,
                                           const CompileOptions &options) {
  if (options.calibration != ownInputs || !lacksRanges(options))
    return options;
  Graph graph = TENON_TRY(Graph::load(model, exactly(options)));
  std::vector<std::vector<Tensor>> parts;
  for (const std::vector<ModelValue> &inputs : runs)
    parts.push_back(TENON_TRY(takeApart(portsOf(graph.signature().inputs), inputs)));
  return calibratedOn(std::move(graph), parts, options);
}

} // namespace tenon
