// The preprocessing layers for numbers and images.
#include "import/keras/LayerKind.h"
#include "import/keras/layers/Normalization.h"
#include "import/keras/layers/Resizing.h"

namespace tenon::keras {
namespace {

/// A setting that holds a number or an array, in the layer's type.
Value numbersOf(Call &call, Settings::Key key, double fallback) {
  if (const std::optional<Tensor> array = arrayOf(call.config.raw(key)))
    return call.graph.cast(call.graph.constant(*array, key), call.type);
  if (call.config.has(key))
    call.config.reject(key, "a number or an array of numbers");
  return call.graph.scalar(call.type, fallback);
}

Expected<Results> rescaling(Call &call) {
  const Value scaled = call.graph.apply("Mul", {TENON_TRY(call.floats()), numbersOf(call, "scale", 1)});
  return call.config.raw("offset") == 0 ? scaled
                                        : call.graph.apply("Add", {scaled, numbersOf(call, "offset", 0)});
}

Slots normalizationSlots(const Layer &layer) {
  if (!member(layer.config, "mean").is_null())
    return {};
  return {{"mean", "", true}, {"variance", "", true}, {"count", "", true}};
}

Expected<Results> normalization(Call &call) {
  constexpr double leastDeviation = 1e-7;
  Builder &graph = call.graph;
  const Value x = TENON_TRY(call.floats());
  Extents axes = TENON_TRY(resolveAxes(call.config.integers("axis"), x.rank));
  llvm::sort(axes);
  const auto statistic = [&](const std::string &name) {
    const Value given =
        call.config.has(name) || !call.weight(name) ? numbersOf(call, name, 1) : call.weight(name);
    // Keras also takes one number in a list for a layer that has no axes.
    const Tensor &array = *graph.constantOf(given);
    return array.size() == 1 ? Expected<Value>(graph.reshapeConstant(given, {}))
                             : spreadAlong(graph, given, axes, x.rank);
  };
  const Value mean = TENON_TRY(statistic("mean"));
  const Value deviation =
      graph.apply("Max", graph.node("Sqrt", {TENON_TRY(statistic("variance"))}), leastDeviation);
  if (call.config.flag("invert"))
    return graph.apply("Add", {graph.apply("Mul", {x, deviation}), mean});
  return graph.apply("Div", {graph.apply("Sub", {x, mean}), deviation});
}

/// `size` is a list of the height and the width.
Value cropCentre(Call &call, const Value &x, const Value &size) {
  Builder &graph = call.graph;
  const Value stored = x.withRank(x.rank);
  const Value start = graph.apply("Div", graph.apply("Sub", {graph.extents(stored, 2, 4), size}), 2);
  const Value cropped =
      graph.node("Slice", {x, start, graph.apply("Add", {start, size}), graph.integers({2, 3})});
  // This refuses an image that is too small, which Keras would enlarge.
  return graph.node("Reshape", {cropped, graph.concat({graph.integers({0, 0}), size}, 0)});
}

Expected<Value> imagesOf(Call &call) {
  call.refusesTraining = false;
  call.config.ignore({"bounding_box_format"});
  return call.image(TENON_TRY(call.floats(4, 4)));
}

Expected<Results> centerCrop(Call &call) {
  const Value size = call.graph.integers({call.config.count("height"), call.config.count("width")});
  return cropCentre(call, TENON_TRY(imagesOf(call)), size);
}

Expected<Results> resizing(Call &call) {
  Builder &graph = call.graph;
  call.config.ignore({"fill_mode", "fill_value"});
  if (call.config.flag("pad_to_aspect_ratio"))
    call.config.reject("pad_to_aspect_ratio", "false");
  const int64_t height = call.config.count("height"), width = call.config.count("width");
  Value x = TENON_TRY(imagesOf(call));
  const Value stored = x.withRank(x.rank), size = graph.integers({height, width});
  if (call.config.flag("crop_to_aspect_ratio")) {
    const Value own = graph.extents(stored, 2, 4);
    const Value fitting = graph.apply(
        "Div", {graph.apply("Mul", {graph.reverse(own, 0), size}), graph.integers({width, height})});
    x = cropCentre(call, x, graph.apply("Max", graph.apply("Min", {own, fitting}), 1));
  }
  const std::string_view interpolation =
      call.config.choice("interpolation", {"bilinear", "nearest", "bicubic"});
  return graph.node("Resize", {x, Value(), Value(), graph.concat({graph.extents(stored, 0, 2), size}, 0)},
                    resizeAttributes(interpolation, call.config.flag("antialias")));
}

/// Its settings describe only what it does in training.
Expected<Results> augmentation(Call &call) {
  call.config.ignoreAll();
  // Its default is true, which `predict` overrides.
  call.refusesTraining = !call.version.savesDefaultTraining();
  return call.floats();
}

} // namespace

LayerKinds preprocessingKinds() {
  return {
      {"CenterCrop", centerCrop, Masks::Dropped, nullptr, "data training"},
      {"Normalization", normalization, Masks::Kept, normalizationSlots},
      {"Rescaling", rescaling, Masks::Kept},
      {"Resizing", resizing, Masks::Dropped, nullptr, "data training"},
      {"RandomBrightness RandomColorDegeneration RandomColorJitter RandomContrast RandomElasticTransform "
       "RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHeight RandomHue RandomInvert "
       "RandomPerspective RandomRotation RandomSaturation RandomSharpness RandomShear RandomTranslation "
       "RandomWidth RandomZoom",
       augmentation, Masks::Dropped, nullptr, "data training"},
  };
}

} // namespace tenon::keras
