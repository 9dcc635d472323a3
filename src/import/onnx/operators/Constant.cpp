// Operators that make constants, or pass a value on unchanged.
#include "import/onnx/operators/Lists.h"

namespace tenon::onnx {
namespace {

Expected<Tensor> constantTensor(Node &node) {
  using enum ElementType;
  if (node.has("value_float"))
    return Tensor::fromDoubles(Float32, {}, {node.real("value_float", 0)});
  if (node.has("value_int"))
    return Tensor::fromIntegers(Int64, {}, {node.integer("value_int", 0)});
  if (node.has("value_floats")) {
    const std::vector<double> values = node.reals("value_floats");
    return Tensor::fromDoubles(Float32, {std::ssize(values)}, values);
  }
  if (node.has("value_ints")) {
    const Extents values = node.integers("value_ints");
    return Tensor::fromIntegers(Int64, {std::ssize(values)}, values);
  }
  if (node.has("sparse_value"))
    return node.sparseTensor("sparse_value");
  for (Name name : {"value_string", "value_strings"})
    if (node.has(name))
      return badInput("the attribute '{}' is not supported", name);
  return node.tensor("value");
}

Result constant(Emitter &emit, Node &node) { return emit.constant(TENON_TRY(constantTensor(node))); }

Result constantOfShape(Emitter &emit, Node &node) {
  const Value list = TENON_TRY(listInput(emit, node, 0));
  const int64_t rank = TENON_TRY(lengthOf(list, node.declaredRank()));
  const Shape shape = TENON_TRY(extentsOf(emit, list, rank, "extents must not be negative"));
  const Tensor value = node.has("value") ? TENON_TRY(node.tensor("value")) : Tensor(ElementType::Float32, {});
  if (value.size() != 1)
    return badInput("the value must have one element, but is {}", value.describe());
  return emit.broadcast(emit.constant(value.reshaped({})), shape);
}

} // namespace

Converters constantConverters() {
  return {
      {"Constant", 1, 0, constant},
      {"ConstantOfShape", 9, 1, constantOfShape},
  };
}

} // namespace tenon::onnx
