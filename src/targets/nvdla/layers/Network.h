// A model as the layers that NVDLA's engines compute, in real numbers. Each layer writes one feature map.
// A layer may still be too large for one hardware operation, but it is known that it can be split.
#pragma once

#include "nvdla/format/Result.h"
#include "targets/nvdla/layers/Hardware.h"

#include <functional>
#include <variant>
#include <vector>

namespace tenon::nvdla::compiler {

struct Extent {
  int64_t n = 1, c = 1, h = 1, w = 1;

  int64_t plane() const { return h * w; }
  int64_t perImage() const { return c * plane(); }
  int64_t size() const { return n * perImage(); }
  bool operator==(const Extent &other) const = default;
};

struct Interval {
  double low = 0, high = 0;

  double peak() const { return std::max(-low, high); }
  Interval with(const Interval &other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
};

using MapId = int32_t;
inline constexpr MapId noMap = -1;

struct Map {
  Extent extent;
  /// What it is, for messages.
  std::string source;
  /// The elements, if they are constants.
  std::vector<float> constant;
  /// Stored as pixels of four components instead of as atoms.
  bool isImage = false;

  std::optional<Interval> range;
  /// The range decides the scale, and saturating there is part of the meaning.
  bool isPinned = false;
  /// The range covers only the values that matter to later layers.
  bool hasPartialRange = false;
  /// real = scale * stored.
  double scale = 1;

  /// The map in whose memory this one lies, if any.
  MapId parent = noMap;
  int64_t channelInParent = 0;
};

/// Part of one image of a map. Its rows need not be the map's: `pixel` and `rowStep` count along the plane.
struct View {
  MapId map = noMap;
  int64_t image = 0, channel = 0, pixel = 0;
  int64_t channels = 1, height = 1, width = 1, rowStep = 1;

  View region(int64_t top, int64_t rows, int64_t left, int64_t columns) const {
    return {map, image, channel, pixel + top * rowStep + left, channels, rows, columns, rowStep};
  }
  View someChannels(int64_t first, int64_t count) const {
    return {map, image, channel + first, pixel, count, height, width, rowStep};
  }
  bool operator==(const View &other) const = default;
};

/// How a kernel slides along one axis. The padding after the input follows from the output's length.
struct Window {
  int64_t size = 1, stride = 1, dilation = 1, before = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
  /// The elements that `outputs` positions cover, padding included.
  int64_t reach(int64_t outputs) const { return (outputs - 1) * stride + span(); }
  int64_t after(int64_t inputs, int64_t outputs) const {
    return std::max<int64_t>(reach(outputs) - before - inputs, 0);
  }
  bool operator==(const Window &other) const = default;
};

using Function = std::function<double(double)>;

/// One piece of SDP's arithmetic.
struct Step {
  /// `Leak` multiplies negative values only. `Curve` is a function that levels off on both sides.
  enum Kind : uint8_t { Add, Multiply, Max, Min, Leak, Curve };

  Kind kind = Add;
  /// One constant, one for each channel, or one for each element.
  std::vector<float> values;
  /// Instead of constants: a map of the result's extent, or one with a single pixel.
  MapId operand = noMap;
  Function curve;
  /// The curve is nearly level beyond this distance from zero.
  double knee = 0;

  bool isConstant() const { return !values.empty(); }
  bool isRelu() const { return kind == Max && values == std::vector<float>{0}; }
  Interval valueRange() const;
};

struct Convolution {
  /// [filters, input channels / groups, rows, columns].
  std::vector<float> weights;
  int64_t filters = 0, groups = 1;
  Window rows, columns;
  /// For each filter, the step of which its weights are multiples, if the model quantised them.
  std::vector<float> gridSteps;
  /// The weights are Tenon's, so the result's range follows from the input's.
  bool isSynthetic = false;
  /// Not 0 if the buffer cannot hold an atom's filters. Each atom of the result then has only this many.
  int64_t filtersPerAtom = 0;

  int64_t filterSize() const { return std::ssize(weights) / filters; }
  int64_t channelOf(int64_t filter, int64_t lanes) const {
    return filtersPerAtom == 0 ? filter : filter / filtersPerAtom * lanes + filter % filtersPerAtom;
  }
};

/// Only the layer's steps.
struct Pointwise {};

struct Pooling {
  PoolMode mode = PoolMode::Max;
  Window rows, columns;
};

/// Any function of an int8 element, by CDP's table.
struct Lookup {
  Function function;
};

/// x * (bias + factor * the sum of squares over `size` channels) ^ -power.
struct ResponseNorm {
  int64_t size = 3;
  double bias = 1, factor = 0, power = 0;
};

/// A rectangle of a move that one kind of hardware operation does.
struct Piece {
  enum Kind : uint8_t { Zeros, Copy, Pick };

  Kind kind = Copy;
  View from, to;
  Window rows, columns;
  /// For `Pick`, a convolution: the place of each filter's only weight, or -1.
  std::vector<int32_t> taps;
};

/// Rearranges elements, exactly.
struct Move {
  std::vector<Piece> pieces;
};

/// Puts maps side by side. It has no `input`.
struct Join {
  struct Part {
    MapId map;
    /// Where in the result it starts. The channel starts an atom.
    Extent corner;
  };
  std::vector<Part> parts;
};

/// The input's memory under another extent.
struct Alias {};

/// Over the channels of maps with one pixel, on the host.
struct Softmax {};

using Work = std::variant<Convolution, Pointwise, Pooling, Lookup, ResponseNorm, Move, Join, Alias, Softmax>;

struct Layer {
  Work work;
  MapId input = noMap, output = noMap;
  /// Applied to the result of a `Convolution` or to the input of a `Pointwise`.
  std::vector<Step> steps;
  std::vector<std::string> nodes;

  template <typename... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(work) || ...);
  }
  /// With repeats.
  std::vector<MapId> reads() const;
};

struct Network {
  Hardware hardware;
  std::vector<Map> maps;
  /// In the order in which they run.
  std::vector<Layer> layers;
  std::vector<MapId> inputs, outputs;

  MapId addMap(const Extent &extent, std::string source);
  Extent extentOf(MapId map) const { return maps[map].extent; }
  View whole(MapId map, int64_t image) const;
  /// For each map. Being an output counts as a use.
  std::vector<int> useCounts() const;
  /// For each map, the place of its layer, or -1.
  std::vector<int> producers() const;
};

} // namespace tenon::nvdla::compiler
