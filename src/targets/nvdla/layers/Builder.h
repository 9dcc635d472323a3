// Appends layers to a network. What the hardware has no direct form for becomes several layers, and what it
// cannot do at all is a problem that gives the reason.
#pragma once

#include "targets/nvdla/layers/Arrangement.h"
#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

struct Builder {
  Network &network;
  /// What new layers are credited to, and how messages name that.
  std::vector<std::string> nodes;
  std::string source;

  const Hardware &hardware() const { return network.hardware; }
  Extent extentOf(MapId map) const { return network.extentOf(map); }
  /// The elements of a map as they are, on four axes.
  Arrangement elementsOf(MapId map) const;

  MapId add(Work work, MapId input, const Extent &result);
};

/// Fails for numbers that are not finite, or too large for fp16.
Status checkConstants(std::span<const float> values, const Hardware &hardware);

Result<MapId> addConstant(Builder &builder, const Extent &extent, std::vector<float> values);
Result<MapId> addStep(Builder &builder, MapId input, Step step);
/// Rounds to int8 over `range`.
Result<MapId> addQuantisation(Builder &builder, MapId input, const Interval &range, double scale);
Result<MapId> addResponseNorm(Builder &builder, MapId input, const ResponseNorm &norm);
/// Over the middle axis of the input seen as [outer, length, inner].
Result<MapId> addSoftmax(Builder &builder, MapId input, int64_t length, int64_t inner);

Result<MapId> addMove(Builder &builder, MapId input, const Extent &result, const Arrangement &arrangement);
/// `axis` is one of the four of a map.
Result<MapId> addConcatenation(Builder &builder, const std::vector<MapId> &parts, int axis);

Result<MapId> addConvolution(Builder &builder, MapId input, Convolution convolution, const Extent &result);
/// Multiplies the [rows, depth] matrix that `matrix` makes of the input by [filters, depth] weights.
Result<MapId> addFullyConnected(Builder &builder, MapId input, const Arrangement &matrix, Convolution layer);

/// Builds a layer of stride at most `maxStride`, and then leaves out the positions that are not wanted.
using WindowLayer = std::function<Result<MapId>(const Window &rows, const Window &columns, const Extent &)>;
Result<MapId> addStrided(Builder &builder, Window rows, Window columns, const Extent &result,
                         const WindowLayer &layer);

/// A maximum or a minimum.
Result<MapId> addExtremePool(Builder &builder, MapId input, Pooling pooling, const Extent &result);
/// Each window's sum over a divisor: the product of one for its row and one for its column.
Result<MapId> addSumPool(Builder &builder, MapId input, Window rows, Window columns,
                         const std::vector<double> &rowDivisors, const std::vector<double> &columnDivisors);

} // namespace tenon::nvdla::compiler
