#include "import/keras/Inputs.h"

#include "import/keras/Call.h"

namespace tenon::keras {
namespace {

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

} // namespace tenon::keras
