#include "nvdla/simulator/Conv.h"

#include "nvdla/simulator/Arithmetic.h"

namespace tenon::nvdla {
namespace {

/// CONV takes an infinity as the number that its bits would otherwise mean.
constexpr float infinityInConv = 65536;

//===--- Filling the buffer ---===//

/// A stored value after the input converter.
float convertInput(const ConvDescriptor &d, const uint8_t *from, uint32_t channel, bool image) {
  const float stored = loadElement(from, d.inPrecision, infinityInConv);
  if (!d.inConverter.enable || d.inPrecision == Precision::Fp16)
    return stored;
  auto value = static_cast<int64_t>(stored);
  if (image && !d.signedPixels && value < 0)
    value += d.inPrecision == Precision::Int8 ? 0x100 : 0x10000;
  Converter converter = d.inConverter;
  converter.offset = image && d.useMeans ? d.means[channel] : static_cast<int16_t>(converter.offset);
  if (d.outPrecision == Precision::Fp16)
    return fromHalf(toHalf(static_cast<float>(convert(value, converter, 17))));
  return static_cast<float>(convert(value, converter, 8 * static_cast<int>(bytesOf(d.outPrecision))));
}

template <typename T>
NVDLA_INLINE void copyChannels(const uint8_t *from, Precision precision, uint32_t count, T *to) {
  if (precision == Precision::Int8)
    for (size_t i = 0; i < count; ++i)
      to[i] = loadAs<int8_t>(from + i);
  else if (precision == Precision::Int16)
    for (size_t i = 0; i < count; ++i)
      to[i] = loadAs<int16_t>(from + 2 * i);
  else
    for (size_t i = 0; i < count; ++i)
      to[i] = fromHalf(loadAs<uint16_t>(from + 2 * i), infinityInConv);
}

template <typename T>
void copyImagePixel(const ConvStep &step, const uint8_t *memory, uint32_t y, uint64_t x, T *to) {
  const PixelLayout &layout = *step.pixel;
  std::array<uint64_t, 2> planes = {};
  std::memcpy(planes.data(), memory + step.source.at(0, y, x), layout.bytes[0]);
  std::memcpy(&planes[1], memory + step.chroma.start + y * step.chroma.lineStride + x * layout.bytes[1],
              layout.bytes[1]);
  for (uint32_t c = 0; c < layout.components; ++c) {
    const auto [plane, firstBit, bits] = layout.fields[c];
    const auto stored =
        static_cast<uint16_t>(planes[plane] >> firstBit << (8 * bytesOf(layout.precision) - bits));
    to[c] = convertInput(step.descriptor, reinterpret_cast<const uint8_t *>(&stored), c, true);
  }
}

template <typename T>
NVDLA_INLINE void copyPixel(const ConvStep &step, const uint8_t *pixel, T *to) {
  const View &source = step.source;
  for (uint32_t first = 0; first < source.channels;
       first += source.atomChannels, pixel += source.surfaceStride) {
    const uint32_t count = std::min(source.atomChannels, source.channels - first);
    if (step.descriptor.inConverter.enable)
      for (uint32_t c = 0; c < count; ++c)
        to[first + c] = convertInput(step.descriptor, pixel + size_t{c} * source.elementStride, c, false);
    else
      copyChannels(pixel, source.precision, count, to + first);
    // The multipliers ignore filler channels, but their test for NaN does not.
    for (size_t c = count; source.precision == Precision::Fp16 && c < source.atomChannels; ++c)
      if ((loadAs<uint16_t>(pixel + 2 * c) & 0x7fff) > 0x7c00)
        to[first] = NAN;
  }
}

template <typename T>
NVDLA_INLINE void fillRow(const ConvStep &step, const uint8_t *memory, uint32_t row, T *buffer) {
  const ConvDescriptor &d = step.descriptor;
  const View &source = step.source;
  const T padding =
      loadElement(reinterpret_cast<const uint8_t *>(&d.padValue), step.precision(), infinityInConv);
  const uint32_t y = row - d.padTop; // Padding wraps round to a large number.
  const uint64_t line = source.start + y * source.lineStride;
  T *to = buffer + uint64_t{row} * step.paddedWidth * source.channels;
  for (uint32_t column = 0; column < step.paddedWidth; ++column, to += source.channels) {
    const uint32_t x = column - d.padLeft;
    if (y >= source.height || x >= source.width)
      std::fill_n(to, source.channels, padding);
    else if (step.pixel)
      copyImagePixel(step, memory, y, x, to);
    else
      copyPixel(step, memory + line + uint64_t{x} * source.pixelStride, to);
  }
}

//===--- Multiplying ---===//

template <typename T>
using Lanes [[gnu::vector_size(kernelBlock * sizeof(T))]] = T;

/// One block of kernels times `Pixels` windows.
template <size_t Pixels, typename T, typename Weight>
NVDLA_INLINE void multiply(const ConvStep &step, const T *const *windows, const Weight *weights,
                           Lanes<double> *totals) {
  // The products are exact, so fusing them with the additions changes nothing.
#pragma clang fp contract(on)
  for (size_t pixel = 0; pixel < Pixels; ++pixel)
    totals[pixel] = Lanes<double>{};
  for (auto run = step.runs.begin(); run != step.runs.end();) {
    Lanes<T> sums[Pixels] = {};
    do {
      for (uint64_t i = run->offset, end = i + run->length; i < end; ++i, weights += kernelBlock) {
        Lanes<Weight> stored;
        std::memcpy(&stored, weights, sizeof stored);
        const Lanes<T> weight = __builtin_convertvector(stored, Lanes<T>);
#pragma unroll
        for (size_t pixel = 0; pixel < Pixels; ++pixel)
          sums[pixel] += weight * windows[pixel][i];
      }
    } while (!(run++)->ends);
#pragma unroll
    for (size_t pixel = 0; pixel < Pixels; ++pixel)
      totals[pixel] += __builtin_convertvector(sums[pixel], Lanes<double>);
  }
}

/// Fills the two tiles that make up one block of kernels. `Pixels` windows at a time fill the registers.
template <size_t Pixels, typename T, typename Weight>
NVDLA_INLINE void convolve(const ConvStep &step, const T *buffer, const Weight *weights,
                           std::array<Tile, 2> &tiles) {
  const ConvDescriptor &d = step.descriptor;
  const size_t count = tiles[0].pixels;
  std::array<const T *, Tile::capacity> windows;
  uint64_t y = tiles[0].firstPixel / d.outputWidth, x = tiles[0].firstPixel % d.outputWidth;
  for (size_t i = 0; i < count; ++i) {
    windows[i] = buffer + (y * d.strideY * step.paddedWidth + x * d.strideX) * step.source.channels;
    if (++x == d.outputWidth)
      x = 0, ++y;
  }
  Lanes<double> totals[Tile::capacity];
  weights += tiles[0].channel * step.weightSource.terms();
  size_t done = 0;
  for (; done + Pixels <= count; done += Pixels)
    multiply<Pixels>(step, &windows[done], weights, totals + done);
  for (; done < count; ++done)
    multiply<1>(step, &windows[done], weights, totals + done);

  const double down = std::ldexp(1.0, -d.outConverter.truncate);
  for (size_t half = 0; half < 2; ++half)
    for (size_t pixel = 0; pixel < count; ++pixel) {
      const double *sums = reinterpret_cast<const double *>(&totals[pixel]) + half * Tile::lanes;
      if (step.precision() == Precision::Fp16)
        for (size_t lane = 0; lane < Tile::lanes; ++lane)
          tiles[half].floats[pixel * Tile::lanes + lane] = static_cast<float>(sums[lane]);
      else
        for (size_t lane = 0; lane < Tile::lanes; ++lane)
          tiles[half].integers[pixel * Tile::lanes + lane] = roundToInt(sums[lane] * down);
    }
}

template <typename T>
NVDLA_WIDE void fillRowWide(const ConvStep &step, const uint8_t *memory, uint32_t row, T *buffer) {
  fillRow(step, memory, row, buffer);
}

template <typename T, typename Weight>
NVDLA_WIDE void convolveWide(const ConvStep &step, const T *buffer, const Weight *weights,
                             std::array<Tile, 2> &tiles) {
  convolve<sizeof(T) == 4 ? 6 : 3>(step, buffer, weights, tiles);
}

template <typename T, typename Weight>
void runItem(const ConvStep &step, const SdpStep &sdp, const Machine &machine, const Weight *weights,
             uint32_t item) {
  auto *buffer = reinterpret_cast<T *>(machine.buffer);
  const uint8_t *input = machine.memory + uint64_t{item} * step.descriptor.batchStride;
  machine.workers.forEach(step.paddedHeight, step.bufferBytes() / sizeof(T), [&](size_t row) {
    machine.wide ? fillRowWide(step, input, row, buffer) : fillRow(step, input, row, buffer);
  });

  const uint64_t pixels = sdp.destination.pixels(), stretches = ceilDiv(pixels, Tile::capacity);
  const uint64_t blocks = ceilDiv(sdp.processedChannels, kernelBlock);
  machine.workers.forEach(blocks * stretches, blocks * pixels * (step.weightSource.terms() + 64),
                          [&](size_t index) {
                            std::array<Tile, 2> tiles;
                            for (size_t half = 0; half < 2; ++half) {
                              Tile &tile = tiles[half];
                              tile.item = item;
                              tile.channel = index / stretches * kernelBlock + half * Tile::lanes;
                              tile.firstPixel = index % stretches * Tile::capacity;
                              tile.pixels = std::min<uint64_t>(Tile::capacity, pixels - tile.firstPixel);
                            }
                            if (tiles[0].channel >= step.weightSource.kernels)
                              for (Tile &filler : tiles)
                                filler.integers = {}, filler.floats = {};
                            else if (machine.wide)
                              convolveWide(step, buffer, weights, tiles);
                            else
                              convolve<sizeof(T) == 4 ? 3 : 2>(step, buffer, weights, tiles);
                            for (Tile &tile : tiles)
                              if (tile.channel < sdp.processedChannels)
                                finishTile(sdp, tile, machine);
                          });
}

} // namespace

void run(const ConvStep &step, const SdpStep &sdp, const Machine &machine) {
  if (!step.weights)
    unpackWeights(step.weightSource, machine.memory, machine.weights);
  const uint8_t *weights = step.weights ? step.weights->data() : machine.weights;
  if (step.isWinograd())
    return runWinograd(step, sdp, machine, weights);
  for (uint32_t item = 0; item < step.descriptor.batch; ++item)
    if (step.precision() == Precision::Int8)
      runItem<float>(step, sdp, machine, reinterpret_cast<const int8_t *>(weights), item);
    else
      runItem<double>(step, sdp, machine, reinterpret_cast<const float *>(weights), item);
}

} // namespace tenon::nvdla
