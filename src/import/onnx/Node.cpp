#include "import/onnx/Node.h"

#include "io/TensorProto.h"
#include "ir/Size.h"
#include "support/Planted.h"

namespace tenon::onnx {
namespace {

using Kind = Attribute::Kind;

constexpr std::array kindNames{"untyped",
                               "a float",
                               "an integer",
                               "a string",
                               "a tensor",
                               "a graph",
                               "a list of floats",
                               "a list of integers",
                               "a list of strings",
                               "a list of tensors",
                               "a list of graphs",
                               "a sparse tensor",
                               "a list of sparse tensors",
                               "a type",
                               "of another kind"};

/// Its pages take no memory until they are touched.
Expected<Tensor> untouchedZeros(ElementType type, llvm::ArrayRef<int64_t> shape, int64_t bytes) {
  const std::shared_ptr<void> memory(std::calloc(std::max<int64_t>(bytes, 1), 1), std::free);
  if (!memory)
    return badInput("out of memory");
  return Tensor::borrow(type, shape, memory.get(), memory);
}

/// Protocol buffers may leave out a value that is zero or empty.
template <typename T>
T lastOrZero(const std::vector<T> &values) {
  return values.empty() ? T() : values.back();
}

} // namespace

Expected<Tensor> TensorReader::read(std::string_view message) {
  return TENON_TRY(decodeTensorProto(message, file, externalData)).tensor;
}

Expected<Tensor> TensorReader::read(const SparseTensor &sparse) {
  const Tensor values = TENON_TRY(read(sparse.values));
  const std::optional<int64_t> bytes = checkedByteSize(values.type(), sparse.shape);
  if (llvm::any_of(sparse.shape, [](int64_t extent) { return extent < 0; }))
    return badInput("a sparse tensor's shape {} is negative", formatExtents(sparse.shape));
  TENON_CHECK(tn::checkDescribedBytes(bytes.value_or(INT64_MAX)));
  Tensor dense = TENON_TRY(untouchedZeros(values.type(), sparse.shape, *bytes));
  if (values.size() == 0)
    return dense;
  // An index is a position among all the elements, or a row of coordinates.
  const Tensor indices = TENON_TRY(read(sparse.indices));
  const bool isFlat = indices.rank() == 1;
  const Extents bounds = isFlat ? Extents{dense.size()} : Extents(dense.shape());
  if (indices.type() != ElementType::Int64 || values.rank() != 1 ||
      (isFlat ? indices.size() != values.size()
              : Extents(indices.shape()) != Extents{values.size(), dense.rank()}))
    return badInput("a sparse tensor's indices {} do not suit its values {}", indices.describe(),
                    values.describe());
  const size_t width = byteSizeOf(values.type());
  for (int64_t entry = 0, next = 0; entry < values.size(); ++entry) {
    int64_t position = 0;
    for (int64_t bound : bounds) {
      const int64_t index = indices.getInteger(next++);
      if (index < 0 || index >= bound)
        return badInput("a sparse tensor's index {} is out of range for extent {}", index, bound);
      position = position * bound + index;
    }
    std::memcpy(dense.mutableBytes() + position * width, values.bytes() + entry * width, width);
  }
  return dense;
}

Node::Node(const GraphNode &source, int64_t opset, std::vector<Value> inputs, Emitter &emitter,
           TensorReader &tensors)
    : source(source), opsetVersion(opset), inputs(std::move(inputs)), outputs(source.outputs.size()),
      emitter(emitter), tensors(tensors), inputUsed(source.inputs.size()),
      attributeUsed(source.attributes.size()) {}

Value Node::input(size_t index) {
  if (!hasInput(index))
    return {};
  inputUsed[index] = true;
  return inputs[index];
}

Expected<std::vector<Value>> Node::allInputs() {
  for (size_t index = 0; index < inputs.size(); ++index)
    if (!input(index))
      return badInput("input {} is missing", index);
  return inputs;
}

Expected<Shape> Node::dimsInput(size_t index, std::optional<int64_t> count) {
  const Value value = input(index);
  if (!value)
    return Shape();
  const ElementType type = tn::elementTypeOf(value);
  if ((type != ElementType::Int64 && type != ElementType::Int32) || tn::rankOf(value) > 1)
    return badInput("input {} ('{}') must be a vector of int64 or int32, not {}", index, source.inputs[index],
                    tn::describe(value));
  if (std::optional<Shape> elements = emitter.elementsOf(value))
    return std::move(*elements);
  if (const Dim length = product(tn::shapeOf(value)); length.isStatic())
    count = length.value();
  if (!count)
    return badInput("the length of input {} ('{}') decides a rank, so it must be known; fix it with --shape",
                    index, source.inputs[index]);
  return emitter.bindIntegers(value, *count);
}

bool Node::isStatic(size_t index) const {
  const std::optional<Shape> elements = hasInput(index) ? emitter.elementsOf(inputs[index]) : Shape();
  return elements && staticExtents(*elements);
}

std::optional<int64_t> Node::declaredRank(size_t index) const {
  return index < source.declaredRanks.size() ? source.declaredRanks[index] : std::nullopt;
}

Expected<Extents> Node::integersInput(size_t index) {
  if (std::optional<Extents> values = staticExtents(TENON_TRY(dimsInput(index))))
    return std::move(*values);
  return badInput("input {} ('{}') must follow from constants and fixed shapes", index, source.inputs[index]);
}

Expected<Shape> Node::dimsFrom(Name attribute, size_t input, int64_t since) {
  return opset() < since ? toShape(integers(attribute)) : dimsInput(input);
}

Expected<Extents> Node::integersFrom(Name attribute, size_t input, int64_t since) {
  return opset() < since ? integers(attribute) : integersInput(input);
}

bool Node::has(Name attribute) const {
  return llvm::any_of(source.attributes,
                      [&](const Attribute &candidate) { return candidate.name == attribute; });
}

Error Node::require(Name attribute) const {
  return has(attribute) ? Error::success() : badInput("the attribute '{}' is missing", attribute);
}

const Attribute *Node::find(Name name, Kind kind) {
  const Attribute *found = nullptr;
  for (auto [index, attribute] : llvm::enumerate(source.attributes)) {
    if (attribute.name != name)
      continue;
    attributeUsed[index] = true;
    if (found)
      malformed = fmt::format("the attribute '{}' is given twice", name);
    else if (attribute.kind == kind)
      found = &attribute;
    else
      malformed =
          fmt::format("the attribute '{}' must be {}, but is {}", name, kindNames[static_cast<size_t>(kind)],
                      kindNames[static_cast<size_t>(attribute.kind)]);
  }
  return found;
}

int64_t Node::integer(Name attribute, int64_t fallback) {
  const Attribute *found = find(attribute, Kind::Int);
  if (attribute == "transA" && planted("attribute-ignored"))
    return fallback;
  return found ? lastOrZero(found->integers) : fallback;
}

double Node::real(Name attribute, float fallback) {
  const Attribute *found = find(attribute, Kind::Float);
  if (!found && planted("wrong-default"))
    return fallback * 2;
  return found ? lastOrZero(found->floats) : fallback;
}

std::string_view Node::text(Name attribute, std::string_view fallback) {
  const Attribute *found = find(attribute, Kind::String);
  return found ? lastOrZero(found->strings) : fallback;
}

Extents Node::integers(Name attribute, llvm::ArrayRef<int64_t> fallback) {
  const Attribute *found = find(attribute, Kind::Ints);
  if (found && attribute == "pads" && planted("pads-read-backwards"))
    return Extents(llvm::reverse(found->integers));
  return Extents(found ? llvm::ArrayRef(found->integers) : fallback);
}

std::vector<double> Node::reals(Name attribute) {
  const Attribute *found = find(attribute, Kind::Floats);
  return found ? found->floats : std::vector<double>();
}

Expected<Tensor> Node::tensor(Name attribute) {
  const Attribute *found = find(attribute, Kind::Tensor);
  if (!found || found->tensors.empty())
    return badInput("the attribute '{}' is missing", attribute);
  return tensors.read(found->tensors.back());
}

Expected<Tensor> Node::sparseTensor(Name attribute) {
  const Attribute *found = find(attribute, Kind::SparseTensor);
  if (!found || found->sparseTensors.empty())
    return badInput("the attribute '{}' is missing", attribute);
  return tensors.read(found->sparseTensors.back());
}

std::vector<std::string_view> Node::texts(Name attribute) {
  const Attribute *found = find(attribute, Kind::Strings);
  return found ? found->strings : std::vector<std::string_view>();
}

void Node::ignore(Name attribute) {
  for (auto [index, candidate] : llvm::enumerate(source.attributes))
    if (candidate.name == attribute)
      attributeUsed[index] = true;
}

void Node::setOutput(size_t index, Value value) {
  if (index < outputs.size())
    outputs[index] = value;
}

Error Node::checkAttributes() const {
  return malformed.empty() ? Error::success() : badInput("{}", malformed);
}

Error Node::checkAllUsed() const {
  for (auto [index, attribute] : llvm::enumerate(source.attributes))
    if (!attributeUsed[index])
      return badInput("the attribute '{}' is not supported in opset {}", attribute.name, opset());
  for (size_t index = 0; index < inputs.size(); ++index)
    if (inputs[index] && !inputUsed[index])
      return badInput("input {} ('{}') is not supported in opset {}", index, source.inputs[index], opset());
  return Error::success();
}

Expected<int64_t> resolveAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return badInput("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Expected<Extents> resolveAxes(Axes axes, int64_t rank) {
  Extents resolved;
  std::vector<bool> seen(rank);
  for (int64_t axis : axes) {
    resolved.push_back(TENON_TRY(resolveAxis(axis, rank)));
    if (seen[resolved.back()])
      return badInput("axis {} is given twice", resolved.back());
    seen[resolved.back()] = true;
  }
  return resolved;
}

Extents axisRange(int64_t first, int64_t end) {
  return llvm::to_vector<6>(llvm::seq(first, std::max(first, end)));
}

} // namespace tenon::onnx
