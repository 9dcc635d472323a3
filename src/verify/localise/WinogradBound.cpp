#include "verify/localise/WinogradBound.h"

#include "reference/Numbers.h"
#include "support/Winograd.h"

namespace tenon::localise {
namespace {

using Numbers = std::vector<double>;

/// matrix * square * matrix^T, with the magnitudes of the matrix's entries if `absolute`.
Numbers transformed(const Winograd::Matrix &matrix, const Numbers &square, bool absolute) {
  const size_t rows = matrix.size(), size = matrix.front().size();
  auto entry = [&](size_t row, size_t k) { return absolute ? std::abs(matrix[row][k]) : matrix[row][k]; };
  Numbers half(rows * size), result(rows * rows);
  for (size_t row = 0; row < rows; ++row)
    for (size_t k = 0; k < size; ++k)
      for (size_t column = 0; column < size; ++column)
        half[row * size + column] +=
            entry(row, k) * (absolute ? std::abs(square[k * size + column]) : square[k * size + column]);
  for (size_t row = 0; row < rows; ++row)
    for (size_t column = 0; column < rows; ++column)
      for (size_t k = 0; k < size; ++k)
        result[row * rows + column] += half[row * size + k] * entry(column, k);
  return result;
}

struct Corner {
  int64_t image, y, x;
};

class TileMagnitudes {
public:
  TileMagnitudes(const BoundCall &call, tn::ConvOp conv)
      : conv(conv), winograd(static_cast<int64_t>(conv.getWinograd())), channels(conv.inputChannels()),
        positions(winograd.positions()), inputShape(call.operands[0].value.shape()),
        input(reference::loadAll<double>(call.operands[0].value)), weights(call.operands[1].value.aligned()),
        filters(conv.outputChannels() * channels * positions),
        bias(conv.getBias() ? reference::loadAll<double>(call.operands[2].value)
                            : Numbers(conv.outputChannels())) {
    for (int64_t filter = 0; filter < conv.outputChannels() * channels; ++filter)
      winograd.transformFilter(&weights.elements<float>()[filter * Winograd::window * Winograd::window],
                               &filters[filter * positions], 1);
  }

  void fill(const Corner &corner, Tensor &result) const {
    const Numbers inputs = inputMagnitudes(corner);
    const llvm::ArrayRef<int64_t> shape = result.shape();
    const std::span<double> results = result.mutableElements<double>();
    for (int64_t output = 0; output < std::ssize(bias); ++output) {
      Numbers sums(positions);
      for (int64_t channel = 0; channel < channels; ++channel)
        for (int64_t position = 0; position < positions; ++position)
          sums[position] += std::abs(filters[(output * channels + channel) * positions + position]) *
                            inputs[channel * positions + position];
      const Numbers pixels = transformed(winograd.output, sums, true);
      for (int64_t y = 0; y < std::min(winograd.tile, shape[2] - corner.y); ++y)
        for (int64_t x = 0; x < std::min(winograd.tile, shape[3] - corner.x); ++x)
          results[blockedIndex(shape, output, {corner.image, corner.y + y, corner.x + x})] =
              pixels[y * winograd.tile + x] + std::abs(bias[output]);
    }
  }

private:
  static int64_t blockedIndex(llvm::ArrayRef<int64_t> shape, int64_t channel, const Corner &at) {
    return (((at.image * shape[1] + channel / shape[4]) * shape[2] + at.y) * shape[3] + at.x) * shape[4] +
           channel % shape[4];
  }

  /// [channel][position]. The transform's own roundings are relative to its terms, and do not grow with the
  /// number of channels as the sum's do.
  Numbers inputMagnitudes(const Corner &corner) const {
    tn::ConvOp op = conv;
    const Shape padLow = op.getPadLow().getValues();
    const double shareOfTransform = 1 / std::sqrt(winogradSumLength(op));
    Numbers magnitudes;
    for (int64_t channel = 0; channel < channels; ++channel) {
      Numbers patch(positions);
      for (int64_t position = 0; position < positions; ++position) {
        const int64_t y = corner.y + position / winograd.patch() - padLow[0].value();
        const int64_t x = corner.x + position % winograd.patch() - padLow[1].value();
        if (y >= 0 && y < inputShape[2] && x >= 0 && x < inputShape[3])
          patch[position] = input[blockedIndex(inputShape, channel, {corner.image, y, x})];
      }
      const Numbers values = transformed(winograd.input, patch, false),
                    terms = transformed(winograd.input, patch, true);
      for (int64_t position = 0; position < positions; ++position)
        magnitudes.push_back(std::abs(values[position]) + shareOfTransform * terms[position]);
    }
    return magnitudes;
  }

  tn::ConvOp conv;
  Winograd winograd;
  int64_t channels, positions;
  Extents inputShape;
  Numbers input;
  Tensor weights;
  /// [output channel][input channel][position].
  std::vector<float> filters;
  Numbers bias;
};

} // namespace

int64_t winogradSumLength(tn::ConvOp conv) {
  constexpr int64_t transformRoundings = 8;
  return conv.inputChannels() + transformRoundings;
}

Tensor winogradMagnitudes(const BoundCall &call, tn::ConvOp conv) {
  const TileMagnitudes tiles(call, conv);
  const auto tile = static_cast<int64_t>(conv.getWinograd());
  Tensor result(ElementType::Float64, call.value.shape());
  for (int64_t image = 0; image < result.shape()[0]; ++image)
    for (int64_t y = 0; y < result.shape()[2]; y += tile)
      for (int64_t x = 0; x < result.shape()[3]; x += tile)
        tiles.fill({image, y, x}, result);
  return result;
}

} // namespace tenon::localise
