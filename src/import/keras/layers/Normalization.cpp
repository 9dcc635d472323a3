// Batch, layer, group, RMS and unit normalisation. Under a 16-bit policy they compute in float32.
#include "import/keras/layers/Normalization.h"

#include "import/keras/LayerKind.h"

namespace tenon::keras {
namespace {

Value widened(Builder &graph, const Value &x) {
  return x.type == ElementType::Float64 ? x : graph.cast(x, ElementType::Float32);
}

Expected<Extents> sortedAxes(Call &call, const Value &x) {
  Extents axes = TENON_TRY(resolveAxes(call.config.integers("axis", {-1}), x.rank));
  llvm::sort(axes);
  return axes;
}

Value deviationFrom(Builder &graph, const Value &variance, double epsilon) {
  return graph.node("Sqrt", {graph.apply("Add", variance, epsilon)});
}

Value centred(Builder &graph, const Value &x, llvm::ArrayRef<int64_t> axes) {
  return graph.apply("Sub", {x, graph.reduce("ReduceMean", x, axes, true)});
}

Value rootMeanSquare(Builder &graph, const Value &x, llvm::ArrayRef<int64_t> axes, double epsilon) {
  return deviationFrom(graph, graph.reduce("ReduceMean", graph.apply("Mul", {x, x}), axes, true), epsilon);
}

Value standardized(Builder &graph, const Value &x, llvm::ArrayRef<int64_t> axes, double epsilon) {
  const Value offsets = centred(graph, x, axes);
  return graph.apply("Div", {offsets, rootMeanSquare(graph, offsets, axes, epsilon)});
}

Expected<Value> parameter(Call &call, const std::string &name, const Value &x, const Extents &axes) {
  return spreadAlong(call.graph, call.weight(name, x.type), axes, x.rank);
}

/// Applies "gamma" and "beta" if the layer has them, and gives the layer's type.
Expected<Value> scaledAndShifted(Call &call, Value x, const Extents &axes) {
  call.config.ignore({"scale", "center"});
  if (const Value gamma = TENON_TRY(parameter(call, "gamma", x, axes)))
    x = call.graph.apply("Mul", {x, gamma});
  if (const Value beta = TENON_TRY(parameter(call, "beta", x, axes)))
    x = call.graph.apply("Add", {x, beta});
  return call.graph.cast(x, call.type);
}

Slots scaleAndShiftSlots(const Layer &layer) {
  const bool onlyScales = layer.has("rms_scaling", false);
  Slots slots;
  if (layer.has("scale", true) || onlyScales)
    slots.push_back({"gamma"});
  if (layer.has("center", true) && !onlyScales)
    slots.push_back({"beta"});
  return slots;
}

Slots batchSlots(const Layer &layer) {
  Slots slots = scaleAndShiftSlots(layer);
  for (const char *name : {"moving_mean", "moving_variance"})
    slots.push_back({name, "", true});
  if (layer.has("renorm", false))
    for (const char *name : {"moving_stddev", "renorm_mean", "renorm_stddev"})
      slots.push_back({name, "", true});
  return slots;
}

/// For an input whose channels are stored second.
Expected<Value> normalizeChannels(Call &call, const Value &x, double epsilon) {
  const int64_t channels = call.shapeOf("moving_mean").front();
  Values inputs{x};
  for (const std::string name : {"gamma", "beta", "moving_mean", "moving_variance"}) {
    const Value own = TENON_TRY(call.shapedWeight(name, {channels}, x.type));
    const std::vector<double> neutral(own ? 0 : channels, name == "gamma" ? 1 : 0);
    inputs.push_back(own ? own : call.graph.constant(Tensor::fromDoubles(x.type, {channels}, neutral), name));
  }
  return call.graph.cast(
      call.graph.node("BatchNormalization", inputs, {{"epsilon", static_cast<float>(epsilon)}}), call.type);
}

Expected<Results> batchNormalization(Call &call) {
  Builder &graph = call.graph;
  call.config.ignore({"scale", "center", "momentum", "synchronized", "fused", "renorm", "renorm_clipping",
                      "renorm_momentum"});
  const Value x = widened(graph, TENON_TRY(call.floats(2)));
  const Extents axes = TENON_TRY(sortedAxes(call, x));
  const double epsilon = call.config.real("epsilon", 1e-3);
  if (axes.size() == 1 && x.storedAxis(axes.front()) == 1 && call.shapeOf("moving_mean").size() == 1)
    return normalizeChannels(call, x, epsilon);
  const Value mean = TENON_TRY(parameter(call, "moving_mean", x, axes));
  const Value variance = TENON_TRY(parameter(call, "moving_variance", x, axes));
  const Value offsets = graph.apply("Sub", {x, mean});
  return scaledAndShifted(call, graph.apply("Div", {offsets, deviationFrom(graph, variance, epsilon)}), axes);
}

Expected<Results> layerNormalization(Call &call) {
  Builder &graph = call.graph;
  const Value x = widened(graph, TENON_TRY(call.floats(1)));
  const Extents axes = TENON_TRY(sortedAxes(call, x));
  const double epsilon = call.config.real("epsilon", 1e-3);
  // Despite its name, this divides by the standard deviation.
  if (call.config.flag("rms_scaling"))
    return scaledAndShifted(
        call, graph.apply("Div", {x, rootMeanSquare(graph, centred(graph, x, axes), axes, epsilon)}), axes);
  const Value gamma = call.weight("gamma", x.type), beta = call.weight("beta", x.type);
  if (axes.empty() || axes != axisRange(axes.front(), x.rank) || !gamma || !beta)
    return scaledAndShifted(call, standardized(graph, x, axes, epsilon), axes);
  call.config.ignore({"scale", "center"});
  return graph.cast(graph.node("LayerNormalization", {graph.plain(x), gamma, beta},
                               {{"axis", axes.front()}, {"epsilon", static_cast<float>(epsilon)}}),
                    call.type);
}

Expected<Results> groupNormalization(Call &call) {
  Builder &graph = call.graph;
  const Value given = widened(graph, TENON_TRY(call.floats(2)));
  if (call.version.isKeras2() && TENON_TRY(call.mask(given)))
    return badInput("its input has a mask, which is supported only in models of Keras 3");
  const int64_t axis = TENON_TRY(resolveAxis(call.config.integer("axis", -1), given.rank));
  const int64_t groups = call.config.integer("groups", 32);
  if (axis == 0 || groups == 0 || groups < -1)
    return badInput("it cannot make {} groups along axis {}", groups, axis);
  if (const auto gamma = call.layer.weights.find("gamma");
      gamma != call.layer.weights.end() && gamma->second.size() % groups != 0)
    return badInput("{} channels cannot form {} groups", gamma->second.size(), groups);

  Extents swap = axisRange(0, given.rank);
  std::swap(swap[1], swap[axis]);
  const bool isLast = axis == given.rank - 1;
  const Value x = isLast ? graph.moved(given) : graph.transpose(given, swap);
  const Value stored = x.withRank(x.rank);
  // -1 asks for a group for each channel.
  const Value rows = graph.reshape(stored, {0, groups == -1 ? 0 : groups, -1});
  Value result = graph.reshape(standardized(graph, rows, 2, call.config.real("epsilon", 1e-3)),
                               {graph.extents(stored, 0, x.rank)}, x.rank);
  result.isMoved = x.isMoved;
  return scaledAndShifted(call, isLast ? result : graph.transpose(result, swap), {axis});
}

Expected<Results> rmsNormalization(Call &call) {
  Builder &graph = call.graph;
  const Value x = widened(graph, TENON_TRY(call.floats(1)));
  const Extents axes = TENON_TRY(sortedAxes(call, x));
  const Value scaled =
      graph.apply("Div", {x, rootMeanSquare(graph, x, axes, call.config.real("epsilon", 1e-6))});
  // Keras broadcasts the scale from the last axis, whichever axes it was made for.
  return graph.cast(graph.apply("Mul", {scaled, call.weight("scale", x.type)}), call.type);
}

Expected<Results> unitNormalization(Call &call) {
  const Value x = TENON_TRY(call.floats(1));
  return toUnitLength(call.graph, x, TENON_TRY(sortedAxes(call, x)), call.version.isKeras2() ? 1e-12 : 1e-24);
}

} // namespace

Expected<Value> spreadAlong(Builder &graph, const Value &parameter, llvm::ArrayRef<int64_t> axes,
                            int64_t rank) {
  if (!parameter || parameter.rank == rank)
    return parameter;
  if (parameter.rank > std::ssize(axes))
    return badInput("a parameter has rank {}, but the layer works along {} axes", parameter.rank,
                    axes.size());
  Extents others = axisRange(0, rank);
  const llvm::ArrayRef<int64_t> own = axes.take_back(parameter.rank);
  llvm::erase_if(others, [&](int64_t axis) { return llvm::is_contained(own, axis); });
  return graph.unsqueeze(parameter, others);
}

Value toUnitLength(Builder &graph, const Value &x, llvm::ArrayRef<int64_t> axes, double leastSquare) {
  const Value wide = widened(graph, x);
  const Value square = graph.reduce("ReduceSum", graph.apply("Mul", {wide, wide}), axes, true);
  const Value length = graph.node("Sqrt", {graph.apply("Max", square, leastSquare)});
  return graph.cast(graph.apply("Div", {wide, length}), isFloat(x.type) ? x.type : wide.type);
}

LayerKinds normalizationKinds() {
  return {
      {"BatchNormalization BatchNormalizationV1 SyncBatchNormalization", batchNormalization, Masks::Kept,
       batchSlots, "inputs training mask"},
      {"GroupNormalization", groupNormalization, Masks::Kept, scaleAndShiftSlots, "inputs mask"},
      {"LayerNormalization", layerNormalization, Masks::Kept, scaleAndShiftSlots},
      {"RMSNormalization", rmsNormalization, Masks::Dropped, [](const Layer &) { return Slots{{"scale"}}; },
       "x"},
      {"UnitNormalization", unitNormalization, Masks::Kept},
  };
}

} // namespace tenon::keras
