#include "ir/Quantised.h"
#include "targets/nvdla/recognise/Translator.h"

namespace tenon::nvdla::compiler {
namespace {

using namespace tn;

/// The rows and the columns of an operation with one or two spatial axes.
template <typename Op>
Result<std::array<Window, 2>> windowsOf(Op op, llvm::ArrayRef<int64_t> sizes) {
  NVDLA_REQUIRE(sizes.size() <= 2 && std::ssize(sizes) + 2 == rankOf(op.getInput()),
                "it has {} spatial axes, and NVDLA has two", rankOf(op.getInput()) - 2);
  std::array<Window, 2> windows;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    windows[axis + 2 - sizes.size()] = {sizes[axis], op.getStrides()[axis], op.getDilations()[axis],
                                        op.getPadLow().getValues()[axis].value()};
  return windows;
}

/// Keeps the integers of weights that the model has quantised.
void findGrid(Convolution &convolution, const Hardware &hardware) {
  if (!hardware.isInt8())
    return;
  const std::optional<Grid> grid =
      recoverGrid(Tensor::borrow(ElementType::Float32, {convolution.filters, convolution.filterSize()},
                                 convolution.weights.data(), nullptr),
                  0);
  if (grid &&
      llvm::all_of(grid->steps.elements<int32_t>(), [](int32_t step) { return llvm::isInt<8>(step); }))
    convolution.gridSteps = grid->scales;
}

/// For each position, how many of the window's elements lie from `first` to before `end`.
std::vector<double> countInside(const Window &window, int64_t outputs, int64_t first, int64_t end) {
  std::vector<double> counts(outputs);
  for (int64_t output = 0; output < outputs; ++output)
    for (int64_t tap = 0; tap < window.size; ++tap) {
      const int64_t place = output * window.stride + tap * window.dilation - window.before;
      counts[output] += place >= first && place < end ? 1 : 0;
    }
  return counts;
}

} // namespace

Result<MapId> Translator::convolution(ConvOp op) {
  NVDLA_REQUIRE(isConstant(op.getWeights()) && (!op.getBias() || isConstant(op.getBias())),
                "its weights or its bias are not constant, and CONV's must be");
  NVDLA_REQUIRE(op.getOutputBlock() == 0 && !op.getBf16(), "it has been prepared for the CPU");
  const auto [rows, columns] = NVDLA_TRY(windowsOf(op, op.window()));
  const MapId input = NVDLA_TRY(mapOf(op.getInput()));
  Convolution layer{floatsOf(op.getWeights()), op.outputChannels(), op.groupCount(), rows, columns};
  findGrid(layer, builder.hardware());
  const MapId sums =
      NVDLA_TRY(addConvolution(builder, input, std::move(layer), NVDLA_TRY(extentOf(op.getResult()))));
  return op.getBias() ? addStep(builder, sums, {Step::Add, floatsOf(op.getBias())}) : sums;
}

Result<MapId> Translator::product(const Group &group) {
  auto op = mlir::cast<MatMulOp>(group.root());
  NVDLA_REQUIRE(elementCount(extentsOf(op.getRhs()).drop_back(2)) == 1,
                "it has a batch of right operands, and CONV has one set of weights");
  const MapId input = NVDLA_TRY(mapOf(group.input));
  Arrangement matrix = NVDLA_TRY(arrange(group.input, llvm::ArrayRef(group.operations).drop_back()));
  const int64_t depth = extentsOf(op.getLhs()).back(), filters = extentsOf(op.getResult()).back();
  NVDLA_REQUIRE(depth > 0, "its operands are empty");
  const int64_t rows = std::ssize(matrix.indices) / depth;
  matrix.shape = {rows, depth};
  Convolution layer{floatsOf(op.getRhs()), filters};
  if (!op.getTransposeRhs()) {
    const std::vector<float> columns = layer.weights;
    for (int64_t row = 0; row < depth; ++row)
      for (int64_t filter = 0; filter < filters; ++filter)
        layer.weights[filter * depth + row] = columns[row * filters + filter];
  }
  // An element that is read twice meets the sum of two weights, which may be off the grid.
  if (std::ssize(matrix.indices) <= builder.extentOf(input).size() &&
      llvm::none_of(group.operations, llvm::IsaPred<GatherOp, PadOp, BroadcastOp>))
    findGrid(layer, builder.hardware());
  const MapId sums = NVDLA_TRY(addFullyConnected(builder, input, matrix, std::move(layer)));
  return addMove(builder, sums, NVDLA_TRY(extentOf(op.getResult())), builder.elementsOf(sums));
}

Result<MapId> Translator::pool(PoolOp op) {
  const auto windows = NVDLA_TRY(windowsOf(op, op.getWindow()));
  const auto &[rows, columns] = windows;
  NVDLA_REQUIRE(std::max(rows.size, columns.size) <= maxExtent, "its window is more than {} a side",
                maxExtent);
  const MapId input = NVDLA_TRY(mapOf(op.getInput()));
  const Extent from = builder.extentOf(input), to = NVDLA_TRY(extentOf(op.getResult()));
  if (op.getKind() == PoolKind::Max)
    return addExtremePool(builder, input, {PoolMode::Max, rows, columns}, to);
  const Shape &after = op.getPadHigh().getValues();
  auto divisors = [&](const Window &window, int64_t inputs, int64_t outputs, int64_t padding) {
    return op.getCountPadding() ? countInside(window, outputs, -window.before, inputs + padding)
                                : countInside(window, outputs, 0, inputs);
  };
  return addSumPool(builder, input, rows, columns,
                    divisors(rows, from.h, to.h, after.size() == 2 ? after[0].value() : 0),
                    divisors(columns, from.w, to.w, after.back().value()));
}

Result<MapId> Translator::reduce(ReduceOp op) {
  const ReduceKind kind = op.getKind();
  NVDLA_REQUIRE(kind != ReduceKind::Prod, "NVDLA has no {}", displayName(op));
  const MapId input = NVDLA_TRY(mapOf(op.getInput()));
  const Extent from = builder.extentOf(input), to = NVDLA_TRY(extentOf(op.getResult()));
  const bool isExtreme = kind == ReduceKind::Max || kind == ReduceKind::Min;
  if (!isExtreme && from.c != to.c && to == Extent{from.n, 1, from.h, from.w}) {
    const std::vector<float> weights(from.c, 1 / static_cast<float>(from.c));
    const MapId means = NVDLA_TRY(
        addConvolution(builder, input, {.weights = weights, .filters = 1, .isSynthetic = true}, to));
    return kind == ReduceKind::Mean ? means
                                    : addStep(builder, means, {Step::Multiply, {static_cast<float>(from.c)}});
  }
  NVDLA_REQUIRE(from.n == to.n && from.c == to.c && (to.h == 1 || to.h == from.h),
                "NVDLA reduces only rows and columns, or adds up channels");
  const Window rows{from.h / to.h}, columns{from.w / to.w};
  if (isExtreme)
    return addExtremePool(builder, input,
                          {kind == ReduceKind::Max ? PoolMode::Max : PoolMode::Min, rows, columns}, to);
  const double divisor = kind == ReduceKind::Mean ? static_cast<double>(rows.size * columns.size) : 1;
  return addSumPool(builder, input, rows, columns, std::vector(to.h, divisor), std::vector(to.w, 1.0));
}

Result<MapId> Translator::softmax(SoftmaxOp op) {
  NVDLA_REQUIRE(!op.getLog(), "NVDLA has no logarithm of a softmax");
  const llvm::ArrayRef<int64_t> shape = extentsOf(op.getInput());
  return addSoftmax(builder, NVDLA_TRY(mapOf(op.getInput())), shape[op.getAxis()],
                    elementCount(shape.drop_front(op.getAxis() + 1)));
}

} // namespace tenon::nvdla::compiler
