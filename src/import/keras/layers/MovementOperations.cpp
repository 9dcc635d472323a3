// The functions of keras.ops that only move elements.
#include "import/keras/LayerKind.h"

namespace tenon::keras {
namespace {

Expected<Results> reshape(Call &call) {
  const Extents shape = call.arguments.integers("newshape");
  if (!call.arguments.has("newshape") || llvm::is_contained(shape, 0))
    call.arguments.reject("newshape", "a list of extents");
  return call.graph.reshape(TENON_TRY(call.input()), shape);
}

Expected<Results> transpose(Call &call) {
  const Value x = TENON_TRY(call.input());
  // TensorFlow's, which changes only complex numbers.
  call.arguments.ignore({"conjugate"});
  Extents order = axisRange(0, x.rank);
  if (call.layer.className == "Swapaxes") {
    const int64_t first = TENON_TRY(resolveAxis(call.arguments.integer("axis1", 0), x.rank));
    std::swap(order[first], order[TENON_TRY(resolveAxis(call.arguments.integer("axis2", 0), x.rank))]);
    return call.graph.transpose(x, order);
  }
  std::ranges::reverse(order);
  order = TENON_TRY(resolveAxes(call.arguments.integers("axes", order), x.rank));
  if (std::ssize(order) != x.rank)
    return badInput("it orders {} axes, but the input has {}", order.size(), x.rank);
  return call.graph.transpose(x, order);
}

Expected<Results> expandDims(Call &call) {
  const Value x = TENON_TRY(call.input());
  const Extents axes = call.arguments.integers("axis");
  return call.graph.unsqueeze(x, TENON_TRY(resolveAxes(axes, x.rank + std::ssize(axes))));
}

Expected<Results> squeeze(Call &call) {
  const Value x = TENON_TRY(call.input());
  // Otherwise the rank would depend on the batch.
  if (!call.arguments.has("axis"))
    call.arguments.reject("axis", "the axes to remove");
  return call.graph.squeeze(x, TENON_TRY(resolveAxes(call.arguments.integers("axis"), x.rank)));
}

Expected<Results> join(Call &call) {
  Values parts = TENON_TRY(call.inputs());
  if (parts.empty() || !llvm::all_equal(llvm::map_range(parts, std::mem_fn(&Value::rank))))
    return badInput("it needs tensors of one rank");
  promote(call.graph, parts);
  const bool stacks = call.layer.className == "Stack";
  const int64_t axis = TENON_TRY(resolveAxis(call.arguments.integer("axis", 0), parts.front().rank + stacks));
  if (stacks)
    for (Value &part : parts)
      part = call.graph.unsqueeze(part, axis);
  return call.graph.concat(parts, axis);
}

Expected<Results> split(Call &call) {
  constexpr int64_t mostParts = 1 << 16;
  const Value x = TENON_TRY(call.input());
  const int64_t axis = TENON_TRY(resolveAxis(call.arguments.integer("axis", 0), x.rank));
  if (call.arguments.raw("indices_or_sections").is_number()) {
    const int64_t count = call.arguments.count("indices_or_sections");
    if (count > mostParts)
      return badInput("it cannot make more than {} parts", mostParts);
    return call.graph.node("Split", {x}, {{"axis", x.storedAxis(axis)}, {"num_outputs", count}}, count);
  }
  Extents ends = call.arguments.integers("indices_or_sections");
  ends.push_back(INT64_MAX);
  Results parts;
  for (int64_t start = 0; const int64_t end : ends)
    parts.push_back(call.graph.slice(x, axis, std::exchange(start, end), end));
  return parts;
}

Expected<Results> flip(Call &call) {
  Value x = TENON_TRY(call.input());
  for (const int64_t axis :
       TENON_TRY(resolveAxes(call.arguments.integers("axis", axisRange(0, x.rank)), x.rank)))
    x = call.graph.reverse(x, axis);
  return x;
}

Expected<Results> tile(Call &call) {
  const Value x = TENON_TRY(call.input());
  Extents repeats = call.arguments.integers("repeats");
  if (const int64_t missing = x.rank - std::ssize(repeats); missing > 0)
    repeats.insert(repeats.begin(), missing, 1);
  const Value raised = call.graph.unsqueeze(x, axisRange(0, std::ssize(repeats) - x.rank));
  return call.graph.node("Tile", {call.graph.plain(raised), call.graph.integers(repeats)});
}

/// An extent that is unknown is the input's.
Expected<Results> broadcast(Call &call) {
  const Value x = call.graph.plain(TENON_TRY(call.input()));
  Extents shape;
  for (const Json &extent : call.arguments.raw("shape"))
    shape.push_back(extent.is_null() ? 1 : smallIntegerOf(extent).value_or(-1));
  return call.graph.node("Expand", {x, call.graph.integers(shape)})
      .withRank(std::max(x.rank, std::ssize(shape)));
}

Expected<Results> pad(Call &call) {
  const Value x = TENON_TRY(call.input());
  const std::optional<Tensor> widths = arrayOf(call.arguments.raw("pad_width"));
  if (!widths || isFloat(widths->type()) ||
      (widths->size() > 1 && widths->shape() != llvm::ArrayRef<int64_t>{2} &&
       widths->shape() != llvm::ArrayRef<int64_t>{1, 2} &&
       widths->shape() != llvm::ArrayRef<int64_t>{x.rank, 2}))
    return badInput("the argument 'pad_width' needs two amounts for each of {} axes", x.rank);
  Extents amounts(2 * x.rank);
  for (int64_t index = 0; index < 2 * x.rank; ++index)
    amounts[index % 2 * x.rank + index / 2] = widths->getInteger(index % widths->size());
  return call.graph.pad(x, amounts, std::string(call.arguments.choice("mode", {"constant", "reflect"})),
                        call.arguments.real("constant_values", 0));
}

/// Applies one entry of a subscript to `axis`, and moves that on past what the entry leaves.
Expected<Value> subscript(Builder &graph, const Value &x, const Json &entry, int64_t &axis) {
  if (entry.is_null())
    return graph.unsqueeze(x, axis++);
  if (const std::optional<int64_t> index = smallIntegerOf(entry))
    return graph
        .node("Gather", {graph.plain(x), graph.scalar(ElementType::Int64, static_cast<double>(*index))},
              {{"axis", axis}})
        .withRank(x.rank - 1);
  const Json &slice = classOf(entry) == "__slice__" ? member(entry, "config") : entry;
  if (!slice.contains("stop"))
    return badInput("a subscript may hold only integers, slices, None and an ellipsis");
  Settings bounds(slice, "slice's");
  const int64_t step = bounds.integer("step", 1);
  const int64_t start = bounds.integer("start", step < 0 ? -1 : 0);
  const int64_t stop = bounds.integer("stop", step < 0 ? INT64_MIN : INT64_MAX);
  TENON_CHECK(bounds.check());
  const int64_t own = axis++;
  return start == 0 && stop == INT64_MAX && step == 1 ? x : graph.slice(x, own, start, stop, step);
}

Expected<Results> getItem(Call &call) {
  Value x = TENON_TRY(call.input());
  const Json &key = call.arguments.raw("key");
  const Json entries = key.is_array() ? key : Json::array({key});
  const auto isEllipsis = [](const Json &entry) { return classOf(entry) == "__ellipsis__"; };
  const int64_t ellipses = llvm::count_if(entries, isEllipsis);
  const int64_t skipped =
      x.rank - (std::ssize(entries) - ellipses - llvm::count_if(entries, std::mem_fn(&Json::is_null)));
  if (skipped < 0 || ellipses > 1 || entries.size() > 64)
    return badInput("the subscript does not suit a tensor of rank {}", x.rank);
  int64_t axis = 0;
  for (const Json &entry : entries)
    if (isEllipsis(entry))
      axis += skipped;
    else
      x = TENON_TRY(subscript(call.graph, x, entry, axis));
  return x;
}

} // namespace

LayerKinds movementOperationKinds() {
  return {
      operationKind("BroadcastTo", broadcast, "x"),
      operationKind("Concatenate Stack", join, "xs axis"),
      operationKind("ExpandDims", expandDims, "x axis"),
      operationKind("Flip", flip, "x"),
      operationKind("GetItem", getItem, "x key"),
      operationKind("Pad", pad, "x constant_values"),
      operationKind("Reshape", reshape, "x newshape"),
      operationKind("Split", split, "x"),
      operationKind("Squeeze", squeeze, "x axis"),
      operationKind("Swapaxes Transpose", transpose, "x axes"),
      operationKind("Tile", tile, "x"),
  };
}

} // namespace tenon::keras
