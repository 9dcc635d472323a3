#include "import/keras/Importer.h"

#include "import/keras/Inputs.h"
#include "import/keras/LayerKind.h"
#include "import/keras/Weights.h"

namespace tenon::keras {
namespace {

Expected<Value> addInput(Builder &graph, const DeclaredInput &input) {
  if (!input.shape.is_array())
    return badInput("the model does not give its input's shape; start it with keras.Input(shape), or build "
                    "it, before saving it");
  std::vector<draft::Extent> shape;
  for (const Json &extent : input.shape) {
    const std::optional<int64_t> size = smallIntegerOf(extent);
    if (!extent.is_null() && size.value_or(-1) < 0)
      return badInput("input '{}' has the shape {}, whose extents must be null or lie between 0 and 2^31",
                      input.name, excerptOf(input.shape));
    shape.push_back(size ? draft::Extent(*size) : shape.empty() ? "batch" : "");
  }
  return graph.addInput(input.name, input.type, std::move(shape));
}

/// A repeated name gains a number, which takes no name from an input or another output.
std::vector<std::string> outputNames(const Layer &model, const Values &inputs, size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (size_t number = 0; number < count; ++number)
    names.push_back(model.isFunctional() ? model.outputs[number].name : model.parts.back().name);
  const std::set<std::string> wanted(names.begin(), names.end());
  std::map<std::string, int64_t> repeats;
  for (const Value &input : inputs)
    repeats[input.name] = 0;
  for (std::string &name : names) {
    const std::string stem = name;
    while ((name != stem && wanted.contains(name)) || !repeats.emplace(name, 0).second)
      name = fmt::format("{}_{}", stem, ++repeats[stem]);
  }
  return names;
}

void countLayers(const Layer &holder, std::map<std::string, int64_t> &counts) {
  for (const Layer &layer : holder.parts) {
    if (!layer.isModel() && layer.className != "InputLayer")
      ++counts[layer.origin == Layer::Origin::Operation ? "ops." + snakeCase(layer.className)
                                                        : layer.className];
    countLayers(layer, counts);
  }
}

} // namespace

Expected<Translation> translateModel(const SavedFile &file) {
  Layer model = TENON_TRY(readLayers(file));
  TENON_CHECK(checkSupported(model, file));
  Builder graph;
  Values inputs;
  for (const DeclaredInput &input : TENON_TRY(declaredInputs(model)))
    inputs.push_back(TENON_TRY(addInput(graph, input)));
  TENON_CHECK(assignWeights(file, model));
  const Values outputs =
      TENON_TRY(callLayer(graph, file.version, model, "", argumentsFor(inputs.size()), inputs));
  for (auto [name, output] : llvm::zip(outputNames(model, inputs, outputs.size()), outputs))
    graph.addOutput(name, output);
  Translation translation{std::move(graph).finish(), file.version.text};
  countLayers(model, translation.layerCounts);
  return translation;
}

Expected<Translation> translateModel(const std::string &path) {
  Expected<Translation> translation = translateModel(TENON_TRY(readSavedFile(path)));
  if (!translation)
    return withContext(translation.takeError(), path);
  return translation;
}

} // namespace tenon::keras
