// PDP: pooling along each row of a window, then across the rows.
#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/Engines.h"

namespace tenon::nvdla {
namespace {

struct Axis {
  std::string_view name;
  int input, output, window, stride, before, after;

  /// The part of an output's window that lies in the input.
  int first(int index) const { return std::max(index * stride - before, 0); }
  int end(int index) const { return std::min(index * stride - before + window, input); }
};

Axis columnsOf(const PdpStep &step) {
  const PdpDescriptor &d = step.descriptor;
  return {"width",
          static_cast<int>(step.source.width),
          static_cast<int>(step.destination.width),
          d.windowWidthMinusOne + 1,
          d.strideX,
          d.padLeft,
          d.padRight};
}

Axis rowsOf(const PdpStep &step) {
  const PdpDescriptor &d = step.descriptor;
  return {"height",
          static_cast<int>(step.source.height),
          static_cast<int>(step.destination.height),
          d.windowHeightMinusOne + 1,
          d.strideY,
          d.padTop,
          d.padBottom};
}

Status checkOutput(const Axis &a) {
  const int padded = a.before + a.input + a.after;
  const int expected = padded < a.window ? 0 : (padded - a.window) / a.stride + 1;
  NVDLA_REQUIRE(a.output == expected,
                "the output's {} is {}, but a padded input of {}, a window of {} and a stride of {} give {}",
                a.name, a.output, padded, a.window, a.stride, expected);
  return {};
}

Status checkAxis(const Axis &a) {
  NVDLA_CHECK(checkRange(fmt::format("the window's {}", a.name), a.window, 1, 8));
  NVDLA_CHECK(checkRange(fmt::format("the stride in {}", a.name), a.stride, 1, 8));
  NVDLA_CHECK(
      checkRange(fmt::format("the padding in {}", a.name), std::max(a.before, a.after), 0, a.window - 1));
  return checkOutput(a);
}

/// Checks that the pieces of a split width add up to the whole, so that running it unsplit gives the same
/// result. Returns the widest output of a piece.
Result<int> checkSplit(const PdpDescriptor &d, const Axis &whole) {
  if (d.splits == 1)
    return whole.output;
  int read = 0, written = 0, widest = 0;
  for (int piece = 0; piece < d.splits; ++piece) {
    const bool first = piece == 0, last = piece + 1 == d.splits;
    const int input = first ? d.inWidthFirst : last ? d.inWidthLast : d.inWidthMiddle;
    const int output = first ? d.outWidthFirst : last ? d.outWidthLast : d.outWidthMiddle;
    NVDLA_CHECK(checkRange("a partial input width", input, 1, 1024));
    NVDLA_CHECK(checkRange("a partial output width", output, 1, 1024));
    // A later piece reads again the columns that its first window shares with the one before.
    const int shared = first ? 0 : whole.window - whole.stride;
    NVDLA_REQUIRE(first || read - shared == written * whole.stride - whole.before,
                  "piece {} of the split starts at column {}, but its first window at {}", piece,
                  read - shared, written * whole.stride - whole.before);
    NVDLA_CHECK(checkOutput({"partial width", input + shared, output, whole.window, whole.stride,
                             first ? whole.before : 0, last ? whole.after : 0}));
    read += input;
    written += output;
    widest = std::max(widest, output);
  }
  NVDLA_REQUIRE(written == whole.output && read <= whole.input && read >= whole.end(whole.output - 1),
                "the pieces of the split take {} columns and give {}, but the cubes have {} and {}", read,
                written, whole.input, whole.output);
  return widest;
}

/// The line buffer holds partial results for every output row that an input row contributes to.
Status checkLineBuffer(const Configuration &hardware, Precision precision, const Axis &rows, int width) {
  const uint64_t openRows = std::bit_ceil(ceilDiv(rows.window, rows.stride));
  const uint64_t limit = 57344 / (openRows * hardware.atomicK(precision) * 14 * bytesOf(precision));
  NVDLA_REQUIRE(static_cast<uint64_t>(width) <= limit,
                "the line buffer of {} holds {} output columns for this window, not {}; split the width",
                hardware.name, limit, width);
  return {};
}

constexpr size_t lanes = 8;

struct IntegerPool {
  using Value = int32_t;

  static int32_t combine(PoolMode mode, int32_t a, int32_t b) {
    return mode == PoolMode::Average ? a + b : mode == PoolMode::Max ? std::max(a, b) : std::min(a, b);
  }
  static int32_t load(const PdpDescriptor &d, const uint8_t *atom, size_t lane) {
    return d.precision == Precision::Int8 ? loadAs<int8_t>(atom + lane) : loadAs<int16_t>(atom + 2 * lane);
  }
  static int32_t padding(const PdpDescriptor &d, int count) {
    // Each register is as wide as its multiple needs.
    const int bits =
        8 * static_cast<int>(bytesOf(d.precision)) + std::bit_width(static_cast<unsigned>(count - 1));
    return count == 0 ? 0 : static_cast<int32_t>(signExtend(d.padMultiples[count - 1], bits));
  }
  static int32_t divide(int32_t sum, int size) {
    return roundToInt(sum * std::floor(65536.0 / size) * 0x1p-16);
  }
  static int32_t bits(int32_t value) { return value; }
};

struct FloatPool {
  using Value = float;

  static float combine(PoolMode mode, float a, float b) {
    return mode == PoolMode::Average ? roundToFp17(a + b) : mode == PoolMode::Max ? maxOf(a, b) : minOf(a, b);
  }
  static float load(const PdpDescriptor &d, const uint8_t *atom, size_t lane) {
    return fromHalf(loadAs<uint16_t>(atom + 2 * lane), d.mode == PoolMode::Average ? largestFp17 : INFINITY);
  }
  static float padding(const PdpDescriptor & /*d*/, int /*count*/) { return 0; }
  static float divide(float sum, int size) {
    return roundToFp17(sum * roundToFp17(1.0F / static_cast<float>(size)));
  }
  static int32_t bits(float value) { return toHalfKeepingInfinity(value); }
};

/// One row of the output, for the eight channels from `channel` on.
template <typename Pool, PoolMode Mode>
void poolRow(const PdpStep &step, uint8_t *memory, uint32_t channel, int outY) {
  using Values = std::array<typename Pool::Value, lanes>;
  const PdpDescriptor d = step.descriptor;
  const Axis rows = rowsOf(step), columns = columnsOf(step);
  const uint8_t *source = memory + step.source.at(channel, 0, 0);
  uint8_t *destination = memory + step.destination.at(channel, outY, 0);
  const auto merge = [](Values &into, bool first, const auto &valueOf) {
    for (size_t lane = 0; lane < lanes; ++lane)
      into[lane] = first ? valueOf(lane) : Pool::combine(Mode, into[lane], valueOf(lane));
  };
  for (int outX = 0; outX < columns.output; ++outX, destination += step.destination.pixelStride) {
    const int top = rows.first(outY), bottom = rows.end(outY), left = columns.first(outX),
              right = columns.end(outX);
    Values total = {}, row = {};
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const uint8_t *atom =
            source + y * step.source.lineStride + static_cast<uint64_t>(x) * step.source.pixelStride;
        merge(row, x == left, [&](size_t lane) { return Pool::load(d, atom, lane); });
      }
      merge(total, y == top, [&](size_t lane) { return row[lane]; });
    }
    if constexpr (Mode == PoolMode::Average) {
      const auto padding = Pool::padding(d, columns.window - (right - left)) * (bottom - top) +
                           Pool::padding(d, rows.window - (bottom - top)) * columns.window;
      for (auto &sum : total)
        sum = Pool::divide(Pool::divide(sum + padding, columns.window), rows.window);
    }
    for (size_t lane = 0; lane < lanes; ++lane)
      storeBits(destination + lane * bytesOf(d.precision), d.precision, Pool::bits(total[lane]));
  }
}

template <typename Pool>
auto rowFunction(PoolMode mode) {
  if (mode == PoolMode::Average)
    return poolRow<Pool, PoolMode::Average>;
  return mode == PoolMode::Max ? poolRow<Pool, PoolMode::Max> : poolRow<Pool, PoolMode::Min>;
}

} // namespace

Result<PdpStep> plan(Planner &planner, const PdpOperation &operation) {
  const PdpDescriptor &d = operation.descriptor;
  const auto &[source, destination] = operation.surface;
  const bool streamed = source.kind == MemoryKind::Stream;
  NVDLA_CHECK(planner.checkPrecision(d.precision));
  NVDLA_CHECK(checkRange("the pooling mode", static_cast<int>(d.mode), 0, 2));
  NVDLA_CHECK(checkRange("the number of splits", d.splits, 1, streamed ? 1 : 64));
  NVDLA_REQUIRE(d.precision != Precision::Fp16 || d.padMultiples == PdpDescriptor().padMultiples,
                "the firmware pads fp16 only with zero");
  NVDLA_CHECK(planner.checkSize(source, "source"));
  NVDLA_REQUIRE(source.channels == destination.channels, "the source has {} channels and the destination {}",
                source.channels, destination.channels);
  PdpStep step{d};
  step.source = streamed ? planner.streamed(source, d.precision)
                         : NVDLA_TRY(planner.placeFeatures(source, d.precision, Use::Read, "source"));
  step.destination = NVDLA_TRY(planner.placeFeatures(destination, d.precision, Use::Write, "destination"));
  NVDLA_CHECK(checkAxis(columnsOf(step)));
  NVDLA_CHECK(checkAxis(rowsOf(step)));
  NVDLA_CHECK(checkLineBuffer(planner.configuration, d.precision, rowsOf(step),
                              NVDLA_TRY(checkSplit(d, columnsOf(step)))));
  return step;
}

void run(const PdpStep &step, const Machine &machine) {
  const PdpDescriptor &d = step.descriptor;
  const auto pool =
      d.precision == Precision::Fp16 ? rowFunction<FloatPool>(d.mode) : rowFunction<IntegerPool>(d.mode);
  const size_t height = step.destination.height, groups = step.destination.storedChannels() / lanes;
  machine.workers.forEach(groups * height, groups * step.source.pixels() * 32, [&](size_t index) {
    pool(step, machine.memory, index / height * lanes, static_cast<int>(index % height));
  });
}

} // namespace tenon::nvdla
