// Operators that cut, join and pad tensors.
#include "import/onnx/Converter.h"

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

Result slice(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  if (node.opset() < 10)
    TENON_CHECK(node.require("starts"));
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

Expected<Shape> splitSizes(Node &node, const Dim &extent) {
  Shape sizes = TENON_TRY(node.dimsFrom("split", 1, 13));
  const auto parts = static_cast<int64_t>(node.outputCount());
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
  const Shape sizes = TENON_TRY(splitSizes(node, shapeOf(x)[axis]));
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

Result gather(Emitter &emit, Node &node) {
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(node.input(0))));
  return emit.make<tn::GatherOp>(node.input(0), node.input(1), axis);
}

Result paddingValue(Emitter &emit, Node &node) {
  const ElementType type = elementTypeOf(node.input(0));
  if (node.opset() < 11)
    return emit.scalar(type, node.real("value", 0));
  const Value given = node.input(2);
  return given && product(shapeOf(given)) != 0 ? emit.reshape(given, {}) : emit.scalar(type, 0);
}

/// Negative pads remove elements, before any are added.
Result pad(Emitter &emit, Node &node) {
  Value x = node.input(0);
  const std::string_view mode = node.text("mode", "constant");
  const std::optional<tn::PadKind> kind = tn::symbolizePadKind(mode);
  if (!kind)
    return badInput("mode is '{}', but must be constant, reflect, edge or wrap", mode);
  const Value value = TENON_TRY(paddingValue(emit, node));
  const Shape pads = TENON_TRY(node.dimsFrom("pads", 1, 11));
  const Extents given =
      node.opset() >= 18 && node.hasInput(3) ? TENON_TRY(node.integersInput(3)) : axisRange(0, rankOf(x));
  const Extents axes = TENON_TRY(resolveAxes(given, rankOf(x)));
  if (pads.size() != 2 * axes.size())
    return badInput("pads has {} entries, but needs {}", pads.size(), 2 * axes.size());

  const Shape none(rankOf(x), 0);
  Shape low = none, high = none;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    const Dim &before = pads[index], &after = pads[index + axes.size()];
    low[axis] = max(before, 0);
    high[axis] = max(after, 0);
    const Dim kept = shapeOf(x)[axis] + min(before, 0) + min(after, 0);
    const bool needsSource = kind != tn::PadKind::Constant && low[axis] + high[axis] != 0;
    TENON_CHECK(emit.requireAtLeast(kept, needsSource ? 1 : 0, "too few elements remain to be padded"));
    x = TENON_TRY(emit.slice(x, axis, low[axis] - before, kept));
  }
  return low == none && high == none ? x
                                     : emit.make<tn::PadOp>(*kind, x, value, emit.dims(low), emit.dims(high));
}

} // namespace

Converters slicingConverters() {
  return {
      {"Concat", 4, 1, concat}, {"Gather", 1, 2, gather}, {"Pad", 2, 1, pad},     {"Pad", 11, 2, pad},
      {"Slice", 1, 1, slice},   {"Slice", 10, 3, slice},  {"Split", 2, 1, split},
  };
}

} // namespace tenon::onnx
