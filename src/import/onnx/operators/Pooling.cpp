#include "import/onnx/operators/Pooling.h"

#include "import/onnx/operators/Window.h"

namespace tenon::onnx {
namespace {

using tn::CompareKind;

Expected<Window> readPoolWindow(Emitter &emit, Node &node, Value input) {
  TENON_CHECK(checkRankAtLeast(input, 3));
  const Shape sizes = TENON_TRY(readKernelShape(node, rankOf(input) - 2));
  return readWindow(emit, node, spatialShape(input), sizes, node.flag("ceil_mode"));
}

Result pool(Emitter &emit, tn::PoolKind kind, Value input, const Window &window, bool countPadding) {
  return emit.make<tn::PoolOp>(kind, input, *staticExtents(window.sizes), window.strides, window.dilations,
                               emit.dims(window.padLow), emit.dims(window.padHigh), window.ceilMode,
                               countPadding);
}

/// Renumbers row-major indices into `extents` in column-major order.
Result toColumnMajor(Emitter &emit, Value indices, llvm::ArrayRef<Dim> extents) {
  Value result = emit.scalar(ElementType::Int64, 0);
  for (const Dim &extent : llvm::reverse(extents)) {
    const Value size = TENON_TRY(emit.scalarOf(extent));
    result = TENON_TRY(emit.add(emit.mul(result, size), emit.binary(tn::BinaryKind::Rem, indices, size)));
    indices = TENON_TRY(emit.div(indices, size));
  }
  return result;
}

/// Where in the flattened input each window first has its maximum, or -1 if it holds only padding.
Result locateMaxima(Emitter &emit, Value input, Value maxima, const Window &window, bool columnMajor) {
  constexpr double nowhere = 0x1p62;
  const Shape shape = shapeOf(input), extents = spatialShape(input);
  const Dim area = product(extents);
  const Value numbered = TENON_TRY(emit.reshape(emit.iota({area}, 0), joined({1, 1}, extents)));
  const Value places = TENON_TRY(gatherPatches(emit, numbered, window, nowhere));
  const Value values = TENON_TRY(gatherPatches(emit, input, window));
  const Value wanted = TENON_TRY(emit.reshape(maxima, withSpatialShape(input, {1, shapeOf(values)[3]})));
  const Value found = TENON_TRY(emit.binary(tn::BinaryKind::Or, emit.compare(CompareKind::Eq, values, wanted),
                                            emit.compare(CompareKind::Ne, values, values)));
  const Value first = TENON_TRY(emit.reduce(tn::ReduceKind::Min, emit.select(found, places, nowhere), {2}));
  const Value inPlane = columnMajor ? TENON_TRY(toColumnMajor(emit, first, extents)) : first;
  const Value plane =
      TENON_TRY(emit.reshape(emit.iota({shape[0] * shape[1]}, 0), {shape[0], shape[1], 1, 1}));
  const Value index = TENON_TRY(emit.add(emit.mul(plane, emit.scalarOf(area)), inPlane));
  return emit.reshape(emit.select(emit.less(first, nowhere), index, -1), shapeOf(maxima));
}

Result maxPool(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const bool columnMajor = node.flag("storage_order");
  const Window window = TENON_TRY(readPoolWindow(emit, node, x));
  const Value maxima = TENON_TRY(pool(emit, tn::PoolKind::Max, x, window, false));
  if (node.hasOutput(1))
    node.setOutput(1, TENON_TRY(locateMaxima(emit, x, maxima, window, columnMajor)));
  return maxima;
}

Result averagePool(Emitter &emit, Node &node) { return poolAverage(emit, node, node.input(0)); }

/// The p-norms of input 0, where `sum` adds up the terms of each.
Result norms(Emitter &emit, Node &node, llvm::function_ref<Result(Value)> sum) {
  const Value x = node.input(0);
  TENON_CHECK(checkFloat(x));
  const double p = node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
  if (!(p > 0))
    return badInput("p is {}, but must be positive", p);
  const Value size = TENON_TRY(emit.unary(tn::UnaryKind::Abs, emit.widen(x)));
  if (p == 1)
    return emit.cast(sum(size), elementTypeOf(x));
  if (p == 2)
    return emit.cast(emit.unary(tn::UnaryKind::Sqrt, sum(TENON_TRY(emit.mul(size, size)))), elementTypeOf(x));
  const Value powers = TENON_TRY(emit.binary(tn::BinaryKind::Pow, size, p));
  return emit.cast(emit.binary(tn::BinaryKind::Pow, sum(powers), 1 / p), elementTypeOf(x));
}

Result lpPool(Emitter &emit, Node &node) {
  const Window window = TENON_TRY(readPoolWindow(emit, node, node.input(0)));
  return norms(emit, node, [&](Value terms) -> Result {
    // With all of it counted as padding, every average has the same divisor.
    const Value means =
        TENON_TRY(pool(emit, tn::PoolKind::Average, terms, window.withOverhangPadded(), true));
    return emit.mul(crop(emit, means, Shape(window.rank(), 0), window.positions(spatialShape(terms))),
                    static_cast<double>(product(window.sizes).value()));
  });
}

Result globalLpPool(Emitter &emit, Node &node) {
  TENON_CHECK(checkRankAtLeast(node.input(0), 2));
  return norms(emit, node, [&](Value terms) {
    return emit.reduce(tn::ReduceKind::Sum, terms, axisRange(2, rankOf(terms)));
  });
}

} // namespace

Result poolAverage(Emitter &emit, Node &node, Value input) {
  const Window window = TENON_TRY(readPoolWindow(emit, node, input));
  return pool(emit, tn::PoolKind::Average, input, window, node.flag("count_include_pad"));
}

Converters poolingConverters() {
  return {
      {"AveragePool", 1, 1, averagePool},
      {"GlobalLpPool", 1, 1, globalLpPool},
      {"LpPool", 1, 1, lpPool},
      {"MaxPool", 1, 1, maxPool},
  };
}

} // namespace tenon::onnx
