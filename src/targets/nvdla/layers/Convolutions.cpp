#include "targets/nvdla/layers/Builder.h"
#include "targets/nvdla/layers/Tiling.h"

namespace tenon::nvdla::compiler {
namespace {

/// Lowers the stride to one that the hardware has, and returns the factor that is left.
int64_t limitStride(Window &window, int64_t outputs) {
  if (outputs == 1)
    window.stride = 1;
  int64_t stride = std::min(window.stride, maxStride);
  while (window.stride % stride != 0)
    --stride;
  return std::exchange(window.stride, stride) / stride;
}

bool padsInHardware(const Window &window, int64_t inputs, int64_t outputs) {
  return window.before < window.size && window.after(inputs, outputs) < window.size;
}

Result<MapId> padInMemory(Builder &builder, MapId input, Convolution &convolution, const Extent &result) {
  Extent padded = builder.extentOf(input);
  Window &rows = convolution.rows, &columns = convolution.columns;
  if (padsInHardware(rows, padded.h, result.h) && padsInHardware(columns, padded.w, result.w))
    return input;
  padded.h = rows.reach(result.h);
  padded.w = columns.reach(result.w);
  NVDLA_REQUIRE(std::max(padded.h, padded.w) <= maxExtent && padded.size() <= INT32_MAX,
                "its padded input is {}x{}, and NVDLA takes {} a side", padded.h, padded.w, maxExtent);
  return addMove(builder, input, padded,
                 builder.elementsOf(input)
                     .pickedAlong(2, Arrangement::evenlySpaced(-std::exchange(rows.before, 0), padded.h))
                     .pickedAlong(3, Arrangement::evenlySpaced(-std::exchange(columns.before, 0), padded.w)));
}

bool fitsBuffer(const Convolution &convolution, const Extent &from, const Extent &to,
                const Hardware &hardware) {
  return std::ranges::all_of(blocksOf(convolution, from.c, hardware), [&](const Block &block) {
    const DenseShape shape{{.channels = block.inputChannels, .height = from.h, .width = from.w},
                           {.channels = block.filters, .height = to.h, .width = to.w},
                           convolution.rows,
                           convolution.columns};
    return planBuffer(shape, hardware).has_value();
  });
}

/// Runs fewer filters at once until they fit, and then closes the gaps that this leaves in the result.
Result<MapId> addFitted(Builder &builder, MapId input, Convolution convolution, const Extent &result) {
  const Hardware &hardware = builder.hardware();
  const Extent from = builder.extentOf(input);
  if (fitsBuffer(convolution, from, result, hardware))
    return builder.add(std::move(convolution), input, result);
  for (int64_t count = hardware.lanes() / 2; count > 0; count /= 2) {
    convolution.filtersPerAtom = count;
    if (!fitsBuffer(convolution, from, result, hardware))
      continue;
    Arrangement::Picks channels(result.c);
    for (int64_t filter = 0; filter < result.c; ++filter)
      channels[filter] = convolution.channelOf(filter, hardware.lanes());
    const MapId spread =
        builder.add(std::move(convolution), input, {result.n, channels.back() + 1, result.h, result.w});
    return addMove(builder, spread, result, builder.elementsOf(spread).pickedAlong(1, channels));
  }
  return problem("one {}x{} filter over {} channels, with the input that it covers, does not fit the {} KiB "
                 "convolution buffer of {}",
                 convolution.rows.span(), convolution.columns.span(), from.c / convolution.groups,
                 hardware.configuration.banks * hardware.configuration.bankBytes() / 1024,
                 hardware.configuration.name);
}

/// An extent for the same atoms that one kernel can cover.
std::optional<Extent> coverableExtent(const Extent &extent, int64_t lanes) {
  if (extent.c <= maxExtent && extent.h <= maxKernel && extent.w <= maxKernel)
    return extent;
  const int64_t atoms = divideUp(extent.c, lanes) * extent.plane();
  for (int64_t h = 1; h <= maxKernel; ++h)
    for (int64_t w = 1; w <= maxKernel; ++w)
      if (atoms % (h * w) == 0 && atoms / (h * w) * lanes <= maxExtent)
        return Extent{extent.n, atoms / (h * w) * lanes, h, w};
  return std::nullopt;
}

/// Whether each row takes the same elements, from the image of its own number.
bool rowsAreImages(const Arrangement &matrix, const Extent &from) {
  const int64_t depth = matrix.shape[1];
  if (matrix.shape[0] != from.n)
    return false;
  for (int64_t place = 0; place < std::ssize(matrix.indices); ++place) {
    const int64_t first = matrix.indices[place % depth];
    if (first >= from.perImage() ||
        matrix.indices[place] != (first < 0 ? -1 : first + place / depth * from.perImage()))
      return false;
  }
  return true;
}

} // namespace

Result<MapId> addStrided(Builder &builder, Window rows, Window columns, const Extent &result,
                         const WindowLayer &layer) {
  const int64_t rowStep = limitStride(rows, result.h), columnStep = limitStride(columns, result.w);
  const Extent dense{result.n, result.c, (result.h - 1) * rowStep + 1, (result.w - 1) * columnStep + 1};
  NVDLA_REQUIRE(std::max(dense.h, dense.w) <= maxExtent && dense.size() <= INT32_MAX,
                "its stride is above {}, and it is too large to compute at every position", maxStride);
  const MapId all = NVDLA_TRY(layer(rows, columns, dense));
  if (dense == result)
    return all;
  return addMove(builder, all, result,
                 builder.elementsOf(all)
                     .pickedAlong(2, Arrangement::evenlySpaced(0, result.h, rowStep))
                     .pickedAlong(3, Arrangement::evenlySpaced(0, result.w, columnStep)));
}

Result<MapId> addConvolution(Builder &builder, MapId input, Convolution convolution, const Extent &result) {
  NVDLA_CHECK(checkConstants(convolution.weights, builder.hardware()));
  for (Window *window : {&convolution.rows, &convolution.columns}) {
    if (window->size == 1)
      window->dilation = 1;
    NVDLA_REQUIRE(window->size <= maxKernel, "its kernel is {}x{}, and CONV takes {} a side",
                  convolution.rows.size, convolution.columns.size, maxKernel);
    NVDLA_REQUIRE(window->dilation <= maxDilation, "its dilation is {}, and CONV takes {}", window->dilation,
                  maxDilation);
  }
  return addStrided(builder, convolution.rows, convolution.columns, result,
                    [&](const Window &rows, const Window &columns, const Extent &dense) -> Result<MapId> {
                      convolution.rows = rows;
                      convolution.columns = columns;
                      const MapId padded = NVDLA_TRY(padInMemory(builder, input, convolution, dense));
                      return addFitted(builder, padded, std::move(convolution), dense);
                    });
}

Result<MapId> addFullyConnected(Builder &builder, MapId input, const Arrangement &matrix, Convolution layer) {
  const Extent from = builder.extentOf(input);
  const int64_t rows = matrix.shape[0], depth = matrix.shape[1], lanes = builder.hardware().lanes();
  if (!rowsAreImages(matrix, from)) {
    const MapId moved = NVDLA_TRY(addMove(builder, input, {rows, depth}, matrix));
    return addFullyConnected(builder, moved, Arrangement::identity(matrix.shape), std::move(layer));
  }
  const std::optional<Extent> covered = coverableExtent(from, lanes);
  NVDLA_REQUIRE(covered, "no kernel of at most {0}x{0}x{1} covers its {2}x{3}x{4} input", maxKernel,
                maxExtent, from.h, from.w, from.c);
  // The weights move instead of the input.
  std::vector<float> weights(layer.filters * covered->perImage());
  std::vector<int64_t> places(depth, -1);
  for (int64_t column = 0; column < depth; ++column)
    if (const int64_t index = matrix.indices[column]; index >= 0) {
      const int64_t channel = index / from.plane(),
                    atom = channel / lanes * from.plane() + index % from.plane();
      places[column] =
          (atom / covered->plane() * lanes + channel % lanes) * covered->plane() + atom % covered->plane();
    }
  for (int64_t filter = 0; filter < layer.filters; ++filter)
    for (int64_t column = 0; column < depth; ++column)
      if (places[column] >= 0)
        weights[filter * covered->perImage() + places[column]] += layer.weights[filter * depth + column];
  layer.weights = std::move(weights);
  layer.rows.size = covered->h;
  layer.columns.size = covered->w;
  const Extent result{rows, layer.filters};
  const MapId cube = *covered == from ? input : builder.add(Alias{}, input, *covered);
  return addConvolution(builder, cube, std::move(layer), result);
}

} // namespace tenon::nvdla::compiler
