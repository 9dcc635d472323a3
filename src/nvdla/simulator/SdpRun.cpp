#include "nvdla/simulator/Sdp.h"

#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/LookUp.h"

namespace tenon::nvdla {
namespace {

constexpr size_t lanes = Tile::lanes;

template <typename T>
using Values = std::array<T, Tile::capacity * lanes>;

/// Steps through the addresses of a tile's pixels.
class PixelWalk {
public:
  NVDLA_INLINE PixelWalk(const View &view, const Tile &tile)
      : line(view.at(tile.channel, tile.firstPixel / view.width, 0)), lineStride(view.lineStride),
        pixelStride(view.pixelStride), x(tile.firstPixel % view.width), width(view.width) {}

  NVDLA_INLINE uint64_t next() {
    if (x == width)
      x = 0, line += lineStride;
    return line + pixelStride * x++;
  }

private:
  uint64_t line, lineStride, pixelStride;
  uint32_t x, width;
};

/// Copies the tile's elements of `view` side by side, then widens the one at `place` in each group of
/// `Group`.
template <typename Stored, size_t Group, typename T>
NVDLA_INLINE void gatherAs(const uint8_t *memory, const View &view, const Tile &tile, size_t place,
                           Values<T> &out) {
  std::array<Stored, Tile::capacity * lanes * Group> stored;
  PixelWalk walk(view, tile);
  const size_t pixels = tile.pixels;
  for (size_t pixel = 0; pixel < pixels; ++pixel)
    std::memcpy(&stored[pixel * lanes * Group], memory + walk.next(), lanes * Group * sizeof(Stored));
  for (size_t i = 0; i < pixels * lanes; ++i)
    if constexpr (std::is_same_v<T, float>)
      out[i] = fromHalf(stored[i * Group + place], largestFloat);
    else
      out[i] = static_cast<int16_t>(stored[i * Group + place]);
}

template <typename T>
NVDLA_INLINE void gather(const uint8_t *memory, const View &view, const Tile &tile, bool second,
                         Values<T> &out) {
  const bool paired = view.elementStride > bytesOf(view.precision);
  if constexpr (std::is_same_v<T, int32_t>)
    if (view.precision == Precision::Int8)
      return paired ? gatherAs<int8_t, 2>(memory, view, tile, second, out)
                    : gatherAs<int8_t, 1>(memory, view, tile, 0, out);
  return paired ? gatherAs<uint16_t, 2>(memory, view, tile, second, out)
                : gatherAs<uint16_t, 1>(memory, view, tile, 0, out);
}

/// An operand for the whole layer. X has 16-bit registers for them, and Y 32-bit ones.
template <typename T>
NVDLA_INLINE T fromRegister(int32_t bits, bool isY) {
  if constexpr (std::is_same_v<T, float>)
    return isY ? std::bit_cast<float>(bits) : fromHalf(static_cast<uint16_t>(bits), largestFloat);
  else
    return isY ? bits : static_cast<int16_t>(bits);
}

/// A unit that is off gets the operand that changes nothing.
template <typename T>
NVDLA_INLINE void fetchOperands(const StageStep &step, bool isY, const uint8_t *memory, const Tile &tile,
                                std::array<Values<T>, 2> &operands) {
  for (size_t unit = 0; unit < 2; ++unit) {
    const bool isMultiplier = unit == 1, used = isMultiplier ? step.usesMultiplier : step.usesAlu;
    const int32_t bits = isMultiplier ? step.stage.multiplierOperand : step.stage.aluOperand;
    const T neutral = static_cast<T>(isMultiplier ? 1.0 : -0.0),
            value = used ? fromRegister<T>(bits, isY) : neutral;
    if (used && step.operands)
      gather(memory, *step.operands, tile, isMultiplier, operands[unit]);
    else
      for (size_t i = 0, count = tile.pixels * lanes; i < count; ++i)
        operands[unit][i] = value;
  }
}

NVDLA_INLINE AluOperation aluOf(const StageStep &step) {
  return step.usesAlu ? step.stage.alu : AluOperation::Sum;
}

//===--- Integers ---===//

NVDLA_INLINE void applyX(const StageStep &step, const std::array<Values<int32_t>, 2> &operands, size_t count,
                         Values<int32_t> &values) {
  const double up = std::ldexp(1.0, step.stage.shift), down = std::ldexp(1.0, -step.stage.truncate);
  const AluOperation alu = aluOf(step);
  const bool prelu = step.stage.activation == Activation::Prelu;
  const double floor = step.stage.activation == Activation::Relu ? 0 : INT32_MIN;
  if (alu == AluOperation::Sum && !prelu) {
    for (size_t i = 0; i < count; ++i) {
      const double sum = values[i] + clampTo<double>(operands[0][i] * up, INT32_MIN, INT32_MAX);
      values[i] = roundToInt(sum * operands[1][i] * down, floor);
    }
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    const double x = values[i], operand = clampTo<double>(operands[0][i] * up, INT32_MIN, INT32_MAX);
    const double picked = (x > operand) == (alu == AluOperation::Max) ? x : operand;
    const double combined = alu == AluOperation::Sum ? x + operand : picked;
    // What PReLU passes on misses the saturation too, and loses its 33rd bit.
    const double passed = combined > INT32_MAX ? combined - 0x1p32 : combined;
    values[i] = roundToInt(prelu && combined >= 0 ? passed : combined * operands[1][i] * down, floor);
  }
}

/// Y multiplies by 32 bits, which is more than a double holds.
void applyY(const StageStep &step, const std::array<Values<int32_t>, 2> &operands, size_t count,
            Values<int32_t> &values) {
  const SdpStage &stage = step.stage;
  const auto operand = [&](size_t unit, size_t i, const Converter &converter) -> int64_t {
    return step.operands && converter.enable ? convert(operands[unit][i], converter, 32) : operands[unit][i];
  };
  for (size_t i = 0; i < count; ++i) {
    int64_t x = values[i];
    if (step.usesMultiplier && (x < 0 || stage.activation != Activation::Prelu))
      x = saturate(shiftRounded(x * operand(1, i, stage.multiplierConverter), stage.truncate), 32);
    if (step.usesAlu) {
      const int64_t y = operand(0, i, stage.aluConverter);
      x = stage.alu == AluOperation::Sum   ? saturate(x + y, 32)
          : stage.alu == AluOperation::Max ? std::max(x, y)
                                           : std::min(x, y);
    }
    values[i] = static_cast<int32_t>(x);
  }
}

/// Leaves the bits to store.
NVDLA_INLINE void convertOutput(const SdpDescriptor &d, size_t count, Values<int32_t> &values) {
  const Precision precision = d.destinationPrecision;
  const double limit = precision == Precision::Int8 ? 0x1p7 : precision == Precision::Int16 ? 0x1p15 : 0x1p16;
  const double offset = d.outConverter.offset,
               scale = std::ldexp(d.outConverter.scale, -d.outConverter.truncate);
  for (size_t i = 0; i < count; ++i)
    values[i] = roundToInt((values[i] - offset) * scale, -limit, limit - 1);
  if (precision == Precision::Fp16)
    for (size_t i = 0; i < count; ++i)
      values[i] = toHalf(static_cast<float>(values[i]));
}

//===--- fp16, computed in fp32 ---===//

NVDLA_INLINE void applyAlu(const StageStep &step, const Values<float> &operands, size_t count,
                           Values<float> &values) {
  if (!step.usesAlu)
    return;
  if (step.stage.alu == AluOperation::Sum)
    for (size_t i = 0; i < count; ++i)
      values[i] = clampTo(values[i] + operands[i], -largestFloat, largestFloat);
  else
    for (size_t i = 0; i < count; ++i)
      values[i] =
          step.stage.alu == AluOperation::Max ? maxOf(values[i], operands[i]) : minOf(values[i], operands[i]);
}

NVDLA_INLINE void applyMultiplier(const StageStep &step, const Values<float> &operands, size_t count,
                                  Values<float> &values) {
  const bool prelu = step.stage.activation == Activation::Prelu;
  if (step.usesMultiplier)
    for (size_t i = 0; i < count; ++i) {
      const float product = clampTo(values[i] * operands[i], -largestFloat, largestFloat);
      values[i] = prelu && !__builtin_signbit(values[i]) ? values[i] : product;
    }
}

NVDLA_INLINE void applyX(const StageStep &step, const std::array<Values<float>, 2> &operands, size_t count,
                         Values<float> &values) {
  applyAlu(step, operands[0], count, values);
  applyMultiplier(step, operands[1], count, values);
  if (step.stage.activation == Activation::Relu)
    for (size_t i = 0; i < count; ++i)
      values[i] = values[i] <= 0 ? 0.0F : values[i];
}

NVDLA_INLINE void applyY(const StageStep &step, const std::array<Values<float>, 2> &operands, size_t count,
                         Values<float> &values) {
  applyMultiplier(step, operands[1], count, values);
  applyAlu(step, operands[0], count, values);
}

NVDLA_INLINE void convertOutput(const SdpDescriptor &d, size_t count, const Values<float> &values,
                                Values<int32_t> &bits) {
  for (size_t i = 0; i < count; ++i)
    bits[i] = toHalf(values[i]);
  if (d.destinationPrecision == Precision::Int16)
    for (size_t i = 0; i < count; ++i)
      bits[i] = __builtin_isnan(values[i])
                    ? INT16_MIN
                    : roundToInt(fromHalf(static_cast<uint16_t>(bits[i])), INT16_MIN, INT16_MAX);
}

//===--- A tile from end to end ---===//

template <typename T>
NVDLA_INLINE void applyStages(const SdpStep &step, const uint8_t *memory, const Tile &tile,
                              Values<T> &values) {
  const size_t count = tile.pixels * lanes;
  if (step.source)
    gather(memory, *step.source, tile, false, values);
  std::array<Values<T>, 2> operands;
  for (size_t index = 0; index < step.stages.size(); ++index) {
    const StageStep &stage = step.stages[index];
    if (!stage.stage.enable)
      continue;
    fetchOperands(stage, index == 2, memory, tile, operands);
    if (index == 2)
      applyY(stage, operands, count, values);
    else
      applyX(stage, operands, count, values);
  }
  if (step.lut)
    for (size_t i = 0; i < count; ++i)
      values[i] = lookUpInSdp(*step.lut, values[i]);
}

template <typename Stored>
NVDLA_INLINE void scatter(uint8_t *memory, const View &view, const Tile &tile) {
  Values<Stored> stored;
  const size_t pixels = tile.pixels;
  for (size_t i = 0; i < pixels * lanes; ++i)
    stored[i] = static_cast<Stored>(tile.integers[i]);
  PixelWalk walk(view, tile);
  for (size_t pixel = 0; pixel < pixels; ++pixel)
    std::memcpy(memory + walk.next(), &stored[pixel * lanes], lanes * sizeof(Stored));
}

NVDLA_INLINE void finish(const SdpStep &step, Tile &tile, uint8_t *memory) {
  if (step.isFloat()) {
    applyStages(step, memory, tile, tile.floats);
    convertOutput(step.descriptor, tile.pixels * lanes, tile.floats, tile.integers);
  } else {
    applyStages(step, memory, tile, tile.integers);
    convertOutput(step.descriptor, tile.pixels * lanes, tile.integers);
  }
  memory += uint64_t{tile.item} * step.descriptor.batchStride;
  if (step.destination.precision == Precision::Int8)
    scatter<uint8_t>(memory, step.destination, tile);
  else
    scatter<uint16_t>(memory, step.destination, tile);
}

NVDLA_WIDE void finishWide(const SdpStep &step, Tile &tile, uint8_t *memory) { finish(step, tile, memory); }

} // namespace

void finishTile(const SdpStep &step, Tile &tile, const Machine &machine) {
  if (machine.wide)
    finishWide(step, tile, machine.memory);
  else
    finish(step, tile, machine.memory);
}

void run(const SdpStep &step, const Machine &machine) {
  const uint64_t pixels = step.destination.pixels(), groups = step.processedChannels / lanes;
  const uint64_t cost = pixels * step.processedChannels * (step.lut ? 100 : 4);
  machine.workers.forEach(ceilDiv(pixels, Tile::capacity), cost, [&](size_t index) {
    Tile tile;
    tile.item = 0;
    tile.firstPixel = index * Tile::capacity;
    tile.pixels = std::min<uint64_t>(Tile::capacity, pixels - tile.firstPixel);
    for (uint64_t group = 0; group < groups; ++group) {
      tile.channel = group * lanes;
      finishTile(step, tile, machine);
    }
  });
}

} // namespace tenon::nvdla
