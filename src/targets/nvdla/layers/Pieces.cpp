#include "targets/nvdla/layers/Pieces.h"

#include "targets/nvdla/layers/Tiling.h"

#include <map>

namespace tenon::nvdla::compiler {
namespace {

constexpr int64_t maxPiecesPerImage = 4096, maxPieces = 65536;

/// How an atom is made from the source, wherever that lies.
struct Recipe {
  Piece::Kind kind = Piece::Zeros;
  int64_t image = 0, channel = 0, channels = 0, height = 1, width = 1;
  std::vector<int32_t> taps;

  auto operator<=>(const Recipe &other) const = default;
};

struct Origin {
  const Recipe *recipe = nullptr; ///< Null once the atom is covered.
  int64_t pixel = 0;              ///< The corner of what it reads.
};

/// Sets `recipe` for an atom whose lanes hold these elements, and returns the corner.
Result<int64_t> describe(std::span<const int32_t> elements, const Extent &from, int64_t lanes,
                         Recipe &recipe) {
  auto locate = [&](int64_t index) {
    return Extent{index / from.perImage(), index / from.plane() % from.c, index / from.w % from.h,
                  index % from.w};
  };
  Extent low{from.n, from.c, from.h, from.w}, high{-1, -1, -1, -1};
  for (const int32_t index : elements)
    if (index >= 0) {
      const Extent at = locate(index);
      for (const auto axis : {&Extent::n, &Extent::c, &Extent::h, &Extent::w}) {
        low.*axis = std::min(low.*axis, at.*axis);
        high.*axis = std::max(high.*axis, at.*axis);
      }
    }
  if (high.n < 0) {
    recipe = {};
    return 0;
  }
  recipe.image = low.n;
  recipe.channel = low.c / lanes * lanes;
  recipe.channels = high.c + 1 - recipe.channel;
  recipe.height = high.h + 1 - low.h;
  recipe.width = high.w + 1 - low.w;
  NVDLA_REQUIRE(std::max(recipe.height, recipe.width) <= maxKernel,
                "it brings pixels that are more than {} apart into neighbouring channels", maxKernel);
  recipe.kind = recipe.height * recipe.width == 1 ? Piece::Copy : Piece::Pick;
  recipe.taps.clear();
  for (const int32_t index : elements) {
    const Extent at = locate(index);
    const int64_t tap =
        ((at.c - recipe.channel) * recipe.height + at.h - low.h) * recipe.width + at.w - low.w;
    if (index < 0 || tap != std::ssize(recipe.taps))
      recipe.kind = Piece::Pick;
    recipe.taps.push_back(index < 0 ? -1 : static_cast<int32_t>(tap));
  }
  return low.h * from.w + low.w;
}

/// Covers one plane of atoms, greedily.
class Cover {
public:
  Cover(std::vector<Origin> origins, const Extent &from, const Extent &to)
      : origins(std::move(origins)), from(from), to(to) {}

  /// `atom` gives the image and the channels.
  std::vector<Piece> pieces(const View &atom) {
    std::vector<Piece> found;
    for (int64_t pixel = 0; pixel < to.plane() && std::ssize(found) <= maxPiecesPerImage; ++pixel)
      if (origins[pixel].recipe)
        found.push_back(take(atom, pixel));
    return found;
  }

private:
  /// Steps in the result and in the source.
  struct Run {
    int64_t count = 1, step = 1, sourceStep = 1;
  };

  bool follows(int64_t first, int64_t pixel, int64_t sourceDistance) const {
    const Origin &start = origins[first];
    return pixel < to.plane() && origins[pixel].recipe == start.recipe &&
           (start.recipe->kind == Piece::Zeros || origins[pixel].pixel == start.pixel + sourceDistance);
  }

  Run alongRow(int64_t first) const {
    const Recipe &recipe = *origins[first].recipe;
    const int64_t room = to.w - first % to.w;
    if (room == 1)
      return {};
    const int64_t step = recipe.kind == Piece::Zeros ? 1 : origins[first + 1].pixel - origins[first].pixel;
    if (step < 1 || step > maxStride)
      return {};
    const int64_t sourceRoom = recipe.height > 1 ? from.w - origins[first].pixel % from.w : maxExtent;
    int64_t count = 1;
    while (count < room && count * step + recipe.width <= sourceRoom &&
           follows(first, first + count, count * step))
      ++count;
    return {count, 1, count == 1 ? 1 : step};
  }

  Run downRows(int64_t first, const Run &row, int64_t step) const {
    const Recipe &recipe = *origins[first].recipe;
    if (step < row.count || first + step >= to.plane())
      return {};
    const int64_t sourceStep = origins[first + step].pixel - origins[first].pixel;
    const bool canStep = recipe.height > 1
                             ? sourceStep > 0 && sourceStep % from.w == 0 && sourceStep / from.w <= maxStride
                             : sourceStep >= (row.count - 1) * row.sourceStep + recipe.width;
    if (!canStep && recipe.kind != Piece::Zeros)
      return {};
    auto holdsRow = [&](int64_t number) {
      for (int64_t column = 0; column < row.count; ++column)
        if (!follows(first, first + number * step + column, number * sourceStep + column * row.sourceStep))
          return false;
      return true;
    };
    int64_t count = 1;
    while (count < maxExtent && holdsRow(count))
      ++count;
    return {count, step, sourceStep};
  }

  Piece take(const View &atom, int64_t first) {
    const Origin origin = origins[first];
    const Recipe &recipe = *origin.recipe;
    const Run row = alongRow(first);
    Run rows;
    for (int64_t times = 1; times <= maxKernel; ++times)
      for (const int64_t step : {times * to.w, times})
        if (const Run tried = downRows(first, row, step); tried.count > rows.count)
          rows = tried;
    for (int64_t y = 0; y < rows.count; ++y)
      for (int64_t x = 0; x < row.count; ++x)
        origins[first + y * rows.step + x].recipe = nullptr;

    Piece piece{recipe.kind};
    piece.to = {noMap,         atom.image, atom.channel, first,
                atom.channels, rows.count, row.count,    rows.count > 1 ? rows.step : row.count};
    if (recipe.kind == Piece::Zeros)
      return piece;
    piece.columns = {recipe.width, row.sourceStep};
    piece.rows = {recipe.height, recipe.height > 1 && rows.count > 1 ? rows.sourceStep / from.w : 1};
    const int64_t width = piece.columns.reach(row.count);
    const int64_t rowStep = recipe.height > 1 ? from.w : rows.count > 1 ? rows.sourceStep : width;
    piece.from = {noMap,        recipe.image,    recipe.channel,
                  origin.pixel, recipe.channels, piece.rows.reach(rows.count),
                  width,        rowStep};
    if (recipe.kind == Piece::Pick)
      piece.taps = recipe.taps;
    return piece;
  }

  std::vector<Origin> origins;
  Extent from, to;
};

/// Widens `piece` by the atom after it, if one operation can do both.
bool absorb(Piece &piece, const Piece &next) {
  const int64_t have = piece.to.channels, more = next.to.channels;
  if (piece.kind != next.kind || piece.to.someChannels(have, more) != next.to || have + more > maxExtent ||
      piece.rows != next.rows || piece.columns != next.columns)
    return false;
  if (next.from != (piece.kind == Piece::Copy ? piece.from.someChannels(have, more) : piece.from))
    return false;
  piece.to.channels += more;
  piece.from.channels += piece.kind == Piece::Copy ? more : 0;
  piece.taps.insert(piece.taps.end(), next.taps.begin(), next.taps.end());
  return true;
}

Result<std::vector<Piece>> planAtom(const Extent &from, const Extent &to, std::span<const int32_t> indices,
                                    const View &atom, int64_t lanes) {
  std::map<Recipe, bool> recipes;
  std::vector<Origin> origins(to.plane());
  std::vector<int32_t> elements(atom.channels);
  Recipe recipe;
  for (int64_t pixel = 0; pixel < to.plane(); ++pixel) {
    for (int64_t lane = 0; lane < atom.channels; ++lane)
      elements[lane] = indices[atom.image * to.perImage() + (atom.channel + lane) * to.plane() + pixel];
    origins[pixel].pixel = NVDLA_TRY(describe(elements, from, lanes, recipe));
    origins[pixel].recipe = &recipes.try_emplace(recipe).first->first;
  }
  return Cover(std::move(origins), from, to).pieces(atom);
}

} // namespace

Result<std::vector<Piece>> planPieces(const Extent &from, const Extent &to, std::span<const int32_t> indices,
                                      const Hardware &hardware) {
  const int64_t lanes = hardware.lanes(), limit = std::min(to.n * maxPiecesPerImage, maxPieces);
  std::vector<Piece> pieces;
  for (int64_t image = 0; image < to.n; ++image) {
    std::map<int64_t, size_t> lastAtPixel;
    for (int64_t channel = 0; channel < to.c; channel += lanes) {
      const View atom{noMap, image, channel, 0, std::min(lanes, to.c - channel)};
      std::vector<Piece> found = NVDLA_TRY(planAtom(from, to, indices, atom, lanes));
      NVDLA_REQUIRE(std::ssize(found) <= maxPiecesPerImage && std::ssize(pieces) <= limit,
                    "moving its elements would take more than {} operations",
                    std::min(limit, maxPiecesPerImage));
      for (Piece &piece : found) {
        const auto [last, isNew] = lastAtPixel.try_emplace(piece.to.pixel);
        if (!isNew && absorb(pieces[last->second], piece))
          continue;
        last->second = pieces.size();
        pieces.push_back(std::move(piece));
      }
    }
  }
  for (const Piece &piece : pieces)
    NVDLA_REQUIRE(piece.kind != Piece::Pick ||
                      planBuffer({piece.from, piece.to, piece.rows, piece.columns}, hardware),
                  "the convolution that would move its elements does not fit the buffer");
  return pieces;
}

} // namespace tenon::nvdla::compiler
