// Reductions over axes, and running sums and products.
#include "import/onnx/operators/Lists.h"

namespace tenon::onnx {
namespace {

using enum tn::ReduceKind;
using enum tn::UnaryKind;

/// Reduces `axes` to extent 1. With no axes, its element-wise steps still apply.
using Formula = Result (*)(Emitter &emit, Value x, Axes axes);

template <tn::ReduceKind Kind>
Result plain(Emitter &emit, Value x, Axes axes) {
  return emit.reduce(Kind, x, axes);
}

Result l1(Emitter &emit, Value x, Axes axes) { return emit.reduce(Sum, emit.unary(Abs, x), axes); }

Result sumSquare(Emitter &emit, Value x, Axes axes) { return emit.reduce(Sum, emit.mul(x, x), axes); }

Result l2(Emitter &emit, Value x, Axes axes) { return emit.unary(Sqrt, sumSquare(emit, x, axes)); }

Result logSum(Emitter &emit, Value x, Axes axes) { return emit.unary(Log, emit.reduce(Sum, x, axes)); }

/// Taking out the maximum, where it is finite, keeps exp from overflowing.
Result logSumExp(Emitter &emit, Value x, Axes axes) {
  const Term largest = emit.reduce(Max, x, axes);
  const Term shift = emit.select(emit.less(emit.unary(Abs, largest), INFINITY), largest, 0.0);
  return emit.add(emit.unary(Log, emit.reduce(Sum, emit.unary(Exp, emit.sub(x, shift)), axes)), shift);
}

/// For a formula that needs real numbers, whatever the element type.
template <Formula Reduce>
Result inFloats(Emitter &emit, Value x, Axes axes) {
  const ElementType type = elementTypeOf(x);
  const Value wide = TENON_TRY(isFloat(type) ? emit.widen(x) : emit.cast(x, ElementType::Float64));
  return emit.cast(Reduce(emit, wide, axes), type);
}

/// Each axis becomes a pair, one of which has extent 1, and the first of every pair is reduced.
Result reduceInRun(Emitter &emit, Node &node, Formula reduce) {
  const Value x = node.input(0), axes = TENON_TRY(listInput(emit, node, 1)),
              extents = emit.vector(shapeOf(x));
  const Dim count = shapeOf(axes)[0];
  const int64_t rank = rankOf(x);
  Value mask = TENON_TRY(axisMask(emit, axes, rank));
  if (!node.flag("noop_with_empty_axes"))
    mask = TENON_TRY(emit.select(emit.compare(tn::CompareKind::Eq, emit.scalarOf(count), 0.0), 1.0, mask));
  const Value kept = TENON_TRY(emit.select(mask, 1.0, extents));
  const Shape bound = TENON_TRY(emit.bindExtents(emit.concat({emit.select(mask, extents, 1.0), kept}, 0),
                                                 2 * rank, "an extent is too large"));
  Shape pairs;
  Extents reduced;
  for (int64_t axis = 0; axis < rank; ++axis) {
    pairs.append({bound[axis], bound[rank + axis]});
    reduced.push_back(2 * axis);
  }
  const Value result = TENON_TRY(reduce(emit, TENON_TRY(emit.reshape(x, pairs)), reduced));
  if (node.flag("keepdims", true))
    return emit.reshape(result, llvm::ArrayRef(bound).drop_front(rank));
  const bool countsAxes = count.isStatic() && !node.declaredRank();
  return dropAxes(emit, result, kept, mask,
                  countsAxes ? rank - count.value() : TENON_TRY(requireDeclaredRank(node)));
}

/// The axes are an attribute before opset `AxesInputSince`.
template <Formula Reduce, int64_t AxesInputSince = 18>
Result reduction(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  if (node.opset() >= AxesInputSince && !node.isStatic(1))
    return reduceInRun(emit, node, Reduce);
  Extents axes = TENON_TRY(node.integersFrom("axes", 1, AxesInputSince));
  const bool emptyMeansNone = node.opset() >= AxesInputSince && node.flag("noop_with_empty_axes");
  if (axes.empty() && !emptyMeansNone)
    axes = axisRange(0, rankOf(x));
  for (int64_t &axis : axes)
    axis = TENON_TRY(resolveAxis(axis, rankOf(x)));
  llvm::sort(axes);
  axes.erase(llvm::unique(axes), axes.end());

  const Value result = TENON_TRY(Reduce(emit, x, axes));
  Shape shape = shapeOf(result);
  if (!node.flag("keepdims", true))
    for (int64_t axis : llvm::reverse(axes))
      shape.erase(shape.begin() + axis);
  return emit.reshape(result, shape);
}

template <tn::ReduceKind Kind>
Result globalPool(Emitter &emit, Node &node) {
  TENON_CHECK(checkRankAtLeast(node.input(0), 2));
  return emit.reduce(Kind, node.input(0), axisRange(2, rankOf(node.input(0))));
}

Result reversed(Emitter &emit, Value x, int64_t axis) {
  Shape starts(rankOf(x), 0);
  Extents steps(rankOf(x), 1);
  starts[axis] = shapeOf(x)[axis] - 1;
  steps[axis] = -1;
  return emit.make<tn::SliceOp>(x, emit.dims(starts), emit.dims(shapeOf(x)), steps);
}

Result cumulateAlong(Emitter &emit, Node &node, tn::ReduceKind kind, Value x, int64_t axis) {
  const bool backwards = node.flag("reverse");
  if (backwards)
    x = TENON_TRY(reversed(emit, x, axis));
  if (node.flag("exclusive")) {
    Shape one = shapeOf(x);
    const Dim extent = std::exchange(one[axis], 1);
    const Term identity = emit.broadcast(emit.scalar(elementTypeOf(x), kind == Sum ? 0 : 1), one);
    x = TENON_TRY(emit.slice(TENON_TRY(emit.concat({identity, x}, axis)), axis, 0, extent));
  }
  const Value result = TENON_TRY(emit.make<tn::CumulateOp>(kind, x, axis));
  return backwards ? reversed(emit, result, axis) : result;
}

/// With an axis that is not known now, the input is viewed as [before, along, after].
template <tn::ReduceKind Kind>
Result cumulate(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const Value given =
      TENON_TRY(emit.requireExtent(TENON_TRY(listInput(emit, node, 1)), 0, 1, "there must be one axis"));
  if (node.isStatic(1))
    return cumulateAlong(emit, node, Kind, x,
                         TENON_TRY(resolveAxis(TENON_TRY(node.integersInput(1)).front(), rankOf(x))));
  const Value axis = TENON_TRY(resolveAxisList(emit, given, rankOf(x)));
  auto extentWhere = [&](tn::CompareKind relation) -> Term {
    const Term chosen = emit.compare(relation, emit.iota({rankOf(x)}, 0), axis);
    return emit.reduce(Prod, emit.select(chosen, emit.vector(shapeOf(x)), 1.0), {0});
  };
  using enum tn::CompareKind;
  const Shape view = TENON_TRY(emit.bindExtents(
      emit.concat({extentWhere(Lt), extentWhere(Eq), extentWhere(Gt)}, 0), 3, "an extent is too large"));
  return emit.reshape(cumulateAlong(emit, node, Kind, TENON_TRY(emit.reshape(x, view)), 1), shapeOf(x));
}

} // namespace

Converters reductionConverters() {
  return {
      {"CumProd", 26, 2, cumulate<Prod>},
      {"CumSum", 11, 2, cumulate<Sum>},
      {"GlobalAveragePool", 1, 1, globalPool<Mean>},
      {"GlobalMaxPool", 1, 1, globalPool<Max>},
      {"ReduceL1", 1, 1, reduction<l1>},
      {"ReduceL2", 1, 1, reduction<inFloats<l2>>},
      {"ReduceLogSum", 1, 1, reduction<inFloats<logSum>>},
      {"ReduceLogSumExp", 1, 1, reduction<inFloats<logSumExp>>},
      {"ReduceMax", 1, 1, reduction<plain<Max>>},
      {"ReduceMean", 1, 1, reduction<plain<Mean>>},
      {"ReduceMin", 1, 1, reduction<plain<Min>>},
      {"ReduceProd", 1, 1, reduction<plain<Prod>>},
      {"ReduceSum", 1, 1, reduction<plain<Sum>, 13>},
      {"ReduceSumSquare", 1, 1, reduction<sumSquare>},
  };
}

} // namespace tenon::onnx
