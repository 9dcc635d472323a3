#include "nvdla/simulator/Conv.h"

#include "nvdla/simulator/Arithmetic.h"

namespace tenon::nvdla {
namespace {

/// Gives the weights one by one, in their stored order.
class WeightStream {
public:
  WeightStream(const WeightSource &source, const uint8_t *memory)
      : at(memory + source.start), end(at + source.bytes),
        mask(source.mask ? memory + *source.mask : nullptr), precision(source.precision) {}

  template <typename T>
  T next() {
    if (mask) {
      const bool stored = mask[position / 8] >> (position % 8) & 1;
      ++position;
      if (!stored || end - at < bytesOf(precision))
        return 0;
    }
    if constexpr (std::is_same_v<T, int8_t>)
      return loadAs<int8_t>(at++);
    else
      return loadElement((at += 2) - 2, precision, 65536);
  }

private:
  const uint8_t *at, *end, *mask;
  Precision precision;
  uint64_t position = 0;
};

/// Stored order, slowest first: group of kernels, block of channels, row, column, kernel, channel.
template <typename T>
void unpack(const WeightSource &s, const uint8_t *memory, T *unpacked) {
  WeightStream stream(s, memory);
  const uint64_t terms = s.terms();
  const auto copyChannels = [&](uint32_t kernel, uint64_t firstTerm, uint32_t count) {
    T *to = unpacked + (kernel / kernelBlock * terms + firstTerm) * kernelBlock + kernel % kernelBlock;
    for (uint64_t i = 0; i < count; ++i)
      to[i * kernelBlock] = stream.next<T>();
  };
  for (uint32_t group = 0; group < s.kernels; group += s.atomicK)
    for (uint32_t block = 0; block < s.channels; block += s.atomicC)
      for (uint32_t row = 0; row < s.rows; row += s.rowsTogether)
        for (uint32_t column = 0; column < s.columns; ++column)
          for (uint32_t kernel = group; kernel < std::min(group + s.atomicK, s.kernels); ++kernel)
            for (uint64_t y = row; y < std::min(row + s.rowsTogether, s.rows); ++y)
              copyChannels(kernel, (y * s.columns + column) * s.channels + block,
                           std::min(s.atomicC, s.channels - block));
}

} // namespace

uint64_t unpackedBytes(const WeightSource &source) {
  return roundUp(source.kernels, kernelBlock) * source.terms() *
         (source.precision == Precision::Int8 ? 1 : sizeof(float));
}

void unpackWeights(const WeightSource &source, const uint8_t *memory, uint8_t *unpacked) {
  std::memset(unpacked, 0, unpackedBytes(source));
  if (source.precision == Precision::Int8)
    unpack(source, memory, reinterpret_cast<int8_t *>(unpacked));
  else
    unpack(source, memory, reinterpret_cast<float *>(unpacked));
}

} // namespace tenon::nvdla
