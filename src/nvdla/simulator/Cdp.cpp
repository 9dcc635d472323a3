// CDP: converts, sums the squares of neighbouring channels, looks the sum up, multiplies and converts again.
#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/Engines.h"
#include "nvdla/simulator/LookUp.h"

namespace tenon::nvdla {
namespace {

constexpr size_t reach = 4;

/// A pixel's converted values, between zeros.
template <typename T>
using Channels = std::array<T, Planner::largestSide + 2 * reach>;

int bitsOf(const CdpDescriptor &d) { return 8 * static_cast<int>(bytesOf(d.inPrecision)); }

int32_t convertInput(const CdpDescriptor &d, float stored) {
  return static_cast<int32_t>(convert(static_cast<int64_t>(stored), d.inConverter, bitsOf(d) + 1));
}

/// The bits of the result for the channel at `centre`.
int64_t normalise(const CdpStep &step, const int32_t *centre) {
  const CdpDescriptor &d = step.descriptor;
  int64_t key = *centre;
  if (!d.bypassSquareSum) {
    key = 0;
    for (int i = -d.localSize / 2; i <= d.localSize / 2; ++i)
      key += int64_t{centre[i]} * centre[i];
  }
  const int64_t factor = lookUpInCdp(step.lut, key);
  return convert(d.bypassMultiplier ? factor : factor * *centre, d.outConverter, bitsOf(d));
}

int64_t normalise(const CdpStep &step, const float *centre) {
  const CdpDescriptor &d = step.descriptor;
  float key = *centre;
  if (!d.bypassSquareSum) {
    key *= key;
    for (int i = 1; i <= d.localSize / 2; ++i)
      key += centre[-i] * centre[-i] + centre[i] * centre[i];
  }
  const float factor = std::isnan(*centre) ? *centre : lookUpInCdp(step.lut, key);
  return toHalf(d.bypassMultiplier ? factor : roundToFp17(factor * *centre));
}

template <typename T>
void normaliseRow(const CdpStep &step, uint8_t *memory, uint32_t y) {
  const View &source = step.source;
  Channels<T> values;
  std::fill_n(values.begin(), source.storedChannels() + 2 * reach, 0);
  for (uint32_t x = 0; x < source.width; ++x) {
    for (uint32_t c = 0; c < source.channels; ++c) {
      const float stored = loadElement(memory + source.at(c, y, x), source.precision, largestFp17);
      if constexpr (std::is_same_v<T, float>)
        values[reach + c] = stored;
      else
        values[reach + c] = convertInput(step.descriptor, stored);
    }
    for (uint32_t c = 0; c < source.storedChannels(); ++c)
      storeBits(memory + step.destination.at(c, y, x), source.precision, normalise(step, &values[reach + c]));
  }
}

void translateRow(const CdpStep &step, uint8_t *memory, uint32_t y) {
  const View &source = step.source;
  // The filler is replaced by the value that converts to zero.
  const auto filler = static_cast<uint8_t>(step.descriptor.inConverter.offset);
  for (uint32_t first = 0; first < source.channels; first += source.atomChannels) {
    const uint8_t *from = memory + source.at(first, y, 0);
    uint8_t *to = memory + step.destination.at(first, y, 0);
    for (uint32_t x = 0; x < source.width; ++x)
      for (uint32_t c = first; c < first + source.atomChannels; ++c, ++from)
        *to++ = step.results[c < source.channels ? *from : filler];
  }
}

} // namespace

Result<CdpStep> plan(Planner &planner, const CdpOperation &operation) {
  CdpStep step{operation.descriptor};
  CdpDescriptor &d = step.descriptor;
  NVDLA_CHECK(planner.checkPrecision(d.inPrecision));
  NVDLA_REQUIRE(d.inPrecision == d.outPrecision, "CDP cannot turn {} into {}", nameOf(d.inPrecision),
                nameOf(d.outPrecision));
  NVDLA_REQUIRE(d.bypassSquareSum || (d.localSize % 2 == 1 && d.localSize >= 3 && d.localSize <= 9),
                "it sums {} channels, and CDP sums 3, 5, 7 or 9", d.localSize);
  if (d.inPrecision != Precision::Fp16) {
    const int outOffsetBits = d.inPrecision == Precision::Int8 ? 25 : 32;
    NVDLA_CHECK(checkConverter("the input converter", d.inConverter, bitsOf(d), 31));
    NVDLA_CHECK(checkConverter("the output converter", d.outConverter, outOffsetBits));
    d.inConverter.offset = static_cast<int32_t>(signExtend(d.inConverter.offset, bitsOf(d)));
    d.outConverter.offset = static_cast<int32_t>(signExtend(d.outConverter.offset, outOffsetBits));
  }
  step.lut = NVDLA_TRY(planner.lut(d.lut));
  const Cube &source = operation.surface.source;
  // The destination has no size of its own.
  Cube destination = operation.surface.destination;
  destination.width = source.width;
  destination.height = source.height;
  destination.channels = source.channels;
  step.source = NVDLA_TRY(planner.placeFeatures(source, d.inPrecision, Use::Read, "source"));
  step.destination = NVDLA_TRY(planner.placeFeatures(destination, d.inPrecision, Use::Write, "destination"));
  if (d.inPrecision == Precision::Int8 && d.bypassSquareSum)
    for (int byte = 0; byte < 256; ++byte) {
      const int32_t value = convertInput(d, static_cast<int8_t>(byte));
      step.results.push_back(static_cast<uint8_t>(normalise(step, &value)));
    }
  return step;
}

void run(const CdpStep &step, const Machine &machine) {
  const bool isFloat = step.source.precision == Precision::Fp16, byTable = !step.results.empty();
  const auto process = byTable ? translateRow : isFloat ? normaliseRow<float> : normaliseRow<int32_t>;
  machine.workers.forEach(step.source.height, step.source.footprint().bytes() * (byTable ? 2 : 100),
                          [&](size_t y) { process(step, machine.memory, y); });
}

} // namespace tenon::nvdla
