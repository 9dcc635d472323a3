#include "import/keras/Layer.h"

#include "import/keras/Connections.h"
#include "import/keras/TensorFlow.h"

namespace tenon::keras {
namespace {

constexpr std::string_view markKey = "tensor number";

/// An .h5 file names no modules. There a custom class shows by its name, or by its settings.
Layer::Origin originOf(const Json &entry, const Version &version) {
  using enum Layer::Origin;
  const Json &config = member(entry, "config");
  if (!entry.contains("module")) {
    const bool isLayer = version.isKeras2() || config.contains("trainable") || config.contains("layers") ||
                         classOf(entry) == "InputLayer";
    return isLayer ? BuiltIn : Operation;
  }
  const std::string module = textOf(entry, "module") + ".";
  if (module.starts_with("keras.src.ops.") || module.starts_with("keras.src.activations."))
    return Operation;
  if (module.starts_with("keras.src.applications."))
    return Application;
  return module.starts_with("keras.") || module.starts_with("tf_keras.") ? BuiltIn : Custom;
}

Expected<Layer> readLayer(const Json &entry, const Version &version);

Error readModelParts(const Json &entry, const Version &version, Layer &model) {
  const Json &config = member(entry, "config");
  // Before Keras 2.2.3, a Sequential model's configuration was the list itself.
  const Json &layers = config.is_array() ? config : member(config, "layers");
  if (!layers.is_array() || layers.empty())
    return badInput("the model '{}' has no layers", model.name);
  for (const Json &layer : layers)
    model.parts.push_back(TENON_TRY(readLayer(layer, version)));
  if (model.isFunctional())
    return withContext(readConnections(config, version, model), fmt::format("the model '{}'", model.name));
  if (const Json &shape = member(member(entry, "build_config"), "input_shape"); !shape.is_null())
    model.config["build_input_shape"] = shape;
  return Error::success();
}

/// The settings that may hold a layer, in the order in which their weights are saved.
constexpr std::array holdingKeys{"layer", "backward_layer", "cell", "activation", "recurrent_activation"};

bool holdsLayers(const Layer &layer, std::string_view key, const Json &value) {
  if (layer.isModel())
    return key == "layers" || key == "input_layers" || key == "output_layers";
  return layer.origin == Layer::Origin::BuiltIn && llvm::is_contained(holdingKeys, key) &&
         member(value, "config").is_object() && classOf(value) != "__lambda__";
}

bool hasBidirectional(const Layer &layer) {
  return layer.className == "Bidirectional" || llvm::any_of(layer.parts, hasBidirectional);
}

Error readHeldLayers(const Json &config, const Version &version, Layer &layer) {
  for (const char *key : holdingKeys)
    if (const Json &held = member(config, key); holdsLayers(layer, key, held))
      layer.parts.emplace_back(TENON_TRY(readLayer(held, version))).role = key;
  if (layer.className != "Bidirectional" || !layer.part("layer"))
    return Error::success();
  // Each would double the layers.
  if (llvm::any_of(layer.parts, hasBidirectional))
    return badInput("the Bidirectional layer '{}' holds another", layer.name);
  layer.parts.front().role = "forward_layer";
  // Keras 2 lists the second direction only if it was given.
  if (!layer.part("backward_layer")) {
    Layer backward = layer.parts.front();
    backward.role = "backward_layer";
    backward.config["go_backwards"] = !backward.has("go_backwards", false);
    layer.parts.push_back(std::move(backward));
  }
  return Error::success();
}

Expected<Layer> readLayer(const Json &entry, const Version &version) {
  const Json &config = member(entry, "config");
  Layer layer{classOf(entry), textOf(entry, "name"), originOf(entry, version), Json::object()};
  if (layer.className.empty())
    return badInput("the configuration is damaged: {} is not a layer", excerptOf(entry));
  if (layer.name.empty())
    layer.name = textOf(config, "name");
  if (layer.name.empty())
    layer.name = snakeCase(layer.className);
  // Before Keras 2.4, a Functional model's class was Model. A subclass of it lists no layers.
  if (layer.className == "Model" && config.contains("input_layers"))
    layer.className = "Functional";
  if (config.is_object())
    for (const auto &[key, value] : config.items())
      if (!holdsLayers(layer, key, value))
        layer.config[key] = value;
  if (layer.isModel())
    TENON_CHECK(readModelParts(entry, version, layer));
  else
    TENON_CHECK(readHeldLayers(config, version, layer));
  return layer;
}

} // namespace

Json tensorMark(size_t number) { return {{markKey, number}}; }

std::optional<size_t> markedTensor(const Json &value) {
  const Json &number = member(value, markKey);
  return number.is_number_unsigned() ? std::optional(number.get<size_t>()) : std::nullopt;
}

const Layer *Layer::part(std::string_view wanted) const {
  const auto found = std::ranges::find(parts, wanted, &Layer::role);
  return found == parts.end() ? nullptr : &*found;
}

bool Layer::has(std::string_view key, bool fallback) const {
  const Json &value = member(config, key);
  return value.is_boolean() ? value.get<bool>() : value.is_number() ? value != 0 : fallback;
}

std::string Layer::pathIn(const std::string &outerPath) const {
  return outerPath.empty() ? name : outerPath + "/" + name;
}

Expected<Layer> readLayers(const SavedFile &file) {
  Layer model = TENON_TRY(readLayer(file.model, file.version));
  if (!model.isModel())
    return badInput("the model is of the class '{}', whose computation is Python code that the file does not "
                    "hold; build it from Keras's own layers with keras.Sequential or keras.Model(inputs, "
                    "outputs), or export it to ONNX",
                    model.className);
  convertTensorFlowLayers(model);
  return model;
}

std::string snakeCase(std::string_view className) {
  std::string result;
  for (size_t at = 0; at < className.size(); ++at) {
    const bool startsWord = at + 1 < className.size() && llvm::isLower(className[at + 1]);
    if (at > 0 && llvm::isUpper(className[at]) && (startsWord || llvm::isLower(className[at - 1])))
      result += '_';
    result += llvm::toLower(className[at]);
  }
  return result;
}

} // namespace tenon::keras
