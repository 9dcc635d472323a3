// The operators that prepare features for a classical model.
#include "import/onnx/operators/MlCommon.h"

namespace tenon::onnx {
namespace {

using namespace ml;

Result extractFeatures(Emitter &emit, Node &node) {
  TENON_CHECK(checkRankAtLeast(node.input(0), 1));
  const Value input = TENON_TRY(emit.raiseRank(node.input(0), 2));
  const Value indices = TENON_TRY(emit.reshape(node.input(1), {product(shapeOf(node.input(1)))}));
  TENON_CHECK(
      emit.requireAll(emit.compare(tn::CompareKind::Ge, indices, 0.0), "an index must not be negative"));
  return emit.gather(input, indices, rankOf(input) - 1);
}

Result binarize(Emitter &emit, Node &node) {
  const Value input = node.input(0);
  const ElementType type = elementTypeOf(input);
  const double threshold = node.real("threshold", 0);
  if (isFloat(type))
    return emit.cast(emit.less(threshold, input), type);
  if (std::isnan(threshold) || threshold < -0x1p63)
    return emit.broadcast(emit.scalar(type, std::isnan(threshold) ? 0 : 1), shapeOf(input));
  const Value floor = emit.scalar(ElementType::Int64, std::floor(threshold));
  return emit.cast(emit.less(floor, emit.cast(input, ElementType::Int64)), type);
}

/// Each input is cut, or filled with zeros, to its declared width.
Result joinFeatures(Emitter &emit, Node &node) {
  const std::vector<Value> inputs = TENON_TRY(node.allInputs());
  const Extents widths = node.integers("inputdimensions");
  if (node.has("inputdimensions"))
    TENON_CHECK(checkLength("inputdimensions", widths.size(), inputs.size()));
  std::vector<Term> pieces;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    const Shape shape = shapeOf(TENON_TRY(emit.raiseRank(input, 2)));
    const Dim given = product(llvm::ArrayRef(shape).drop_front());
    const Dim width = widths.empty() ? given : widths[index], used = min(given, width);
    TENON_CHECK(emit.requireAtLeast(width, 0, "a width must not be negative"));
    const Value matrix = TENON_TRY(emit.cast(emit.reshape(input, {shape[0], given}), ElementType::Float32));
    Value piece = TENON_TRY(emit.slice(matrix, 1, 0, used));
    if (used != width)
      piece =
          TENON_TRY(emit.make<tn::PadOp>(tn::PadKind::Constant, piece, emit.scalar(ElementType::Float32, 0),
                                         emit.dims({0, 0}), emit.dims({0, width - used})));
    pieces.emplace_back(piece);
  }
  return emit.concat(pieces, 1);
}

/// An attribute with one value for all features, or one for each, shaped to combine with `input`.
Result perFeature(Emitter &emit, Value &input, Name attribute, const Tensor &values) {
  if (values.size() == 0)
    return badInput("'{}' must have a value, or one for each feature", attribute);
  if (values.size() == 1)
    return emit.constant(values.reshaped({}));
  input = TENON_TRY(emit.requireExtent(input, rankOf(input) - 1, values.size(),
                                       fmt::format("'{}' must have a value for each feature", attribute)));
  return emit.constant(values);
}

Result perFeature(Emitter &emit, Value &input, Node &node, Name attribute) {
  const std::vector<double> values = node.reals(attribute);
  return perFeature(emit, input, attribute,
                    Tensor::fromDoubles(elementTypeOf(input), {std::ssize(values)}, values));
}

Result impute(Emitter &emit, Node &node) {
  Value input = node.input(0);
  const ElementType type = elementTypeOf(input);
  const double missingReal = node.real("replaced_value_float", 0);
  const int64_t missingInteger = node.integer("replaced_value_int64", 0);
  if (isFloat(type)) {
    const Value imputed = TENON_TRY(perFeature(emit, input, node, "imputed_value_floats"));
    return emit.select(std::isnan(missingReal) ? emit.compare(tn::CompareKind::Ne, input, input)
                                               : areEqual(emit, input, missingReal),
                       imputed, input);
  }
  const Extents values = node.integers("imputed_value_int64s");
  const Value imputed = TENON_TRY(perFeature(emit, input, "imputed_value_int64s",
                                             Tensor::fromIntegers(type, {std::ssize(values)}, values)));
  const Value missing =
      TENON_TRY(emit.constant(Tensor::fromIntegers(ElementType::Int64, {}, {missingInteger})));
  return emit.select(areEqual(emit, emit.cast(input, ElementType::Int64), missing), imputed, input);
}

/// Doubles stay so until the end of a formula.
Result asReal(Emitter &emit, Value input) {
  return elementTypeOf(input) == ElementType::Float64 ? input : emit.cast(input, ElementType::Float32);
}

Result scale(Emitter &emit, Node &node) {
  Value result = TENON_TRY(asReal(emit, node.input(0)));
  for (auto [attribute, kind] : {std::pair("offset", tn::BinaryKind::Sub), {"scale", tn::BinaryKind::Mul}})
    if (node.has(attribute)) {
      const Value values = TENON_TRY(perFeature(emit, result, node, attribute));
      result = TENON_TRY(emit.binary(kind, result, values));
    }
  return emit.cast(result, ElementType::Float32);
}

Result normOf(Emitter &emit, Value samples, std::string_view norm) {
  TENON_CHECK(choose("norm", norm, {"MAX", "L1", "L2"}).takeError());
  if (norm == "MAX")
    return emit.reduce(tn::ReduceKind::Max, samples, {1});
  if (norm == "L1")
    return emit.reduce(tn::ReduceKind::Sum, emit.unary(tn::UnaryKind::Abs, samples), {1});
  return emit.unary(tn::UnaryKind::Sqrt, emit.reduce(tn::ReduceKind::Sum, emit.mul(samples, samples), {1}));
}

Result normalize(Emitter &emit, Node &node) {
  const Value samples = TENON_TRY(asReal(emit, TENON_TRY(samplesOf(emit, node))));
  const Value norm = TENON_TRY(normOf(emit, samples, node.text("norm", "MAX")));
  const Value result = TENON_TRY(emit.div(samples, emit.select(areEqual(emit, norm, 0.0), 1.0, norm)));
  return emit.reshape(emit.cast(result, ElementType::Float32), shapeOf(node.input(0)));
}

Result encodeOneHot(Emitter &emit, Node &node) {
  TENON_CHECK(refuseStrings(node, {"cats_strings"}));
  const Extents categories = node.integers("cats_int64s");
  if (categories.empty())
    return badInput("'cats_int64s' must list the categories");
  Shape shape = shapeOf(node.input(0));
  shape.push_back(1);
  const Value column = TENON_TRY(emit.cast(emit.reshape(node.input(0), shape), ElementType::Int64));
  const Value matches = TENON_TRY(areEqual(emit, column, integerTable(emit, categories)));
  if (!node.flag("zeros", true))
    TENON_CHECK(emit.requireAll(emit.reduce(tn::ReduceKind::Max, matches, {rankOf(matches) - 1}),
                                "with zeros=0 every value must be one of the categories"));
  return emit.cast(matches, ElementType::Float32);
}

/// LabelEncoder's "keys" or "values", from whichever attribute holds them.
Expected<Tensor> readColumn(Node &node, const std::string &name) {
  if (node.opset() >= 4 && node.has(name + "_tensor"))
    return node.tensor(name + "_tensor");
  if (node.has(name + "_floats")) {
    const std::vector<double> values = node.reals(name + "_floats");
    return Tensor::fromDoubles(ElementType::Float32, {std::ssize(values)}, values);
  }
  TENON_CHECK(node.require(name + "_int64s"));
  const Extents values = node.integers(name + "_int64s");
  return Tensor::fromIntegers(ElementType::Int64, {std::ssize(values)}, values);
}

Expected<Tensor> readDefault(Node &node, ElementType type) {
  const double real = node.real("default_float", -0.0F);
  const int64_t integer = node.integer("default_int64", -1);
  node.ignore("default_string");
  if (node.opset() < 4 || !node.has("default_tensor"))
    return isFloat(type) ? Tensor::fromDoubles(type, {1}, {real})
                         : Tensor::fromIntegers(type, {1}, {integer});
  const Tensor given = TENON_TRY(node.tensor("default_tensor"));
  if (given.type() != type || given.size() != 1)
    return badInput("'default_tensor' must be one {}, not {}", nameOf(type), given.describe());
  return given.reshaped({1});
}

/// The code of every NaN. No number has these bits.
constexpr int64_t nanCode = -1;

/// A key as an int64 that is equal for equal keys; `codesOf` does the same in a run.
int64_t codeOf(const Tensor &keys, int64_t index) {
  if (!isFloat(keys.type()))
    return keys.getInteger(index);
  const double key = keys.getDouble(index);
  if (std::isnan(key))
    return nanCode;
  return key == 0 ? 0 : std::bit_cast<int64_t>(key);
}

Result codesOf(Emitter &emit, Value input) {
  if (!isFloat(elementTypeOf(input)))
    return emit.cast(input, ElementType::Int64);
  const Value wide = TENON_TRY(emit.cast(input, ElementType::Float64));
  const Value bits =
      TENON_TRY(emit.make<tn::BitcastOp>(wide, tn::toMlir(input.getContext(), ElementType::Int64)));
  return emit.select(areEqual(emit, input, input), emit.select(areEqual(emit, input, 0.0), 0.0, bits),
                     nanCode);
}

Result encodeLabels(Emitter &emit, Node &node) {
  TENON_CHECK(refuseStrings(node, {"classes_strings", "keys_strings", "values_strings"}));
  const Tensor keys = TENON_TRY(readColumn(node, "keys")), values = TENON_TRY(readColumn(node, "values"));
  TENON_CHECK(checkLength("values", values.size(), keys.size()));
  if (keys.type() != elementTypeOf(node.input(0)))
    return badInput("the keys are {}, but the input is {}", nameOf(keys.type()), tn::describe(node.input(0)));
  std::map<int64_t, int64_t> rows;
  for (int64_t row = 0; row < keys.size(); ++row)
    if (node.opset() >= 4 || !rows.contains(codeOf(keys, row)))
      rows[codeOf(keys, row)] = row;
  auto order = llvm::to_vector(llvm::make_second_range(rows));
  order.push_back(values.size());
  const Tensor fallback = TENON_TRY(readDefault(node, values.type()));
  const Value choices =
      TENON_TRY(emit.concat({emit.constant(values.reshaped({values.size()})), emit.constant(fallback)}, 0));
  return emit.gather(
      emit.gather(choices, integerTable(emit, order), 0),
      findKeys(emit, codesOf(emit, node.input(0)), llvm::to_vector(llvm::make_first_range(rows))), 0);
}

} // namespace

Converters featureConverters() {
  return {
      {"ArrayFeatureExtractor", 1, 2, extractFeatures, domain},
      {"Binarizer", 1, 1, binarize, domain},
      {"FeatureVectorizer", 1, 1, joinFeatures, domain},
      {"Imputer", 1, 1, impute, domain},
      {"LabelEncoder", 1, 1, encodeLabels, domain},
      {"Normalizer", 1, 1, normalize, domain},
      {"OneHotEncoder", 1, 1, encodeOneHot, domain},
      {"Scaler", 1, 1, scale, domain},
  };
}

} // namespace tenon::onnx
