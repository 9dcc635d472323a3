#include "artefact/Ports.h"

#include "runtime/format.h"

#include <llvm/ADT/STLExtras.h>
#include <tenon/runtime.h>

#include <algorithm>

namespace tenon {
namespace {

bool isPart(llvm::ArrayRef<ValueInfo> parts, size_t index, Part part) {
  return index < parts.size() && parts[index].part == part;
}

Port portAt(llvm::ArrayRef<ValueInfo> parts, size_t first) {
  const bool optional = isPart(parts, first, Part::Present);
  const bool sequence = isPart(parts, first + (optional ? 1 : 0), Part::Shapes);
  return {.name = parts[first].name, .kind = valueKind(optional, sequence), .first = first};
}

bool isWellFormed(llvm::ArrayRef<ValueInfo> parts, const Port &port) {
  if (isOptional(port.kind) &&
      (parts[port.first].type != ElementType::Bool || !parts[port.first].shape.empty()))
    return false;
  if (!isSequence(port.kind))
    return isPart(parts, port.last(), isOptional(port.kind) ? Part::Tensor : Part::Whole);
  const ValueInfo &shapes = parts[port.last() - 1];
  return isPart(parts, port.last(), Part::Elements) && parts[port.last()].shape.size() == 1 &&
         shapes.type == ElementType::Int64 && shapes.shape.size() == 2 && shapes.shape[1].isStatic() &&
         shapes.shape[1].value() <= TENON_FORMAT_ITEM_RANK_LIMIT;
}

Error appendSequence(const Port &port, llvm::ArrayRef<Tensor> items, std::vector<Tensor> &parts) {
  constexpr std::string_view assumedRank =
      "; if the model declares no rank, 1 is assumed unless --shape gives an item's shape when compiling";
  const int64_t rank = std::ssize(port.shape);
  std::vector<int64_t> extents;
  int64_t total = 0;
  for (auto [index, item] : llvm::enumerate(items)) {
    if (item.type() != port.type || item.rank() > rank)
      return badInput("the items of '{}' must be {} of rank {} or less, but item {} is {}{}", port.name,
                      nameOf(port.type), rank, index, item.describe(),
                      rank == 1 && item.rank() > 1 ? assumedRank : "");
    llvm::append_range(extents, item.shape());
    extents.insert(extents.end(), rank - item.rank(), TENON_NO_AXIS);
    total += item.size();
  }
  Tensor elements(port.type, {total});
  std::byte *next = elements.mutableBytes();
  for (const Tensor &item : items)
    next = std::copy_n(item.bytes(), item.byteSize(), next);
  parts.push_back(Tensor::fromIntegers(ElementType::Int64, {std::ssize(items), rank}, extents));
  parts.push_back(elements);
  return Error::success();
}

Expected<Tensor> absentTensor(const Port &port) {
  Extents extents;
  for (const Dim &dim : port.shape)
    extents.push_back(dim.isStatic() ? dim.value() : 0);
  if (checkedByteSize(port.type, extents).value_or(INT64_MAX) > INT32_MAX)
    return badInput("'{}' is too large to be left out; declare a dimension of it as symbolic", port.name);
  return Tensor(port.type, extents);
}

/// The items share the memory of `elements`.
Expected<std::vector<Tensor>> splitSequence(const Port &port, const Tensor &shapes, const Tensor &elements) {
  const auto owner = std::make_shared<Tensor>(elements);
  std::vector<Tensor> items;
  size_t offset = 0;
  for (int64_t index = 0, rank = shapes.shape()[1]; index < shapes.shape()[0]; ++index) {
    Extents extents;
    for (int64_t axis = 0; axis < rank; ++axis)
      extents.push_back(shapes.getInteger(index * rank + axis));
    while (!extents.empty() && extents.back() == TENON_NO_AXIS)
      extents.pop_back();
    const std::optional<int64_t> size = checkedByteSize(elements.type(), extents);
    if (!size || static_cast<size_t>(*size) > elements.byteSize() - offset)
      return badInput("the shapes of the sequence '{}' do not match its elements", port.name);
    items.push_back(Tensor::borrow(elements.type(), extents, elements.bytes() + offset, owner));
    offset += *size;
  }
  return items;
}

} // namespace

Error checkParts(llvm::ArrayRef<ValueInfo> parts) {
  for (size_t first = 0; first < parts.size();) {
    const Port port = portAt(parts, first);
    if (!isWellFormed(parts, port))
      return badInput("the parts of '{}' do not make a sequence or an optional", port.name);
    first = port.last() + 1;
  }
  return Error::success();
}

std::vector<Port> portsOf(llvm::ArrayRef<ValueInfo> parts) {
  std::vector<Port> ports;
  for (size_t first = 0; first < parts.size(); first = ports.back().last() + 1) {
    Port &port = ports.emplace_back(portAt(parts, first));
    port.type = parts[port.last()].type;
    port.shape = isSequence(port.kind)
                     ? Shape(parts[port.last() - 1].shape[1].value(), Dim::symbol(INT32_MAX))
                     : parts[port.last()].shape;
  }
  return ports;
}

Expected<std::vector<Tensor>> takeApart(llvm::ArrayRef<Port> ports, llvm::ArrayRef<ModelValue> values) {
  if (values.size() != ports.size())
    return badInput("{} values were given in place of {}", values.size(), ports.size());
  std::vector<Tensor> parts;
  for (auto [port, value] : llvm::zip(ports, values)) {
    if (isSequence(value.kind) != isSequence(port.kind) || (!value.present && !isOptional(port.kind)))
      return badInput("'{}' is of the kind {}, but was given {}", port.name, nameOf(port.kind),
                      value.describe());
    if (isOptional(port.kind))
      parts.push_back(Tensor::fromIntegers(ElementType::Bool, {}, {value.present ? 1 : 0}));
    if (isSequence(port.kind))
      TENON_CHECK(appendSequence(port, value.items, parts));
    else
      parts.push_back(value.present ? value.items.front() : TENON_TRY(absentTensor(port)));
  }
  return parts;
}

Expected<std::vector<ModelValue>> putTogether(llvm::ArrayRef<Port> ports, llvm::ArrayRef<Tensor> parts) {
  if (const size_t count = ports.empty() ? 0 : ports.back().last() + 1; parts.size() != count)
    return badInput("{} tensors were given in place of {}", parts.size(), count);
  std::vector<ModelValue> values;
  for (const Port &port : ports) {
    ModelValue &value = values.emplace_back(ModelValue{port.kind});
    value.present = !isOptional(port.kind) || parts[port.first].getInteger(0) != 0;
    if (value.present && isSequence(port.kind))
      value.items = TENON_TRY(splitSequence(port, parts[port.last() - 1], parts[port.last()]));
    else if (value.present)
      value.items = {parts[port.last()]};
  }
  return values;
}

} // namespace tenon
