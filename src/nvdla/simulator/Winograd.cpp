// CONV in Winograd mode: each 4x4 patch of the input is transformed, multiplied by kernels that the compiler
// has transformed, and gives 2x2 outputs. A stride turns the phases of the input into further channels.
#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/Conv.h"

namespace tenon::nvdla {
namespace {

using Patch = std::array<float, 16>;

/// The input transform, along the four values that are `step` apart.
void transformLine(float *first, size_t step, bool isFloat) {
  const float a = first[0], b = first[step], c = first[2 * step], d = first[3 * step];
  const std::array<float, 4> sums = {a - c, b + c, c - b, b - d};
  for (size_t i = 0; i < sums.size(); ++i)
    first[i * step] = isFloat ? roundToFp17(sums[i]) : sums[i];
}

Patch loadPatch(const ConvStep &step, const uint8_t *memory, uint32_t patchY, uint32_t patchX,
                uint32_t channel) {
  const ConvDescriptor &d = step.descriptor;
  const View &source = step.source;
  const uint32_t phase = channel / source.storedChannels();
  Patch patch;
  for (uint32_t i = 0; i < patch.size(); ++i) {
    const uint32_t y = (2 * patchY + i / 4) * d.strideY + phase / d.strideX - d.padTop;
    const uint32_t x = (2 * patchX + i % 4) * d.strideX + phase % d.strideX - d.padLeft;
    const bool inside = y < source.height && x < source.width;
    patch[i] = loadElement(inside ? memory + source.at(channel % source.storedChannels(), y, x)
                                  : reinterpret_cast<const uint8_t *>(&d.padValue),
                           source.precision, largestFp17);
  }
  return patch;
}

/// The buffer goes by patch, then place in the patch, then channel, as the unpacked weights do.
void transformPatch(const ConvStep &step, const uint8_t *memory, uint64_t index, float *buffer) {
  const ConvDescriptor &d = step.descriptor;
  const bool isFloat = step.precision() == Precision::Fp16;
  const double limit = step.precision() == Precision::Int8 ? 0x1p7 : 0x1p15,
               down = std::ldexp(1.0, -d.winogradTruncate);
  const uint32_t patchesInRow = d.outputWidth / 2;
  for (uint32_t channel = 0; channel < d.inputChannels; ++channel) {
    Patch patch = loadPatch(step, memory, index / patchesInRow, index % patchesInRow, channel);
    for (size_t column = 0; column < 4; ++column)
      transformLine(&patch[column], 4, isFloat);
    for (size_t row = 0; row < 4; ++row)
      transformLine(&patch[4 * row], 1, isFloat);
    for (size_t i = 0; i < patch.size(); ++i)
      buffer[(index * patch.size() + i) * d.inputChannels + channel] =
          isFloat ? fromHalf(toHalf(patch[i]))
                  : static_cast<float>(roundToInt(patch[i] * down, -limit, limit - 1));
  }
}

template <typename Weight>
void fillTile(const ConvStep &step, const float *buffer, const Weight *weights, Tile &tile) {
  constexpr std::array<std::array<double, 4>, 2> outputTransform = {{{1, 1, 1, 0}, {0, 1, -1, -1}}};
  const ConvDescriptor &d = step.descriptor;
  const uint64_t channels = d.inputChannels, terms = step.weightSource.terms();
  const uint64_t firstWeight = tile.channel / kernelBlock * terms * kernelBlock + tile.channel % kernelBlock;
  const double down = std::ldexp(1.0, -d.outConverter.truncate);
  for (uint64_t pixel = 0; pixel < tile.pixels; ++pixel) {
    const uint64_t y = (tile.firstPixel + pixel) / d.outputWidth,
                   x = (tile.firstPixel + pixel) % d.outputWidth;
    const float *patch = buffer + (y / 2 * (d.outputWidth / 2) + x / 2) * terms;
    std::array<double, Tile::lanes> sums = {};
    for (uint64_t place = 0; place < 16 && tile.channel < step.weightSource.kernels; ++place) {
      const double sign = outputTransform[y % 2][place / 4] * outputTransform[x % 2][place % 4];
      for (uint64_t term = place * channels; sign != 0 && term < (place + 1) * channels; ++term)
        for (size_t lane = 0; lane < Tile::lanes; ++lane)
          sums[lane] += sign * patch[term] * weights[firstWeight + term * kernelBlock + lane];
    }
    for (size_t lane = 0; lane < Tile::lanes; ++lane)
      if (step.precision() == Precision::Fp16)
        tile.floats[pixel * Tile::lanes + lane] = static_cast<float>(sums[lane]);
      else
        tile.integers[pixel * Tile::lanes + lane] = roundToInt(sums[lane] * down);
  }
}

} // namespace

void runWinograd(const ConvStep &step, const SdpStep &sdp, const Machine &machine, const uint8_t *weights) {
  auto *buffer = reinterpret_cast<float *>(machine.buffer);
  const uint64_t pixels = sdp.destination.pixels(), stretches = ceilDiv(pixels, Tile::capacity);
  const uint64_t groups = sdp.processedChannels / Tile::lanes, cost = pixels * step.weightSource.terms();
  machine.workers.forEach(pixels / 4, cost,
                          [&](size_t patch) { transformPatch(step, machine.memory, patch, buffer); });
  machine.workers.forEach(groups * stretches, groups * cost, [&](size_t index) {
    Tile tile;
    tile.item = 0;
    tile.channel = index / stretches * Tile::lanes;
    tile.firstPixel = index % stretches * Tile::capacity;
    tile.pixels = std::min<uint64_t>(Tile::capacity, pixels - tile.firstPixel);
    if (step.precision() == Precision::Int8)
      fillTile(step, buffer, reinterpret_cast<const int8_t *>(weights), tile);
    else
      fillTile(step, buffer, reinterpret_cast<const float *>(weights), tile);
    finishTile(sdp, tile, machine);
  });
}

} // namespace tenon::nvdla
