// Convolutions of 1 to 3 dimensions: plain, depthwise, separable and transposed.
#include "import/keras/LayerKind.h"
#include "import/keras/layers/Activation.h"
#include "import/keras/layers/Core.h"

namespace tenon::keras {
namespace {

using List = std::vector<int64_t>;

struct Window {
  Extents sizes, strides, dilations;
  std::string_view padding;

  explicit Window(Call &call)
      : sizes(call.config.sizes("kernel_size", call.spatialRank(), std::nullopt)),
        strides(call.config.sizes("strides", call.spatialRank(), 1)),
        dilations(call.config.sizes("dilation_rate", call.spatialRank(), 1)),
        padding(call.spatialRank() == 1 && !call.layer.className.ends_with("Transpose")
                    ? call.config.choice("padding", {"valid", "same", "causal"})
                    : call.config.choice("padding", {"valid", "same"})) {}

  int64_t rank() const { return std::ssize(sizes); }
  int64_t span(int64_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }
  /// The shape of a kernel, whose last two axes are channels.
  Extents kernelShape(int64_t first, int64_t second) const {
    Extents shape = sizes;
    shape.append({first, second});
    return shape;
  }
  Builder::Attributes steps() const {
    return {{"strides", List(strides.begin(), strides.end())},
            {"dilations", List(dilations.begin(), dilations.end())}};
  }
};

/// From [window..., a, b] to [b, a, window...].
Value channelsToFront(Builder &graph, const Value &kernel) {
  Extents permutation{kernel.rank - 1, kernel.rank - 2};
  permutation.append(axisRange(0, kernel.rank - 2));
  return graph.transpose(kernel, permutation);
}

Value convolve(Builder &graph, const Value &image, const Value &kernel, const Value &bias,
               const Window &window, int64_t groups) {
  Builder::Attributes attributes = window.steps();
  attributes["group"] = groups;
  List pads(2 * window.rank(), 0);
  for (int64_t axis = 0; axis < window.rank() && window.padding != "valid"; ++axis) {
    const int64_t total = window.span(axis) - 1;
    pads[axis] = window.padding == "causal" ? total : total / 2;
    pads[window.rank() + axis] = total - pads[axis];
  }
  // With a stride, the amounts depend on the input's size.
  if (window.padding == "same" && llvm::count(window.strides, 1) != window.rank())
    attributes["auto_pad"] = std::string("SAME_UPPER");
  else
    attributes["pads"] = pads;
  Values inputs{image, channelsToFront(graph, kernel)};
  if (bias)
    inputs.push_back(bias);
  return graph.node("Conv", inputs, attributes);
}

Expected<Value> imageOf(Call &call) {
  ignoreWeightSettings(call);
  return call.image(TENON_TRY(call.floats(call.spatialRank() + 2, call.spatialRank() + 2)));
}

/// Keras 2 saves this setting for the layers that do not take it too.
void requireOneGroup(Call &call) {
  if (call.config.count("groups", 1) != 1)
    call.config.reject("groups", "1");
}

Expected<Results> convolution(Call &call) {
  const Window window(call);
  const int64_t filters = call.config.count("filters"), groups = call.config.count("groups", 1);
  const Value image = TENON_TRY(imageOf(call));
  const Value kernel = TENON_TRY(call.shapedWeight("kernel", window.kernelShape(Call::any, filters)));
  const Value bias = TENON_TRY(call.shapedWeight("bias", {filters}));
  return activate(call, convolve(call.graph, image, kernel, bias, window, groups));
}

/// Each input channel is a group of `depth_multiplier` filters.
Expected<Value> convolveChannels(Call &call, const std::string &kernelName, bool addsBias) {
  requireOneGroup(call);
  const Window window(call);
  const int64_t multiplier = call.config.count("depth_multiplier", 1);
  const Value image = TENON_TRY(imageOf(call));
  const Value kernel = TENON_TRY(call.shapedWeight(kernelName, window.kernelShape(Call::any, multiplier)));
  const int64_t channels = call.shapeOf(kernelName)[window.rank()];
  const Value bias = addsBias ? TENON_TRY(call.shapedWeight("bias", {channels * multiplier})) : Value();
  return convolve(call.graph, image,
                  call.graph.reshapeConstant(kernel, window.kernelShape(1, channels * multiplier)), bias,
                  window, channels);
}

Expected<Results> depthwise(Call &call) {
  return activate(call, TENON_TRY(convolveChannels(call, "kernel", true)));
}

Expected<Results> separable(Call &call) {
  const Value channels = TENON_TRY(convolveChannels(call, "depthwise_kernel", false));
  const int64_t filters = call.config.count("filters");
  Window point(call);
  point.sizes = point.strides = point.dilations = Extents(point.rank(), 1);
  const Value kernel =
      TENON_TRY(call.shapedWeight("pointwise_kernel", point.kernelShape(Call::any, filters)));
  const Value bias = TENON_TRY(call.shapedWeight("bias", {filters}));
  return activate(call, convolve(call.graph, channels, kernel, bias, point, 1));
}

Slots separableSlots(const Layer &layer) {
  Slots slots = kernelAndBias(layer);
  slots.front().name = "pointwise_kernel";
  slots.insert(slots.begin(), {"depthwise_kernel"});
  return slots;
}

Expected<Results> transposed(Call &call) {
  requireOneGroup(call);
  const Window window(call);
  const int64_t filters = call.config.count("filters"), rank = window.rank();
  const bool isSized = call.config.has("output_padding");
  const Extents extra = call.config.sizes("output_padding", rank, 0, 0);
  List cuts(2 * rank, 0), added(rank, 0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    // The full result has (extent - 1) * stride + span elements, and Keras's has `rest` in place of the span.
    const int64_t span = window.span(axis), stride = window.strides[axis];
    const int64_t rest = window.padding == "same" ? (isSized ? span % 2 + extra[axis] : stride)
                         : isSized                ? span + extra[axis]
                                                  : std::max(span, stride);
    const int64_t cut = std::max<int64_t>(span - rest, 0);
    cuts[axis] = cut / 2;
    cuts[rank + axis] = cut - cut / 2;
    added[axis] = std::max<int64_t>(rest - span, 0);
  }
  Builder::Attributes attributes = window.steps();
  attributes.insert({{"pads", cuts}, {"output_padding", added}});
  const Value image = TENON_TRY(imageOf(call));
  const Value kernel = TENON_TRY(call.shapedWeight("kernel", window.kernelShape(filters, Call::any)));
  Values inputs{image, channelsToFront(call.graph, kernel)};
  if (const Value bias = TENON_TRY(call.shapedWeight("bias", {filters})))
    inputs.push_back(bias);
  return activate(call, call.graph.node("ConvTranspose", inputs, attributes));
}

} // namespace

LayerKinds convolutionKinds() {
  return {
      {"Conv1D Conv2D Conv3D", convolution, Masks::Dropped, kernelAndBias},
      {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", transposed, Masks::Dropped, kernelAndBias},
      {"DepthwiseConv1D DepthwiseConv2D", depthwise, Masks::Dropped, kernelAndBias},
      {"SeparableConv1D SeparableConv2D", separable, Masks::Dropped, separableSlots},
  };
}

} // namespace tenon::keras
