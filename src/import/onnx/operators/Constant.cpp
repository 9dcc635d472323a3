// Operators that make constants, or pass a value on unchanged.
#include "import/onnx/Converter.h"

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
  const Shape shape = TENON_TRY(node.dimsInput(0));
  const Tensor value = node.has("value") ? TENON_TRY(node.tensor("value")) : Tensor(ElementType::Float32, {});
  if (value.size() != 1)
    return badInput("the value must have one element, but is {}", value.describe());
  for (const Dim &extent : shape)
    TENON_CHECK(emit.requireAtLeast(extent, 0, "extents must not be negative"));
  return emit.broadcast(emit.constant(value.reshaped({})), shape);
}

Result identity(Emitter &, Node &node) { return node.input(0); }

Result dropout(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  node.ignore("ratio");
  node.ignore("seed");
  if (node.opset() >= 12) {
    const Value ratio = node.input(1), training = node.input(2);
    if (training && tn::scalarValue(training) != 0.0 && (!ratio || tn::scalarValue(ratio) != 0.0))
      return badInput("training_mode must be a constant false; export the model for inference");
  }
  if (node.hasOutput(1)) {
    const ElementType maskType = node.opset() < 10 ? elementTypeOf(x) : ElementType::Bool;
    node.setOutput(1, TENON_TRY(emit.broadcast(emit.scalar(maskType, 1), shapeOf(x))));
  }
  return x;
}

} // namespace

Converters constantConverters() {
  return {
      {"Constant", 1, 0, constant},
      {"ConstantOfShape", 9, 1, constantOfShape},
      {"Dropout", 7, 1, dropout},
      {"Identity", 1, 1, identity},
  };
}

} // namespace tenon::onnx
