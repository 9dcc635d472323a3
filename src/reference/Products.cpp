// Matrix products and convolution. Both work on a panel of columns at a time, which stays in the cache.
#include "reference/Numbers.h"
#include "reference/Operations.h"
#include "reference/Runs.h"
#include "reference/Windows.h"

namespace tenon::reference {
namespace {

/// The sums for one row of a panel fit in registers.
constexpr int64_t panelWidth = 16;

/// The first `width` columns of a matrix with `depth` rows, and zeros up to `panelWidth`.
template <typename Wide>
struct Panel {
  int64_t depth, width;
  std::vector<Wide> values = std::vector<Wide>(depth * panelWidth);

  std::span<Wide> row(int64_t k) { return std::span(values).subspan(k * panelWidth, width); }

  /// result[offset + n] = initial + the sum over k of lhs[k] * panel[k][n].
  void multiply(const Wide *lhs, Wide initial, Tensor &result, int64_t offset) const {
    std::array<Wide, panelWidth> sums;
    sums.fill(initial);
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t n = 0; n < panelWidth; ++n)
        sums[n] += lhs[k] * values[k * panelWidth + n];
    store<Wide>(result, offset, 1, std::span(sums).first(width));
  }
};

/// Multiplies the matrices with these numbers in the flattened batches of the two operands and the result.
template <typename Wide>
void multiplyMatrices(const Call &call, bool transposeRhs, llvm::ArrayRef<int64_t> matrix, Tensor &result) {
  const int64_t rows = result.shape().end()[-2], columns = result.shape().back();
  const int64_t depth = call.operands[0].shape().back();
  const auto [depthStride, columnStride] =
      transposeRhs ? std::pair<int64_t, int64_t>(1, depth) : std::pair<int64_t, int64_t>(columns, 1);
  std::vector<Wide> lhs(rows * depth);
  load<Wide>(call.operands[0], matrix[0] * rows * depth, 1, lhs);
  for (int64_t first = 0; first < columns; first += panelWidth) {
    Panel<Wide> panel{depth, std::min(panelWidth, columns - first)};
    const int64_t corner = matrix[1] * depth * columns + first * columnStride;
    for (int64_t k = 0; k < depth; ++k)
      load(call.operands[1], corner + k * depthStride, columnStride, panel.row(k));
    for (int64_t row = 0; row < rows; ++row)
      panel.multiply(lhs.data() + row * depth, 0, result, (matrix[2] * rows + row) * columns + first);
  }
}

/// Column `n` of the panel becomes the inputs under window `taps[n]`, channel after channel.
template <typename Wide>
void gatherPatches(const Wide *channels, int64_t channelSize, llvm::ArrayRef<std::vector<int64_t>> taps,
                   Panel<Wide> &panel) {
  const auto tapCount = static_cast<int64_t>(taps.front().size());
  for (int64_t k = 0; k < panel.depth; ++k) {
    const int64_t channel = k / tapCount, tap = k % tapCount;
    for (auto [value, window] : llvm::zip(panel.row(k), taps))
      value = window[tap] < 0 ? 0 : channels[channel * channelSize + window[tap]];
  }
}

/// result[n, o, p] = bias[o] + the sum over the channels c of o's group, and taps t, of
/// weights[o, c, t] * input[n, c, tap t of window p].
template <typename Wide>
void convolve(tn::ConvOp op, const Call &call, const Tensor &plainInput, const Windows &windows,
              Tensor &result) {
  std::vector<Wide> input = loadAll<Wide>(plainInput);
  if (const auto zeroPoint = static_cast<int64_t>(op.getZeroPoint()))
    for (Wide &element : input)
      element -= static_cast<Wide>(zeroPoint);
  const std::vector<Wide> weights = loadAll<Wide>(call.operands[1]);
  const std::vector<Wide> bias =
      op.getBias() ? loadAll<Wide>(call.operands[2]) : std::vector<Wide>(op.outputChannels());
  const int64_t channelSize = elementCount(windows.input), positions = elementCount(windows.output);
  const int64_t groupInputs = op.weightShape()[1], groupOutputs = op.outputChannels() / op.groupCount();
  for (int64_t first = 0; first < positions; first += panelWidth) {
    Panel<Wide> panel{groupInputs * elementCount(windows.sizes), std::min(panelWidth, positions - first)};
    std::vector<std::vector<int64_t>> taps(panel.width);
    for (int64_t n = 0; n < panel.width; ++n)
      taps[n] = windows.tapsAt(first + n);
    // Groups and planes are counted through the whole batch.
    for (int64_t group = 0; group < result.shape()[0] * op.groupCount(); ++group) {
      gatherPatches(input.data() + group * groupInputs * channelSize, channelSize, taps, panel);
      for (int64_t plane = group * groupOutputs; plane < (group + 1) * groupOutputs; ++plane) {
        const size_t o = plane % bias.size();
        panel.multiply(weights.data() + o * panel.depth, bias[o], result, plane * positions + first);
      }
    }
  }
}

/// The operands of a product, with the weights rounded if it multiplies in bfloat16.
std::vector<Tensor> factorsOf(const Call &call, bool bf16) {
  std::vector<Tensor> operands = call.operands.vec();
  if (bf16) {
    operands[1] = Tensor(ElementType::BFloat16, operands[1].shape());
    std::vector<double> weights = loadAll<double>(call.operands[1]);
    store<double>(operands[1], 0, 1, weights);
  }
  return operands;
}

} // namespace

Tensor compute(tn::MatMulOp op, const Call &given) {
  const std::vector<Tensor> operands = factorsOf(given, op.getBf16());
  const Call call{operands, given.symbols, given.resultType, given.resultShape};
  Tensor result = call.newResult();
  if (result.size() == 0)
    return result;
  const llvm::ArrayRef<int64_t> batch = result.shape().drop_back(2);
  auto stridesOf = [&](const Tensor &tensor) {
    return broadcastStrides(tensor.shape().drop_back(2), batch.size());
  };
  forEachRun(batch, {stridesOf(call.operands[0]), stridesOf(call.operands[1]), stridesOf(result)}, 1,
             [&](const Run &run) {
               withWideType(result.type(), [&]<typename Wide>(Wide) {
                 multiplyMatrices<Wide>(call, op.getTransposeRhs(), run.offsets, result);
               });
             });
  return result;
}

Tensor compute(tn::ConvOp op, const Call &given) {
  const std::vector<Tensor> operands = factorsOf(given, op.getBf16());
  const Call call{operands, given.symbols, given.resultType, given.resultShape};
  if (elementCount(call.resultShape) == 0)
    return call.newResult();
  const Tensor input =
      op.inputBlock() != 0 ? fromBlocked(call.operands[0], op.inputChannels()) : call.operands[0];
  Extents shape(llvm::ArrayRef(call.resultShape).take_front(input.rank()));
  shape[1] = op.outputChannels();
  Tensor result(call.resultType, shape);
  const Windows windows{input.shape().drop_front(2),
                        result.shape().drop_front(2),
                        op.window(),
                        op.getStrides(),
                        op.getDilations(),
                        call.valuesOf(op.getPadLow()),
                        call.valuesOf(op.getPadHigh())};
  withWideType(result.type(), [&]<typename Wide>(Wide) { convolve<Wide>(op, call, input, windows, result); });
  return op.getOutputBlock() != 0 ? toBlocked(result, call.resultShape.back()) : result;
}

} // namespace tenon::reference
