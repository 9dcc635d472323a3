// Pools of 1 to 3 dimensions, local and global.
#include "import/keras/LayerKind.h"

namespace tenon::keras {
namespace {

bool isMaximum(const Call &call) { return llvm::StringRef(call.layer.className).contains("Max"); }

/// Both Keras and ONNX leave the padding out of an average.
Expected<Results> pool(Call &call) {
  const int64_t rank = call.spatialRank();
  const Extents sizes = call.config.sizes("pool_size", rank, 2);
  const Extents strides = call.config.has("strides") ? call.config.sizes("strides", rank, 1) : sizes;
  const bool isPadded = call.config.choice("padding", {"valid", "same"}) == "same";
  return call.graph.node(isMaximum(call) ? "MaxPool" : "AveragePool",
                         {call.image(TENON_TRY(call.floats(rank + 2, rank + 2)))},
                         {{"kernel_shape", llvm::ArrayRef(sizes).vec()},
                          {"strides", llvm::ArrayRef(strides).vec()},
                          {"auto_pad", std::string(isPadded ? "SAME_UPPER" : "VALID")}});
}

Value maskedAverage(Call &call, const Value &x, const Value &mask, bool keepAxes) {
  Builder &graph = call.graph;
  const Extents steps = call.spatialAxes();
  const Value isLive = graph.unsqueeze(mask, call.isChannelsLast() ? 2 : 1);
  const Value live = graph.select(isLive, x, graph.scalar(x.type, 0));
  return graph.apply("Div", {graph.reduce("ReduceSum", live, steps, keepAxes),
                             graph.reduce("ReduceSum", graph.cast(isLive, x.type), steps, keepAxes)});
}

Expected<Results> globalPool(Call &call) {
  Builder &graph = call.graph;
  const int64_t rank = call.spatialRank();
  const bool keepAxes = call.config.flag("keepdims");
  const Value x = TENON_TRY(call.floats(rank + 2, rank + 2));
  if (const Value mask = TENON_TRY(call.mask(x)); mask && rank == 1 && !isMaximum(call)) {
    if (mask.rank != 2)
      return badInput("the mask has rank {}, but must have 2", mask.rank);
    return maskedAverage(call, x, mask, keepAxes);
  }
  // A sequence that no convolution has moved is cheaper to reduce as it is.
  if (rank == 1 && call.isChannelsLast() && !x.isMoved)
    return graph.reduce(isMaximum(call) ? "ReduceMax" : "ReduceMean", x, 1, keepAxes);
  const Value pooled = graph.node(isMaximum(call) ? "GlobalMaxPool" : "GlobalAveragePool", {call.image(x)});
  return keepAxes ? pooled : graph.node("Flatten", {pooled}).withRank(2);
}

} // namespace

LayerKinds poolingKinds() {
  return {
      {"AveragePooling1D AveragePooling2D AveragePooling3D MaxPooling1D MaxPooling2D MaxPooling3D", pool},
      {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D "
       "GlobalMaxPooling2D GlobalMaxPooling3D",
       globalPool, Masks::Dropped, nullptr, "inputs mask"},
  };
}

} // namespace tenon::keras
