// Sequential and Functional models, whether outermost or nested.
#include "import/keras/CallOrder.h"
#include "import/keras/Inputs.h"
#include "import/keras/LayerKind.h"

namespace tenon::keras {
namespace {

/// A dictionary gives the inputs by name, even to a model that lists them.
Values inDeclaredOrder(const Json &given, llvm::ArrayRef<DeclaredInput> declared, Values inputs) {
  if (!given.is_object() || given.size() != inputs.size() ||
      !llvm::all_of(declared, [&](const DeclaredInput &input) { return given.contains(input.name); }))
    return inputs;
  Values ordered;
  for (const DeclaredInput &input : declared)
    ordered.push_back(inputs[std::distance(given.begin(), given.find(input.name))]);
  return ordered;
}

/// A model casts what it is given, and adds or drops a last axis of extent 1.
Expected<Values> conformedInputs(Call &call) {
  Values inputs = TENON_TRY(call.maskedInputs());
  if (!call.layer.isFunctional() && !isInput(call.layer.parts.front()))
    return inputs;
  const std::vector<DeclaredInput> declared = TENON_TRY(declaredInputs(call.layer));
  inputs = inDeclaredOrder(call.arguments.raw("inputs"), declared, inputs);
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

Expected<Results> functional(Call &model) {
  std::map<std::pair<std::string, int64_t>, Values> results;
  const auto valuesOf = [&](const auto &tensors) -> Expected<Values> {
    Values values;
    for (const Reference &tensor : tensors) {
      const Values &all = results.at({tensor.layer, tensor.call});
      if (tensor.result >= std::ssize(all))
        return badInput("the model reads result {} of the layer '{}', which has {}", tensor.result,
                        tensor.layer, all.size());
      values.push_back(model.graph.withPresentMask(all[tensor.result]));
    }
    return values;
  };
  const Values inputs = TENON_TRY(conformedInputs(model));
  for (auto [port, input] : llvm::zip(model.layer.inputs, inputs))
    results[{port.tensor.layer, port.tensor.call}] = {input};
  for (const auto &[layer, number] : TENON_TRY(callOrder(model.layer))) {
    const Arguments &arguments = layer->calls[number];
    if (isInput(*layer) && !results.contains({layer->name, number}))
      return badInput("the model reads from '{}', which is not among its inputs", layer->name);
    if (!isInput(*layer))
      results[{layer->name, number}] =
          TENON_TRY(callLayer(model.graph, model.version, *layer, layer->pathIn(model.path), arguments,
                              TENON_TRY(valuesOf(arguments.tensors))));
  }
  return valuesOf(llvm::map_range(model.layer.outputs, std::mem_fn(&Port::tensor)));
}

} // namespace

LayerKinds modelKinds() {
  return {
      {"Functional", functional, Masks::Set, nullptr, "inputs training mask"},
      {"Sequential", sequential, Masks::Set, nullptr, "inputs training mask"},
      {"InputLayer", nullptr},
  };
}

} // namespace tenon::keras
