#include "import/keras/Connections.h"

namespace tenon::keras {
namespace {

/// Keras 2 gives a constant in place of a first argument this layer's name.
constexpr std::string_view constantLayer = "_CONSTANT_VALUE";

/// [layer, call, result], which in Keras 2 the call's named arguments may follow.
std::optional<Reference> referenceOf(const Json &list) {
  const auto isNumber = [](const Json &item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= INT32_MAX;
  };
  if (!list.is_array() || list.size() < 3 || list.size() > 4 || !list[0].is_string() || !isNumber(list[1]) ||
      !isNumber(list[2]))
    return std::nullopt;
  return Reference{list[0].get<std::string>(), list[1].get<int64_t>(), list[2].get<int64_t>()};
}

class ArgumentReader {
public:
  Arguments read(const Json &node) && {
    if (node.is_object() && node.contains("args") && node.contains("kwargs")) {
      arguments.positional = marked(node["args"]);
      arguments.named = marked(node["kwargs"]);
      return std::move(arguments);
    }
    // Keras 2 has only a first argument, and lists it even if it is one tensor.
    isKeras2 = true;
    Json first = marked(node);
    arguments.positional.push_back(first.is_array() && first.size() == 1 ? first[0] : first);
    if (named)
      arguments.named = marked(*named);
    return std::move(arguments);
  }

private:
  Json marked(const Json &value) {
    const bool isConstant = isKeras2 && value.is_array() && value.size() > 2 && value[0] == constantLayer;
    std::optional<Reference> reference;
    if (classOf(value) == "__keras_tensor__")
      reference = referenceOf(member(member(value, "config"), "keras_history"));
    else if (isKeras2)
      reference = referenceOf(value);
    if ((reference || isConstant) && value.is_array() && value.size() == 4 && !named)
      named = &value[3];
    if (isConstant)
      return value[2];
    if (reference) {
      arguments.tensors.push_back(*reference);
      return tensorMark(arguments.tensors.size() - 1);
    }
    if (!value.is_structured())
      return value;
    Json copy = value.is_array() ? Json::array() : Json::object();
    for (const auto &[key, item] : value.items())
      if (value.is_array())
        copy.push_back(marked(item));
      else
        copy[key] = marked(item);
    return copy;
  }

  Arguments arguments;
  bool isKeras2 = false;
  const Json *named = nullptr;
};

Error readPorts(const Json &tree, const std::string &key, std::vector<Port> &ports) {
  if (const std::optional<Reference> reference = referenceOf(tree)) {
    ports.push_back({key.empty() ? reference->layer : key, *reference});
    return Error::success();
  }
  if (!tree.is_structured() || tree.empty())
    return badInput("its list of inputs or outputs is damaged: it holds {}", excerptOf(tree));
  for (const auto &[inner, item] : tree.items())
    TENON_CHECK(readPorts(item, tree.is_object() ? inner : "", ports));
  return Error::success();
}

/// A nested model may count the call that defined it, which the file leaves out. Keras 3 does so only in the
/// outputs, and only for a Functional model. Keras 2's rule changed often, but something reads the last call.
Error renumberCalls(const Version &version, Layer &model) {
  std::map<std::string, const Layer *> layers;
  std::vector<Reference *> references;
  for (Layer &layer : model.parts) {
    if (!layers.emplace(layer.name, &layer).second)
      return badInput("two layers are named '{}'", layer.name);
    for (Arguments &call : layer.calls)
      llvm::append_range(references, llvm::make_pointer_range(call.tensors));
  }
  for (Port &port : llvm::concat<Port>(model.inputs, model.outputs))
    references.push_back(&port.tensor);
  std::map<std::string, int64_t> lastCalls;
  for (const Reference *reference : references) {
    if (!layers.contains(reference->layer))
      return badInput(
          "it reads from the layer '{}', which it does not have{}", reference->layer,
          version.isKeras2()
              ? "; Keras 2 can damage a file so if a layer is used both inside and outside a nested model"
              : "");
    lastCalls[reference->layer] = std::max(lastCalls[reference->layer], reference->call);
  }
  if (!version.isKeras2())
    for (Port &port : model.outputs)
      if (layers[port.tensor.layer]->isFunctional() && port.tensor.call > 0)
        --port.tensor.call;
  for (Reference *reference : references) {
    const Layer &layer = *layers[reference->layer];
    if (version.isKeras2() && layer.isModel() && lastCalls[layer.name] == std::ssize(layer.calls))
      --reference->call;
    if (reference->call < 0 || reference->call >= std::ssize(layer.calls))
      return badInput("it reads from call {} of the layer '{}', which has {}", reference->call, layer.name,
                      layer.calls.size());
  }
  return Error::success();
}

} // namespace

Error readConnections(const Json &config, const Version &version, Layer &model) {
  for (auto [layer, entry] : llvm::zip(model.parts, member(config, "layers"))) {
    if (layer.className == "InputLayer") {
      layer.calls.emplace_back();
      continue;
    }
    for (const Json &node : member(entry, "inbound_nodes")) {
      const Arguments &call = layer.calls.emplace_back(ArgumentReader().read(node));
      if (!call.positional.is_array() || !call.named.is_object())
        return badInput("the arguments of the layer '{}' are damaged", layer.name);
    }
  }
  TENON_CHECK(readPorts(member(config, "input_layers"), "", model.inputs));
  TENON_CHECK(readPorts(member(config, "output_layers"), "", model.outputs));
  return renumberCalls(version, model);
}

} // namespace tenon::keras
