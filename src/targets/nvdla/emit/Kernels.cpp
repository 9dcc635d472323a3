#include "targets/nvdla/emit/Kernels.h"

#include <cmath>
#include <cstring>

namespace tenon::nvdla::compiler {
namespace {

int16_t stored(double weight, const Hardware &hardware) {
  return hardware.isInt8() ? static_cast<int16_t>(std::lrint(std::clamp<double>(weight, INT8_MIN, INT8_MAX)))
                           : halfBits(weight);
}

/// For pixels, the columns of a kernel's row become channels: [filters, columns * components, rows, 1].
Kernels foldColumns(const int16_t *weights, const DenseShape &shape) {
  const int64_t rows = shape.rows.size, columns = shape.columns.size;
  Kernels folded(shape.to.channels * shape.kernelSize());
  for (int64_t filter = 0; filter < shape.to.channels; ++filter)
    for (int64_t channel = 0; channel < shape.from.channels; ++channel)
      for (int64_t row = 0; row < rows; ++row)
        for (int64_t column = 0; column < columns; ++column)
          folded[((filter * columns + column) * imageComponents + channel) * rows + row] = *weights++;
  return folded;
}

std::vector<uint8_t> pack(const int16_t *weights, int64_t filters, int64_t channels, int64_t taps,
                          const Hardware &hardware) {
  const int64_t group = hardware.configuration.atomicK(hardware.precision),
                block = hardware.configuration.atomicC;
  const int64_t bytes = hardware.elementBytes();
  std::vector<uint8_t> packed(roundUp(filters * channels * taps * bytes, hardware.configuration.entryBytes));
  uint8_t *next = packed.data();
  for (int64_t firstFilter = 0; firstFilter < filters; firstFilter += group)
    for (int64_t firstChannel = 0; firstChannel < channels; firstChannel += block)
      for (int64_t tap = 0; tap < taps; ++tap)
        for (int64_t filter = firstFilter; filter < std::min(firstFilter + group, filters); ++filter)
          for (int64_t channel = firstChannel; channel < std::min(firstChannel + block, channels);
               ++channel) {
            std::memcpy(next, &weights[(filter * channels + channel) * taps + tap], bytes);
            next += bytes;
          }
  return packed;
}

} // namespace

Kernels denseKernels(const Convolution &convolution, const Block &block, const std::vector<double> &factors,
                     const Hardware &hardware) {
  const int64_t taps = convolution.rows.size * convolution.columns.size, size = convolution.filterSize();
  Kernels kernels(block.filters * block.inputChannels * taps);
  for (int64_t place = 0; place < block.filters; ++place) {
    const int64_t filter = block.firstFilter + place,
                  group = filter / (convolution.filters / convolution.groups);
    const int64_t start = (place * block.inputChannels - block.firstInputChannel) * taps + group * size;
    for (int64_t weight = 0; weight < size; ++weight)
      kernels[start + weight] =
          stored(convolution.weights[filter * size + weight] * factors[filter], hardware);
  }
  return kernels;
}

Kernels oneHotKernels(const Piece &piece, const Hardware &hardware) {
  const int64_t size = piece.from.channels * piece.rows.size * piece.columns.size;
  Kernels kernels(piece.to.channels * size);
  for (int64_t filter = 0; filter < piece.to.channels; ++filter)
    if (piece.taps[filter] >= 0)
      kernels[filter * size + piece.taps[filter]] = stored(1, hardware);
  return kernels;
}

std::vector<uint8_t> packKernels(const int16_t *weights, const DenseShape &shape, const Hardware &hardware) {
  if (shape.isImage)
    return pack(foldColumns(weights, shape).data(), shape.to.channels, imageComponents * shape.columns.size,
                shape.rows.size, hardware);
  return pack(weights, shape.to.channels, shape.from.channels, shape.rows.size * shape.columns.size,
              hardware);
}

} // namespace tenon::nvdla::compiler
