// Reshaping, padding, cropping and upsampling.
#include "import/keras/LayerKind.h"
#include "import/keras/layers/Resizing.h"

namespace tenon::keras {
namespace {

Expected<Value> inputOfRank(Call &call, int64_t rank) {
  const Value x = TENON_TRY(call.input());
  if (x.rank != rank)
    return badInput("the input has rank {}, but must have {}", x.rank, rank);
  return x;
}

Expected<Results> flatten(Call &call) {
  Value x = TENON_TRY(call.input());
  // Either way the channels come last, so that a model's weights suit both orders.
  if (!call.isChannelsLast() && x.rank > 2) {
    Extents permutation = axisRange(0, x.rank);
    std::rotate(permutation.begin() + 1, permutation.begin() + 2, permutation.end());
    x = call.graph.transpose(x, permutation);
  }
  return call.graph.node("Flatten", {call.graph.plain(x)}).withRank(2);
}

Expected<Results> reshape(Call &call) {
  Extents shape = call.config.integers("target_shape");
  if (!call.config.has("target_shape") || llvm::is_contained(shape, 0))
    call.config.reject("target_shape", "a list of extents");
  shape.insert(shape.begin(), 0);
  return call.graph.reshape(TENON_TRY(call.input()), shape);
}

Expected<Results> permute(Call &call) {
  Extents permutation = call.config.integers("dims");
  permutation.insert(permutation.begin(), 0);
  const Value x = TENON_TRY(inputOfRank(call, std::ssize(permutation)));
  return call.graph.transpose(x, TENON_TRY(resolveAxes(permutation, x.rank)));
}

Expected<Results> repeatVector(Call &call) {
  Builder &graph = call.graph;
  const Value x = TENON_TRY(inputOfRank(call, 2));
  return graph.node("Expand", {graph.unsqueeze(x, 1), graph.integers({1, call.config.count("n"), 1})});
}

/// For each spatial axis, the amounts before and after it.
std::vector<Extents> marginsOf(Call &call, Settings::Key key) {
  const int64_t rank = call.spatialRank();
  const Json &given = call.config.raw(key);
  std::vector<Extents> margins;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool isPerAxis = given.is_array() && std::ssize(given) == rank;
    Settings one({{key, isPerAxis ? given[axis] : rank == 1 || given.is_number() ? given : Json()}}, "");
    margins.push_back(one.sizes(key, 2, std::nullopt, 0));
    if (llvm::errorToBool(one.check()))
      call.config.reject(key, fmt::format("two amounts for each of {} axes, none negative", rank));
  }
  return margins;
}

Expected<Results> zeroPadding(Call &call) {
  const Value x = TENON_TRY(inputOfRank(call, call.spatialRank() + 2));
  Extents amounts(2 * x.rank, 0);
  for (auto [axis, margin] : llvm::zip(call.spatialAxes(), marginsOf(call, "padding"))) {
    amounts[axis] = margin[0];
    amounts[x.rank + axis] = margin[1];
  }
  return call.graph.pad(x, amounts);
}

Expected<Results> cropping(Call &call) {
  Value x = TENON_TRY(inputOfRank(call, call.spatialRank() + 2));
  for (auto [axis, margin] : llvm::zip(call.spatialAxes(), marginsOf(call, "cropping")))
    if (margin[0] != 0 || margin[1] != 0)
      x = call.graph.slice(x, axis, margin[0], margin[1] == 0 ? INT64_MAX : -margin[1]);
  return x;
}

Expected<Results> upSampling(Call &call) {
  const int64_t rank = call.spatialRank();
  const Value given = TENON_TRY(inputOfRank(call, rank + 2));
  const std::string_view interpolation =
      call.config.choice("interpolation", {"nearest", "bilinear", "bicubic"});
  const Value x = interpolation == "nearest" ? given : call.image(TENON_TRY(call.floats()));
  std::vector<double> scales(x.rank, 1);
  for (auto [axis, size] : llvm::zip(call.spatialAxes(), call.config.sizes("size", rank, 2)))
    scales[x.storedAxis(axis)] = static_cast<double>(size);
  Builder::Attributes attributes = resizeAttributes(interpolation, false);
  // Until it became part of TensorFlow, Keras aligned the corners of the pixels and not their centres.
  if (interpolation == "bilinear" && call.version.isKeras2() && call.version.minor < 4 &&
      !call.version.text.ends_with("-tf"))
    attributes["coordinate_transformation_mode"] = std::string("asymmetric");
  const Value factors = call.graph.constant(Tensor::fromDoubles(ElementType::Float32, {x.rank}, scales));
  return call.graph.node("Resize", {x, Value(), factors}, attributes);
}

} // namespace

LayerKinds reshapingKinds() {
  return {
      {"Cropping1D Cropping2D Cropping3D", cropping},
      {"Flatten", flatten},
      {"Permute", permute},
      {"RepeatVector", repeatVector},
      {"Reshape", reshape},
      {"UpSampling1D UpSampling2D UpSampling3D", upSampling},
      {"ZeroPadding1D ZeroPadding2D ZeroPadding3D", zeroPadding},
  };
}

} // namespace tenon::keras
