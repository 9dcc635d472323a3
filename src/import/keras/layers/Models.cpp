#include "import/keras/layers/Models.h"

#include "import/keras/LayerKind.h"

namespace tenon::keras {
namespace {

bool isInput(const Layer &layer) { return layer.className == "InputLayer"; }

Expected<DeclaredInput> declarationOf(const Layer &layer, std::string name) {
  const std::optional<ElementType> type = elementTypeNamed(policyOf(layer));
  if (!type && isInput(layer))
    return badInput("input '{}' has the type '{}', and only numbers and booleans are supported", name,
                    policyOf(layer));
  for (const char *kind : {"sparse", "ragged", "optional"})
    if (layer.has(kind, false))
      return badInput("input '{}' is {}, which is not supported; make it a plain tensor", name, kind);
  const Json &shape = member(layer.config, "batch_shape");
  return DeclaredInput{std::move(name), type.value_or(ElementType::Float32),
                       shape.is_null() ? member(layer.config, "batch_input_shape") : shape};
}

/// A dictionary gives the inputs by name, even to a model that lists them.
Expected<Values> inputsByName(Call &call, llvm::ArrayRef<DeclaredInput> declared, Values inOrder) {
  const Json &given = call.arguments.raw("inputs");
  if (!given.is_object() || markedTensor(given) ||
      !llvm::all_of(declared, [&](const DeclaredInput &input) { return given.contains(input.name); }))
    return inOrder;
  Values named;
  for (const DeclaredInput &input : declared)
    named.push_back(TENON_TRY(call.valueOf(given[input.name])));
  return named;
}

/// A model casts what it is given, and adds or drops a last axis of extent 1.
Expected<Values> conformedInputs(Call &call) {
  Values inputs = TENON_TRY(call.inputs());
  const Json &masks = call.arguments.raw("mask");
  for (auto [input, mask] : llvm::zip(inputs, markedTensor(masks) ? Json::array({masks}) : masks))
    if (!mask.is_null())
      input = input.withMask(call.graph.cast(TENON_TRY(call.valueOf(mask)), ElementType::Bool));
  if (!call.layer.isFunctional() && !isInput(call.layer.parts.front()))
    return inputs;
  const std::vector<DeclaredInput> declared = TENON_TRY(declaredInputs(call.layer));
  inputs = TENON_TRY(inputsByName(call, declared, inputs));
  if (inputs.size() != declared.size())
    return badInput("it is called on {} tensors, but has {} inputs", inputs.size(), declared.size());
  for (auto [input, wanted] : llvm::zip(inputs, declared)) {
    const Value mask = input.maskOrNone();
    const int64_t rank = wanted.shape.is_array() ? std::ssize(wanted.shape) : input.rank;
    if (input.rank == rank + 1)
      input = call.graph.squeeze(input, rank);
    else if (input.rank + 1 == rank && wanted.shape.back() == 1)
      input = call.graph.unsqueeze(input, input.rank);
    input = call.graph.cast(input, wanted.type).withMask(mask);
  }
  return inputs;
}

Expected<Results> sequential(Call &call) {
  call.config.ignore({"build_input_shape"});
  Values values = TENON_TRY(conformedInputs(call));
  for (const Layer &layer : call.layer.parts)
    if (!isInput(layer))
      values = TENON_TRY(call.callPart(layer, values));
  return values;
}

/// Translates the calls that a Functional model's outputs need, each after those that it reads.
class Network {
public:
  explicit Network(Call &model) : model(model) {
    for (const Layer &layer : model.layer.parts)
      layers[layer.name] = &layer;
  }

  Expected<Results> run() {
    const Values inputs = TENON_TRY(conformedInputs(model));
    for (auto [port, input] : llvm::zip(model.layer.inputs, inputs))
      results[keyOf(port.tensor)] = {input};
    Results outputs;
    for (const Port &port : model.layer.outputs) {
      TENON_CHECK(translateUpTo(port.tensor));
      outputs.push_back(TENON_TRY(valueOf(port.tensor)));
    }
    return outputs;
  }

private:
  using Key = std::pair<std::string, int64_t>;

  static Key keyOf(const Reference &tensor) { return {tensor.layer, tensor.call}; }

  Expected<Value> valueOf(const Reference &tensor) const {
    const Values &all = results.at(keyOf(tensor));
    if (tensor.result >= std::ssize(all))
      return badInput("the model reads result {} of the layer '{}', which has {}", tensor.result,
                      tensor.layer, all.size());
    return all[tensor.result];
  }

  /// It keeps its own stack, since a model can be thousands of layers deep.
  Error translateUpTo(const Reference &last) {
    std::set<Key> begun;
    for (std::vector pending{keyOf(last)}; !pending.empty();) {
      const Key key = pending.back();
      const Layer &layer = *layers.at(key.first);
      const Arguments &arguments = layer.calls[key.second];
      if (results.contains(key)) {
        pending.pop_back();
      } else if (isInput(layer)) {
        return badInput("the model reads from '{}', which is not among its inputs", layer.name);
      } else if (begun.insert(key).second) {
        for (const Reference &tensor : llvm::reverse(arguments.tensors)) {
          if (begun.contains(keyOf(tensor)) && !results.contains(keyOf(tensor)))
            return badInput("the layer '{}' depends on its own result", tensor.layer);
          pending.push_back(keyOf(tensor));
        }
      } else {
        Values tensors;
        for (const Reference &tensor : arguments.tensors)
          tensors.push_back(TENON_TRY(valueOf(tensor)));
        results.emplace(key, TENON_TRY(callLayer(model.graph, model.version, layer, layer.pathIn(model.path),
                                                 arguments, std::move(tensors))));
      }
    }
    return Error::success();
  }

  Call &model;
  std::map<std::string, const Layer *> layers;
  std::map<Key, Values> results;
};

Expected<Results> functional(Call &call) { return Network(call).run(); }

} // namespace

Expected<std::vector<DeclaredInput>> declaredInputs(const Layer &model) {
  std::vector<DeclaredInput> inputs;
  for (const Port &port : model.inputs) {
    const Layer &layer = *std::ranges::find(model.parts, port.tensor.layer, &Layer::name);
    if (!isInput(layer))
      return badInput("the model lists '{}' as an input, but it is a {}", layer.name, layer.className);
    inputs.push_back(TENON_TRY(declarationOf(layer, port.name)));
  }
  if (model.isFunctional())
    return inputs;
  // Without an input layer, the first layer or the model may have the shape.
  const Layer &first = model.parts.front();
  if (first.isModel())
    inputs = TENON_TRY(declaredInputs(first));
  else
    inputs = {TENON_TRY(declarationOf(first, isInput(first) ? first.name : first.name + "_input"))};
  if (inputs.front().shape.is_null())
    inputs.front().shape = member(model.config, "build_input_shape");
  return inputs;
}

LayerKinds modelKinds() {
  return {
      {"Functional", functional, Masks::Set, nullptr, "inputs training mask"},
      {"Sequential", sequential, Masks::Set, nullptr, "inputs training mask"},
      {"InputLayer", nullptr},
  };
}

} // namespace tenon::keras
