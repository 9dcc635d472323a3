// Operators that cut and join tensors.
#include "import/onnx/operators/Lists.h"

namespace tenon::onnx {
namespace {

/// The axes that `count` entries of other lists refer to: the first ones, unless some are given.
Expected<Extents> axesFor(size_t count, Axes given, Value input) {
  if (!given.empty() && given.size() != count)
    return badInput("axes has {} entries, but needs {}", given.size(), count);
  return resolveAxes(given.empty() ? axisRange(0, static_cast<int64_t>(count)) : Extents(given),
                     rankOf(input));
}

/// Adds the extent to a negative index. The result may still lie outside the axis.
Expected<Dim> resolveIndex(Emitter &emit, const Dim &index, const Dim &extent) {
  // Exporters write "to the end" as a huge number, and taking it so keeps symbolic results simple.
  if (!extent.isStatic() && index.isStatic() && (index.value() >= INT32_MAX || index.value() <= -INT32_MAX)) {
    if (index.value() > -(int64_t{1} << 56) && index.value() < int64_t{1} << 56)
      TENON_CHECK(emit.requireAtLeast(INT32_MAX - 1, extent, "a sliced extent must fit in int32"));
    return index.value() > 0 ? extent : -1;
  }
  const Dim isNegative = min(max(index * -1, 0), 1);
  return index + isNegative * extent;
}

/// Int64 vectors with an entry for each of `axes`.
struct SliceLists {
  Extents axes;
  Value starts, ends, steps;
};

Expected<SliceLists> sliceLists(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  SliceLists lists{{}, TENON_TRY(listInput(emit, node, 1)), TENON_TRY(listInput(emit, node, 2)), {}};
  const Dim count = shapeOf(lists.starts)[0];
  TENON_CHECK(emit.requireAtLeast(rankOf(x), count, "there must be no more starts than axes"));
  lists.steps = TENON_TRY(node.hasInput(4) ? listInput(emit, node, 4)
                                           : emit.broadcast(emit.scalar(ElementType::Int64, 1), {count}));
  const Value axes = TENON_TRY(node.hasInput(3) ? listInput(emit, node, 3) : emit.iota({count}, 0));
  const std::optional<Shape> known = emit.elementsOf(axes);
  if (const std::optional<Extents> fixed = known ? staticExtents(*known) : std::nullopt) {
    lists.axes = TENON_TRY(resolveAxes(*fixed, rankOf(x)));
    for (Value *list : {&lists.starts, &lists.ends, &lists.steps})
      *list = TENON_TRY(emit.requireShape(*list, shapeOf(axes), "the lists must have one length"));
  } else {
    const Value resolved = TENON_TRY(resolveAxisList(emit, axes, rankOf(x)));
    lists.axes = axisRange(0, rankOf(x));
    const bool unitSteps =
        !node.hasInput(4) || emit.elementsOf(lists.steps) == Shape(count.isStatic() ? count.value() : 0, 1);
    lists.starts = TENON_TRY(spreadOverAxes(emit, lists.starts, resolved, Shape(rankOf(x), 0)));
    lists.ends = TENON_TRY(spreadOverAxes(emit, lists.ends, resolved, shapeOf(x)));
    const Shape ones(rankOf(x), 1);
    lists.steps =
        unitSteps ? emit.vector(ones) : TENON_TRY(spreadOverAxes(emit, lists.steps, resolved, ones));
  }
  if (!node.hasInput(4))
    lists.steps = emit.vector(Shape(lists.axes.size(), 1));
  return lists;
}

/// The first index on each sliced axis, and then the size of each.
Expected<Shape> bindStartsAndSizes(Emitter &emit, Value x, const SliceLists &lists) {
  TENON_CHECK(emit.requireAll(emit.compare(tn::CompareKind::Ne, lists.steps, 0.0), "a step must not be 0"));
  const Term extents = emit.gather(emit.vector(shapeOf(x)), emit.vector(toShape(lists.axes)), 0);
  const Term lowest = emit.min(emit.max(lists.steps, -1.0), 0.0), highest = emit.add(extents, lowest);
  auto clamped = [&](Value index, const Term &least) -> Term {
    return emit.min(emit.max(emit.select(emit.less(index, 0.0), emit.add(index, extents), index), least),
                    highest);
  };
  const Term first = clamped(lists.starts, 0.0), end = clamped(lists.ends, lowest);
  const Term direction = emit.add(emit.mul(lowest, 2.0), 1.0), distance = emit.sub(end, first);
  const Term sizes = emit.select(emit.less(0.0, emit.mul(distance, direction)),
                                 emit.add(emit.div(emit.sub(distance, direction), lists.steps), 1.0), 0.0);
  return emit.bindExtents(emit.concat({emit.max(first, 0.0), sizes}, 0), 2 * std::ssize(lists.axes),
                          "an extent is too large");
}

/// An axis whose step is not known now is gathered.
Result sliceInRun(Emitter &emit, Node &node) {
  Value x = node.input(0);
  const SliceLists lists = TENON_TRY(sliceLists(emit, node));
  const Shape bound = TENON_TRY(bindStartsAndSizes(emit, x, lists));
  const auto steps = knownEntries(emit, lists.steps, std::ssize(lists.axes));
  for (auto [index, axis] : llvm::enumerate(lists.axes)) {
    const Dim &start = bound[index], &size = bound[lists.axes.size() + index];
    if (steps[index] == Dim(1)) {
      x = TENON_TRY(emit.slice(x, axis, start, size));
      continue;
    }
    const Term step = emit.gather(lists.steps, emit.scalarOf(static_cast<int64_t>(index)), 0);
    x = TENON_TRY(emit.gather(x, emit.add(emit.mul(emit.iota({size}, 0), step), emit.scalarOf(start)), axis));
  }
  return x;
}

Result slice(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  if (node.opset() < 10)
    TENON_CHECK(node.require("starts"));
  else if (!emit.elementsOf(node.input(1)) || !emit.elementsOf(node.input(2)) || !node.isStatic(3) ||
           !node.isStatic(4))
    return sliceInRun(emit, node);
  const Shape firsts = TENON_TRY(node.dimsFrom("starts", 1, 10)),
              ends = TENON_TRY(node.dimsFrom("ends", 2, 10));
  const Extents givenAxes = TENON_TRY(node.integersFrom("axes", 3, 10));
  const Extents axes = TENON_TRY(axesFor(firsts.size(), givenAxes, x));
  const Extents givenSteps =
      node.opset() >= 10 && node.hasInput(4) ? TENON_TRY(node.integersInput(4)) : Extents(axes.size(), 1);
  if (ends.size() != axes.size() || givenSteps.size() != axes.size())
    return badInput("starts, ends and steps must have one length, not {}, {} and {}", firsts.size(),
                    ends.size(), givenSteps.size());

  Shape sizes = shapeOf(x), starts(sizes.size(), 0);
  Extents steps(sizes.size(), 1);
  for (auto [axis, first, last, step] : llvm::zip(axes, firsts, ends, givenSteps)) {
    if (step == 0)
      return badInput("a step must not be 0");
    const Dim extent = sizes[axis], highest = step > 0 ? extent : extent - 1;
    starts[axis] = min(max(TENON_TRY(resolveIndex(emit, first, extent)), 0), highest);
    const Dim end = min(max(TENON_TRY(resolveIndex(emit, last, extent)), step > 0 ? 0 : -1), highest);
    const int64_t direction = step > 0 ? 1 : -1;
    sizes[axis] = max(floorDiv((end - starts[axis]) * direction - 1, Dim(step) * direction) + 1, 0);
    steps[axis] = sizes[axis] == 0 || sizes[axis] == 1 ? 1 : step;
  }
  if (sizes == shapeOf(x) && llvm::count(steps, 1) == rankOf(x))
    return x;
  return emit.make<tn::SliceOp>(x, emit.dims(starts), emit.dims(sizes), steps);
}

Expected<Shape> splitSizes(Emitter &emit, Node &node, const Dim &extent) {
  const auto parts = static_cast<int64_t>(node.outputCount());
  Shape sizes = TENON_TRY(node.opset() >= 13 && node.hasInput(1) && !emit.elementsOf(node.input(1))
                              ? extentsOf(emit, TENON_TRY(listInput(emit, node, 1)), parts,
                                          "the parts' sizes must not be negative")
                              : node.dimsFrom("split", 1, 13));
  const bool lastMayBeShort = node.opset() >= 18 && node.has("num_outputs");
  if (lastMayBeShort && (node.integer("num_outputs", 0) != parts || !sizes.empty()))
    return badInput("num_outputs must be the number of outputs, and cannot be given with split");
  if (sizes.empty()) {
    sizes.assign(parts, ceilDiv(extent, parts));
    if (lastMayBeShort)
      sizes.back() = extent - sizes.front() * (parts - 1);
  }
  if (std::ssize(sizes) != parts)
    return badInput("split has {} entries, but the node has {} outputs", sizes.size(), parts);
  return sizes;
}

Result split(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(x)));
  const Shape sizes = TENON_TRY(splitSizes(emit, node, shapeOf(x)[axis]));
  Shape starts{0};
  for (const Dim &size : sizes) {
    TENON_CHECK(emit.requireAtLeast(size, 0, "the parts' sizes must not be negative"));
    starts.push_back(starts.back() + size);
  }
  TENON_CHECK(emit.requireEqual(starts.back(), shapeOf(x)[axis], "the parts must add up to the extent"));
  for (auto [index, size] : llvm::enumerate(sizes))
    node.setOutput(index, TENON_TRY(emit.slice(x, axis, starts[index], size)));
  return node.output(0);
}

Result concat(Emitter &emit, Node &node) {
  std::vector<Value> inputs = TENON_TRY(node.allInputs());
  TENON_CHECK(node.require("axis"));
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(inputs.front())));
  Shape shape = shapeOf(inputs.front());
  for (Value input : inputs) {
    if (rankOf(input) != std::ssize(shape))
      return badInput("{} and {} differ in rank", tn::describe(inputs.front()), tn::describe(input));
    for (auto [agreed, extent] : llvm::zip(shape, shapeOf(input)))
      if (!agreed.isStatic() && extent.isStatic())
        agreed = extent;
  }
  for (Value &input : inputs) {
    shape[axis] = shapeOf(input)[axis];
    input = TENON_TRY(emit.requireShape(input, shape, "the inputs must agree outside the axis"));
  }
  return inputs.size() == 1 ? inputs.front() : emit.make<tn::ConcatOp>(inputs, axis);
}

} // namespace

Converters slicingConverters() {
  return {
      {"Concat", 4, 1, concat},
      {"Slice", 1, 1, slice},
      {"Slice", 10, 3, slice},
      {"Split", 2, 1, split},
  };
}

} // namespace tenon::onnx
