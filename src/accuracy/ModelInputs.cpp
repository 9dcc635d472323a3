#include "accuracy/Evaluation.h"
#include "driver/Graph.h"
#include "import/source/Source.h"

namespace tenon {
namespace {

bool takesShapes(const std::string &model) { return !isArtefact(model) && !isMlirPath(model); }

const std::vector<int64_t> *givenShape(const CompileOptions &options, const std::string &name) {
  const auto found = options.shapes.find(options.shapes.contains(name) ? name : "");
  return found == options.shapes.end() ? nullptr : &found->second;
}

/// From the file's declarations, since some models import only once their shapes are fixed.
Expected<std::vector<ValueInfo>> declaredInputs(const std::string &model, const CompileOptions &options) {
  const onnx::ModelFacts facts = TENON_TRY(source::readFacts(model));
  const bool isPlain = llvm::all_of(facts.inputs, [](const onnx::ModelFacts::Input &input) {
    return input.hasRank && input.kind == ValueKind::Tensor;
  });
  if (!isPlain || !facts.unsupportedInputs.empty() || !facts.unsupportedOperators.empty())
    return TENON_TRY(Graph::load(model, {.shapes = options.shapes})).signature().inputs;
  std::vector<ValueInfo> inputs;
  int64_t symbols = 0;
  for (const onnx::ModelFacts::Input &input : facts.inputs) {
    Shape shape;
    for (const std::optional<int64_t> extent : input.shape)
      shape.push_back(extent ? Dim(*extent) : Dim::symbol(symbols++));
    inputs.push_back({input.name, input.type, shape});
  }
  return inputs;
}

Error fixShape(ValueInfo &input, llvm::ArrayRef<int64_t> shape) {
  const auto agree = [](const Dim &dim, int64_t extent) { return !dim.isStatic() || dim == extent; };
  if (!llvm::all_of_zip(input.shape, shape, agree))
    return badInput("--shape gives input '{}' the shape {}, but the model takes {}", input.name,
                    formatExtents(shape), formatShape(input.shape));
  input.shape = toShape(shape);
  return Error::success();
}

/// The lengths of the outputs that could be lists of scores. A fault in the model is left for its compilation
/// to report.
std::vector<int64_t> classCountsOf(const std::string &model, const CompileOptions &options) {
  const auto signature = [&]() -> Expected<Signature> {
    if (isArtefact(model))
      return signatureOfCompiled(model, options);
    return TENON_TRY(Graph::load(model, {.shapes = options.shapes})).signature();
  };
  std::vector<int64_t> counts;
  if (const std::optional<Signature> known = llvm::expectedToOptional(signature()))
    for (const ValueInfo &output : known->outputs)
      if (const Dim count = product(llvm::ArrayRef(output.shape).drop_front(output.shape.size() > 1 ? 1 : 0));
          count.isStatic() && (count.value() > 1 || isFloat(output.type)))
        counts.push_back(std::max<int64_t>(count.value(), 2));
  return counts;
}

} // namespace

Expected<std::vector<ValueInfo>> inputsOfModel(const std::string &model, const CompileOptions &options) {
  std::vector<ValueInfo> inputs = isArtefact(model)   ? TENON_TRY(signatureOfCompiled(model, options)).inputs
                                  : isMlirPath(model) ? TENON_TRY(Graph::load(model, {})).signature().inputs
                                                      : TENON_TRY(declaredInputs(model, options));
  for (const std::string &name : llvm::make_first_range(options.shapes))
    if (name.empty() ? inputs.size() != 1
                     : llvm::none_of(inputs, [&](const ValueInfo &input) { return input.name == name; }))
      return badInput("--shape must name one of the model's {} inputs, not '{}'", inputs.size(), name);
  for (ValueInfo &input : inputs)
    if (const std::vector<int64_t> *shape = givenShape(options, input.name);
        shape && input.part == Part::Whole)
      TENON_CHECK(fixShape(input, *shape));
  return inputs;
}

Expected<DataSet> openDataFor(const std::string &model, CompileOptions &options, const DataOptions &data,
                              Labels labels) {
  const std::vector<ValueInfo> inputs = TENON_TRY(inputsOfModel(model, options));
  DataSet set = TENON_TRY(DataSet::open(
      data, inputs, labels, data.classes.empty() ? std::vector<int64_t>() : classCountsOf(model, options)));
  options.shapes.clear();
  if (takesShapes(model))
    options.shapes = set.inputShapes();
  return set;
}

} // namespace tenon
