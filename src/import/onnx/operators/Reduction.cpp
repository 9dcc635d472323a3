// Reductions over axes.
#include "import/onnx/Converter.h"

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

/// The axes are an attribute before opset `AxesInputSince`.
template <Formula Reduce, int64_t AxesInputSince = 18>
Result reduction(Emitter &emit, Node &node) {
  const Value x = node.input(0);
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

} // namespace

Converters reductionConverters() {
  return {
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
