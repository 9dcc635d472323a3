// The functions of keras.ops that compute: element-wise ones, reductions and products.
#include "import/keras/LayerKind.h"
#include "import/keras/layers/Core.h"

namespace tenon::keras {
namespace {

/// ONNX's name for an operation, where it differs from Keras's class.
std::string operatorOf(const Call &call) {
  static const std::map<std::string, std::string> renamed{
      {"Absolute", "Abs"},    {"All", "ReduceMin"},  {"Any", "ReduceMax"},
      {"Argmax", "ArgMax"},   {"Argmin", "ArgMin"},  {"Divide", "Div"},
      {"LogicalAnd", "And"},  {"LogicalNot", "Not"}, {"GreaterEqual", "GreaterOrEqual"},
      {"LogicalOr", "Or"},    {"LogicalXor", "Xor"}, {"LessEqual", "LessOrEqual"},
      {"Max", "ReduceMax"},   {"Maximum", "Max"},    {"Mean", "ReduceMean"},
      {"Min", "ReduceMin"},   {"Minimum", "Min"},    {"Multiply", "Mul"},
      {"Negative", "Neg"},    {"NotEqual", "Equal"}, {"Power", "Pow"},
      {"Prod", "ReduceProd"}, {"Subtract", "Sub"},   {"Sum", "ReduceSum"},
      {"TrueDivide", "Div"}};
  const auto found = renamed.find(call.layer.className);
  return found == renamed.end() ? call.layer.className : found->second;
}

/// In one type. A Python number takes the tensors' type, unless it is a float and they are not.
Expected<Values> operandsOf(Call &call, std::initializer_list<Settings::Key> keys) {
  Values operands, deciding;
  bool hasFraction = false;
  for (const Settings::Key key : keys) {
    const Json &given = call.arguments.raw(key);
    operands.push_back(given.is_number() ? call.graph.constant(*arrayOf(given)) : TENON_TRY(call.input(key)));
    hasFraction |= given.is_number_float();
    if (!given.is_number())
      deciding.push_back(operands.back());
  }
  promote(call.graph, deciding);
  ElementType type = deciding.empty() ? ElementType::Int32 : deciding.front().type;
  if (type == ElementType::Bool && deciding.size() < operands.size())
    type = ElementType::Int32;
  for (Value &operand : operands)
    operand = call.graph.cast(operand, hasFraction && !isFloat(type) ? ElementType::Float32 : type);
  return operands;
}

Expected<Results> ofAnyNumber(Call &call) {
  return call.graph.node(operatorOf(call), {TENON_TRY(call.input())});
}

Expected<Results> ofFloats(Call &call) {
  return call.graph.node(operatorOf(call), {TENON_TRY(call.floats())});
}

Expected<Results> square(Call &call) {
  const Value x = TENON_TRY(call.input());
  return call.graph.apply("Mul", {x, x});
}

Expected<Results> inverseRoot(Call &call) {
  return call.graph.node("Reciprocal", {call.graph.node("Sqrt", {TENON_TRY(call.floats())})});
}

Expected<Results> binary(Call &call) {
  const std::string type = operatorOf(call);
  Values operands = TENON_TRY(operandsOf(call, {"inputs", "x2"}));
  if (type == "Div" && !isFloat(operands.front().type))
    for (Value &operand : operands)
      operand = call.graph.cast(operand, ElementType::Float32);
  return call.graph.apply(type, operands);
}

Expected<Results> comparison(Call &call) {
  const Values operands = TENON_TRY(operandsOf(call, {"inputs", "x2"}));
  const Value holds = call.graph.test(operatorOf(call), operands[0], operands[1]);
  return call.layer.className == "NotEqual" ? call.graph.node("Not", {holds}) : holds;
}

Expected<Results> logical(Call &call) {
  Values operands{TENON_TRY(call.input())};
  if (call.layer.className != "LogicalNot")
    operands.push_back(TENON_TRY(call.input("x2")));
  for (Value &operand : operands)
    operand = call.graph.cast(operand, ElementType::Bool);
  return call.graph.apply(operatorOf(call), operands);
}

Expected<Results> where(Call &call) {
  const Values choices = TENON_TRY(operandsOf(call, {"x1", "x2"}));
  return call.graph.select(TENON_TRY(call.input()), choices[0], choices[1]);
}

Expected<Results> clip(Call &call) {
  const Values operands = TENON_TRY(operandsOf(call, {"inputs", "x_min", "x_max"}));
  return call.graph.apply("Min", {call.graph.apply("Max", {operands[0], operands[1]}), operands[2]});
}

Expected<Results> cast(Call &call) {
  const Value x = TENON_TRY(call.input());
  if (call.arguments.flag("sparse") || call.arguments.flag("ragged"))
    return badInput("sparse and ragged tensors are not supported");
  const Json &name = call.arguments.raw("dtype");
  const std::optional<ElementType> type =
      name.is_string() ? elementTypeNamed(name.get<std::string>()) : std::nullopt;
  if (!type && !name.is_null())
    call.arguments.reject("dtype", "a type of numbers or booleans");
  const ElementType wanted = type.value_or(x.type);
  if (!call.layer.className.ends_with("Like"))
    return call.graph.cast(x, wanted);
  return call.graph.broadcastLike(call.graph.scalar(wanted, call.layer.className == "OnesLike" ? 1 : 0), x);
}

Expected<Results> reduction(Call &call) {
  Builder &graph = call.graph;
  const std::string &name = call.layer.className;
  Value x = TENON_TRY(name == "Mean" ? call.floats() : call.input());
  if (name == "Any" || name == "All")
    x = graph.cast(x, ElementType::Bool);
  else if ((name == "Sum" || name == "Prod") && !isFloat(x.type) && byteSizeOf(x.type) < 4)
    x = graph.cast(x, isSignedInteger(x.type) || x.type == ElementType::Bool ? ElementType::Int32
                                                                             : ElementType::UInt32);
  const Extents axes = TENON_TRY(resolveAxes(call.arguments.integers("axis", axisRange(0, x.rank)), x.rank));
  return graph.reduce(operatorOf(call), x, axes, call.arguments.flag("keepdims"));
}

Expected<Results> placeOfExtreme(Call &call) {
  Builder &graph = call.graph;
  const Value x = TENON_TRY(call.input());
  if (!call.arguments.has("axis"))
    call.arguments.reject("axis", "an axis");
  const int64_t axis = TENON_TRY(resolveAxis(call.arguments.integer("axis", 0), x.rank));
  const Value places = graph.cast(
      graph.node(operatorOf(call), {x}, {{"axis", x.storedAxis(axis)}}).withType(ElementType::Int64),
      ElementType::Int32);
  return call.arguments.flag("keepdims") ? places : graph.squeeze(places, axis);
}

Expected<Results> matrixProduct(Call &call) {
  Values operands = TENON_TRY(operandsOf(call, {"inputs", "x2"}));
  if (operands[0].rank == 0 || operands[1].rank == 0)
    return badInput("it cannot multiply a scalar");
  for (auto [x, flag] : llvm::zip(operands, std::array{"transpose_a", "transpose_b"})) {
    Extents order = axisRange(0, x.rank);
    if (call.arguments.flag(flag) && x.rank > 1)
      std::swap(order.end()[-1], order.end()[-2]);
    x = call.graph.transpose(x, order);
  }
  const auto [lower, higher] = std::minmax(operands[0].rank, operands[1].rank);
  return call.graph.node("MatMul", operands).withRank(lower == 1 ? higher - 1 : higher);
}

Expected<Results> einsumOperation(Call &call) {
  Values operands;
  for (const char *key : {"inputs", "x2", "x3", "x4"})
    llvm::append_range(operands, TENON_TRY(call.inputs(key)));
  promote(call.graph, operands);
  const Json &equation = call.arguments.raw("subscripts");
  return einsum(call.graph, equation.is_string() ? equation.get<std::string>() : "", operands);
}

} // namespace

LayerKinds arithmeticOperationKinds() {
  return {
      operationKind("Absolute Negative Sign", ofAnyNumber, "x"),
      operationKind("Ceil Cos Erf Floor Log Reciprocal Sin Sqrt", ofFloats, "x"),
      operationKind("Rsqrt", inverseRoot, "x"),
      operationKind("Square", square, "x"),
      operationKind("Add Divide Maximum Minimum Multiply Power Subtract TrueDivide", binary, "x1 x2"),
      operationKind("Equal Greater GreaterEqual Less LessEqual NotEqual", comparison, "x1 x2"),
      operationKind("LogicalAnd LogicalNot LogicalOr LogicalXor", logical, "x1 x2"),
      operationKind("Where", where, "condition x1 x2"),
      operationKind("Clip", clip, "x x_min x_max"),
      operationKind("Cast ConvertToTensor Copy OnesLike StopGradient ZerosLike", cast, "x dtype"),
      operationKind("All Any Max Mean Min Prod Sum", reduction, "x axis keepdims"),
      operationKind("Argmax Argmin", placeOfExtreme, "x axis"),
      operationKind("Matmul", matrixProduct, "x1 x2"),
      operationKind("Einsum", einsumOperation, "x1 x2 x3 x4"),
  };
}

} // namespace tenon::keras
