// CONV, which streams its sums into SDP.
//
// The input is first copied, padded and with its channels innermost, into a buffer of floating-point numbers,
// so that a window is a few contiguous runs. Sums of int8 products are exact in a float for 1024 terms, and
// sums of int16 products in a double. For fp16 the double stands in for the hardware's wide accumulator.
#pragma once

#include "nvdla/simulator/Pixels.h"
#include "nvdla/simulator/Sdp.h"

namespace tenon::nvdla {

/// Where a convolution's weights lie, and in what order.
struct WeightSource {
  uint64_t start = 0, bytes = 0;
  std::optional<uint64_t> mask; ///< Compressed weights: a bit for each, and only those set are stored.
  Precision precision = Precision::Int8;
  uint32_t kernels = 0, rows = 0, columns = 0, channels = 0;
  uint32_t atomicK = 0, atomicC = 0;
  uint32_t rowsTogether = 1; ///< Image input can fold several rows into the channels of one.

  uint64_t terms() const { return uint64_t{rows} * columns * channels; }
  auto operator<=>(const WeightSource &other) const = default;
};

/// Unpacked weights go by block of this many kernels, then row, column, channel and kernel. They are int8,
/// or float for both 16-bit precisions.
inline constexpr uint32_t kernelBlock = 16;
uint64_t unpackedBytes(const WeightSource &source);
void unpackWeights(const WeightSource &source, const uint8_t *memory, uint8_t *unpacked);

struct ConvStep {
  /// A stretch of a window in the padded input. After one that `ends` a sum, a float could overflow.
  struct Run {
    uint64_t offset;
    uint32_t length;
    bool ends;
  };

  ConvDescriptor descriptor;
  View source;
  std::optional<PixelLayout> pixel; ///< Of image input.
  Footprint chroma;                 ///< The second plane of an image that has one.
  WeightSource weightSource;
  std::shared_ptr<const Block> weights; ///< Unpacked in advance, unless they can change.
  uint32_t paddedWidth = 0, paddedHeight = 0;
  std::vector<Run> runs;

  Precision precision() const { return descriptor.outPrecision; }
  bool isWinograd() const { return descriptor.mode == ConvMode::Winograd; }
  uint64_t bufferBytes() const {
    if (isWinograd()) // A float for each term of each patch.
      return uint64_t{descriptor.outputWidth} * descriptor.outputHeight / 4 * weightSource.terms() *
             sizeof(float);
    return uint64_t{paddedWidth} * paddedHeight * source.channels * (precision() == Precision::Int8 ? 4 : 8);
  }
};

Result<ConvStep> planConv(Planner &planner, const ConvOperation &operation);

/// Checks that what `step` reuses is what `previous`, the CONV before it if any, left in the buffer.
Status checkReuse(const ConvStep &step, const ConvStep *previous);

void run(const ConvStep &step, const SdpStep &sdp, const Machine &machine);
void runWinograd(const ConvStep &step, const SdpStep &sdp, const Machine &machine, const uint8_t *weights);

} // namespace tenon::nvdla
