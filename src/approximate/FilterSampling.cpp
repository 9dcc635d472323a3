// A filter's element for channel c and tap t is number c * taps + t. Taps that are equal modulo the period so
// keep the same channels. They form a few evenly spaced grids, each of which is one dilated convolution over
// those channels, and the result is the sum of these.

#include "approximate/PartialConv.h"

#include <numeric>

namespace tenon {
namespace {

using namespace tn;
using mlir::Value;

/// A grid of taps, and the channels of a group that it keeps.
struct Piece {
  /// For each axis, evenly spaced and ascending.
  llvm::SmallVector<Extents> taps;
  Extents channels;
};

int64_t spacingOf(llvm::ArrayRef<int64_t> taps) { return taps.size() > 1 ? taps[1] - taps[0] : 1; }

bool isEvenlySpaced(llvm::ArrayRef<int64_t> taps) {
  return std::ranges::adjacent_find(taps, [&](int64_t a, int64_t b) { return b - a != spacingOf(taps); }) ==
         taps.end();
}

/// Joins `other` to `piece` if the two make one grid.
bool absorb(Piece &piece, const Piece &other) {
  for (size_t axis = 0; axis < piece.taps.size() && piece.channels == other.channels; ++axis) {
    llvm::SmallVector<Extents> joined = other.taps;
    joined[axis] = piece.taps[axis];
    if (joined != piece.taps)
      continue;
    joined[axis].append(other.taps[axis]);
    llvm::sort(joined[axis]);
    if (isEvenlySpaced(joined[axis])) {
      piece.taps = joined;
      return true;
    }
  }
  return false;
}

/// Splits the window into grids whose taps are equal modulo the period.
std::vector<Piece> gridsOf(llvm::ArrayRef<int64_t> window, int64_t period) {
  const Extents strides = rowMajorStrides(window);
  std::vector<Piece> grids(1);
  for (const auto [extent, stride] : llvm::zip(window, strides)) {
    const int64_t spacing = period / std::gcd(stride, period);
    std::vector<Piece> longer;
    for (const Piece &grid : grids)
      for (int64_t first = 0; first < std::min(spacing, extent); ++first) {
        Extents &taps = longer.emplace_back(grid).taps.emplace_back();
        for (int64_t tap = first; tap < extent; tap += spacing)
          taps.push_back(tap);
      }
    grids = std::move(longer);
  }
  return grids;
}

/// The places of a piece's taps in the flattened window.
Extents flatTaps(const Piece &piece, llvm::ArrayRef<int64_t> window) {
  Extents places{0};
  for (const auto [taps, extent] : llvm::zip(piece.taps, window)) {
    Extents longer;
    for (const int64_t place : places)
      for (const int64_t tap : taps)
        longer.push_back(place * extent + tap);
    places = longer;
  }
  return places;
}

std::vector<Piece> piecesOf(ConvOp conv, const Skipping &skipping) {
  std::vector<Piece> pieces;
  for (Piece &grid : gridsOf(conv.window(), skipping.period)) {
    const int64_t firstTap = flatTaps(grid, conv.window()).front();
    for (int64_t channel = 0; channel < conv.weightShape()[1]; ++channel)
      if (!skipping.skips(channel * elementCount(conv.window()) + firstTap))
        grid.channels.push_back(channel);
    if (!grid.channels.empty() && llvm::none_of(pieces, [&](Piece &piece) { return absorb(piece, grid); }))
      pieces.push_back(grid);
  }
  return pieces;
}

Tensor weightsOf(const Piece &piece, const Tensor &all, double factor) {
  const llvm::ArrayRef<int64_t> window = all.shape().drop_front(2);
  Extents shape{all.shape()[0], std::ssize(piece.channels)};
  for (const Extents &taps : piece.taps)
    shape.push_back(std::ssize(taps));
  Tensor kept(ElementType::Float32, shape);
  float *next = kept.mutableElements<float>().data();
  const Extents taps = flatTaps(piece, window);
  for (int64_t filter = 0; filter < shape[0]; ++filter)
    for (const int64_t channel : piece.channels) {
      const int64_t start = (filter * all.shape()[1] + channel) * elementCount(window);
      for (const int64_t tap : taps)
        *next++ = static_cast<float>(all.elements<float>()[start + tap] * factor);
    }
  return kept;
}

PartialConv restrictedTo(ConvOp conv, const Piece &piece) {
  PartialConv part(conv);
  for (auto [reach, taps, extent] : llvm::zip(part.reaches, piece.taps, conv.window())) {
    reach.start = reach.start + taps.front() * reach.dilation;
    reach.length = reach.length - (taps.front() + extent - 1 - taps.back()) * reach.dilation;
    reach.dilation *= spacingOf(taps);
  }
  const int64_t perGroup = conv.weightShape()[1];
  if (std::ssize(piece.channels) < perGroup)
    for (int64_t group = 0; group < part.groups; ++group)
      for (const int64_t channel : piece.channels)
        part.channels.push_back(group * perGroup + channel);
  return part;
}

} // namespace

std::optional<std::string> whyNotSampled(ConvOp conv, const Skipping &skipping) {
  if (elementCount(conv.weightShape().drop_front()) < skipping.period)
    return fmt::format("sampling 1 in {0} needs filters of at least {0} elements", skipping.period);
  return std::nullopt;
}

double samplingFactor(const Skipping &skipping) {
  return static_cast<double>(skipping.period) / static_cast<double>(skipping.period - 1);
}

Value sampleFilters(Builder &builder, ConvOp conv, const Skipping &skipping, Precision precision) {
  const Tensor weights = constantValue(conv.getWeights())->aligned();
  Value sum;
  for (const Piece &piece : piecesOf(conv, skipping)) {
    PartialConv part = restrictedTo(conv, piece);
    part.weights = builder.constant(weightsOf(piece, weights, samplingFactor(skipping)));
    if (sum)
      part.bias = {};
    const Value term = part.build(builder, precision);
    sum = sum ? builder.binary(BinaryKind::Add, sum, term) : term;
  }
  return sum;
}

} // namespace tenon
