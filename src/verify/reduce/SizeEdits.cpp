// The edits that change shapes.
#include "verify/reduce/Edits.h"

#include <llvm/ADT/STLExtras.h>

#include <cstring>

namespace tenon::reducer {
namespace {

using draft::Case;
using draft::Declaration;
using draft::Graph;

/// A longer vector of int64 is taken for data, and a shorter one for a shape.
constexpr int64_t longestShape = 8;

bool isShapeLike(const Tensor &tensor) {
  return tensor.type() == ElementType::Int64 && tensor.rank() == 1 && tensor.size() <= longestShape;
}

/// The first `extent` slices along an axis.
Tensor crop(const Tensor &tensor, size_t axis, int64_t extent) {
  Extents shape(tensor.shape());
  shape[axis] = extent;
  Tensor cropped(tensor.type(), shape);
  if (cropped.size() == 0)
    return cropped;
  const int64_t runs = elementCount(tensor.shape().take_front(axis));
  const size_t runBytes = cropped.byteSize() / runs, strideBytes = tensor.byteSize() / runs;
  for (int64_t run = 0; run < runs; ++run)
    std::memcpy(cropped.mutableBytes() + run * runBytes, tensor.bytes() + run * strideBytes, runBytes);
  return cropped;
}

struct Shrinker {
  int64_t from, to;

  void shrinkAxes(Tensor &tensor) const {
    for (size_t axis = 0; axis < tensor.shape().size(); ++axis)
      if (tensor.shape()[axis] == from)
        tensor = crop(tensor, axis, to);
  }

  void shrinkWeights(Tensor &tensor) const {
    if (!isShapeLike(tensor))
      return shrinkAxes(tensor);
    Extents entries;
    for (int64_t index = 0; index < tensor.size(); ++index)
      entries.push_back(tensor.getInteger(index) == from ? to : tensor.getInteger(index));
    tensor = Tensor::fromIntegers(ElementType::Int64, tensor.shape(), entries);
  }

  void operator()(Graph &graph) const {
    for (auto &[name, tensor] : graph.initializers)
      shrinkWeights(tensor);
    for (Declaration &input : graph.inputs)
      if (input.shape)
        std::ranges::replace(*input.shape, draft::Extent(from), draft::Extent(to));
    for (Declaration &result : llvm::concat<Declaration>(graph.outputs, graph.intermediates))
      if (result.shape)
        result.shape->assign(result.shape->size(), std::string());
    for (draft::Node &node : graph.nodes)
      for (auto &[name, attribute] : node.attributes)
        if (auto *groups = std::get_if<int64_t>(&attribute); groups && name == "group" && *groups == from)
          *groups = to;
  }
};

} // namespace

Case withFixedShapes(Case subject, const std::optional<Names> &names) {
  std::vector<Declaration> &inputs = subject.model.graph.inputs;
  // As in the importer, fixing a named dimension fixes it in the other inputs.
  std::map<draft::Extent, int64_t> fixed;
  for (auto [input, value] : llvm::zip(inputs, subject.inputs)) {
    if (input.kind != ValueKind::Tensor || (input.shape && names && !names->contains(input.name)))
      continue;
    const llvm::ArrayRef<int64_t> shape = value.items.front().shape();
    if (input.shape)
      for (auto [declared, extent] : llvm::zip(*input.shape, shape))
        fixed.emplace(declared, extent);
    input.shape.emplace(shape.begin(), shape.end());
  }
  fixed.erase(std::string());
  for (auto [input, value] : llvm::zip(inputs, subject.inputs))
    if (input.kind == ValueKind::Tensor)
      for (auto [declared, extent] : llvm::zip(*input.shape, value.items.front().shape()))
        if (const auto entry = fixed.find(declared); entry != fixed.end() && entry->second == extent)
          declared = extent;
  return subject;
}

bool hasSymbolicInputs(const Graph &graph) {
  return llvm::any_of(graph.inputs, [](const Declaration &input) {
    return input.kind == ValueKind::Tensor && input.shape &&
           llvm::any_of(*input.shape,
                        [](const auto &extent) { return std::holds_alternative<std::string>(extent); });
  });
}

std::vector<int64_t> extentsOf(const Case &subject) {
  std::set<int64_t, std::greater<>> extents;
  for (const ModelValue &input : subject.inputs)
    for (const Tensor &item : input.items)
      extents.insert(item.shape().begin(), item.shape().end());
  for (const auto &[name, tensor] : subject.model.graph.initializers)
    if (!isShapeLike(tensor))
      extents.insert(tensor.shape().begin(), tensor.shape().end());
  return {extents.begin(), extents.lower_bound(1)};
}

Case withExtent(Case subject, int64_t from, int64_t to) {
  const Shrinker shrinker{from, to};
  editEachGraph(subject.model.graph, shrinker);
  for (ModelValue &input : subject.inputs)
    for (Tensor &item : input.items)
      shrinker.shrinkAxes(item);
  return subject;
}

} // namespace tenon::reducer
