#include "targets/nvdla/layers/Builder.h"
#include "targets/nvdla/layers/Pieces.h"

#include <map>

namespace tenon::nvdla::compiler {
namespace {

/// With no more pieces than this for an image, a second pass is not worth trying.
constexpr int64_t fewPieces = 8;

MapId addPieces(Builder &builder, MapId input, const Extent &result, std::vector<Piece> pieces) {
  const MapId output = builder.add(Move{std::move(pieces)}, input, result);
  for (Piece &piece : std::get<Move>(builder.network.layers.back().work).pieces) {
    piece.from.map = input;
    piece.to.map = output;
  }
  return output;
}

/// One rectangle cannot interleave both rows and columns, so upsampling first makes the distinct rows, with
/// like ones together, and then puts them in their places.
struct TwoPasses {
  Extent middle;
  std::vector<Piece> first, second;
};

Result<TwoPasses> planTwoPasses(const Extent &from, const Extent &to, const Arrangement &arrangement,
                                const Hardware &hardware) {
  const Arrangement cube{{to.n, to.c, to.h, to.w}, arrangement.indices};
  const Arrangement byRow = cube.transposed(std::array<int64_t, 4>{2, 0, 1, 3});
  const int64_t rowSize = to.size() / to.h;
  auto row = [&](int64_t y) {
    return std::vector(byRow.indices.begin() + y * rowSize, byRow.indices.begin() + (y + 1) * rowSize);
  };
  std::map<std::vector<int32_t>, int64_t> distinct;
  for (int64_t y = 0; y < to.h; ++y)
    distinct.try_emplace(row(y), y);
  Arrangement::Picks kept, places;
  for (auto &[elements, place] : distinct)
    kept.push_back(std::exchange(place, std::ssize(kept)));
  for (int64_t y = 0; y < to.h; ++y)
    places.push_back(distinct.at(row(y)));

  const Extent middle{to.n, to.c, std::ssize(kept), to.w};
  const Arrangement placed =
      Arrangement::identity(std::array{to.n, to.c, middle.h, to.w}).pickedAlong(2, places);
  TwoPasses passes{middle};
  passes.first = NVDLA_TRY(planPieces(from, middle, cube.pickedAlong(2, kept).indices, hardware));
  passes.second = NVDLA_TRY(planPieces(middle, to, placed.indices, hardware));
  return passes;
}

/// Whether some pixel of the result has channels from two images.
bool mixesImages(const Extent &from, const Extent &to, const Arrangement &arrangement) {
  std::vector<int64_t> images(to.n * to.plane(), -1);
  for (int64_t place = 0; place < to.size(); ++place)
    if (const int64_t index = arrangement.indices[place]; index >= 0) {
      const int64_t image = index / from.perImage();
      const int64_t earlier =
          std::exchange(images[place / to.perImage() * to.plane() + place % to.plane()], image);
      if (earlier >= 0 && earlier != image)
        return true;
    }
  return false;
}

/// An operation reads one image, but a packed batch is also one image with the channels of all.
Result<MapId> moveAcrossImages(Builder &builder, MapId input, const Extent &result, Arrangement arrangement) {
  const Extent from = builder.extentOf(input);
  const Extent merged{1, from.n * roundUp(from.c, builder.hardware().lanes()), from.h, from.w};
  for (int32_t &index : arrangement.indices)
    if (index >= 0)
      index += index / from.perImage() * (merged.size() / from.n - from.perImage());
  return addMove(builder, builder.add(Alias{}, input, merged), result, arrangement);
}

/// Parts start at whole atoms, and a move then closes the gaps.
Result<MapId> joinChannels(Builder &builder, const std::vector<MapId> &parts) {
  const int64_t lanes = builder.hardware().lanes();
  Join join;
  Arrangement::Picks channels;
  int64_t next = 0;
  for (size_t place = 0; place < parts.size(); ++place) {
    MapId part = parts[place];
    Extent extent = builder.extentOf(part);
    for (int64_t channel = 0; channel < extent.c; ++channel)
      channels.push_back(next + channel);
    // The move multiplies the gaps by zero, so in fp16 they must not hold NaN.
    if (!builder.hardware().isInt8() && extent.c % lanes != 0 && place + 1 < parts.size()) {
      extent.c = roundUp(extent.c, lanes);
      part =
          NVDLA_TRY(addMove(builder, part, extent,
                            builder.elementsOf(part).pickedAlong(1, Arrangement::evenlySpaced(0, extent.c))));
    }
    join.parts.push_back({part, {0, next, 0, 0}});
    next += roundUp(extent.c, lanes);
  }
  Extent result = builder.extentOf(parts.front());
  result.c = channels.back() + 1;
  const MapId spread = builder.add(std::move(join), noMap, result);
  if (result.c == std::ssize(channels))
    return spread;
  result.c = std::ssize(channels);
  return addMove(builder, spread, result, builder.elementsOf(spread).pickedAlong(1, channels));
}

} // namespace

Result<MapId> addMove(Builder &builder, MapId input, const Extent &result, const Arrangement &arrangement) {
  const Extent from = builder.extentOf(input);
  if (from.n == result.n && from.c == result.c && from.plane() == result.plane() && arrangement.isIdentity())
    return from == result ? input : builder.add(Alias{}, input, result);
  if (from.n > 1 && mixesImages(from, result, arrangement))
    return moveAcrossImages(builder, input, result, arrangement);
  Result<std::vector<Piece>> direct = planPieces(from, result, arrangement.indices, builder.hardware());
  if (result.h > 1 && (!direct.ok() || std::ssize(*direct) > fewPieces * result.n)) {
    Result<TwoPasses> passes = planTwoPasses(from, result, arrangement, builder.hardware());
    if (passes.ok() && (!direct.ok() || 2 * (passes->first.size() + passes->second.size()) <= direct->size()))
      return addPieces(builder, addPieces(builder, input, passes->middle, std::move(passes->first)), result,
                       std::move(passes->second));
  }
  return addPieces(builder, input, result, NVDLA_TRY(std::move(direct)));
}

Result<MapId> addConcatenation(Builder &builder, const std::vector<MapId> &parts, int axis) {
  if (axis == 1)
    return joinChannels(builder, parts);
  const auto along = std::array{&Extent::n, &Extent::c, &Extent::h, &Extent::w}[axis];
  Join join;
  Extent corner{0, 0, 0, 0}, result = builder.extentOf(parts.front());
  for (const MapId part : parts) {
    join.parts.push_back({part, corner});
    corner.*along += builder.extentOf(part).*along;
  }
  result.*along = corner.*along;
  return builder.add(std::move(join), noMap, result);
}

} // namespace tenon::nvdla::compiler
