#include "targets/nvdla/layers/Tiling.h"

namespace tenon::nvdla::compiler {
namespace {

constexpr int64_t maxBytesPerKernel = int64_t{1} << 18;
/// The register that counts the rows to release has 12 bits.
constexpr int64_t maxBandRows = 4096;
constexpr int64_t maxEntriesPerSlice = 4096;
/// What the weight banks need beyond one group of kernels.
constexpr int64_t weightMargin = 128;

int64_t widestEntries(const DenseShape &shape, int64_t columns, const Hardware &hardware) {
  int64_t entries = 0;
  for (const Band &band : bandsOf(shape.columns, shape.from.width, shape.to.width, columns))
    entries = std::max(entries, entriesPerSlice(shape, band, hardware));
  return entries;
}

/// The tallest tiles that leave `weightBanks` free.
std::optional<BufferPlan> planRows(const DenseShape &shape, int64_t columns, int64_t weightBanks,
                                   const Hardware &hardware) {
  const Configuration &buffer = hardware.configuration;
  const int64_t entries = widestEntries(shape, columns, hardware);
  const int64_t room = std::min((buffer.banks - weightBanks) * buffer.entriesPerBank / entries, maxBandRows);
  if (entries > maxEntriesPerSlice || room < std::min(shape.from.height, shape.rows.span()))
    return std::nullopt;
  const int64_t rows = room >= shape.from.height
                           ? shape.to.height
                           : std::min((room - shape.rows.span()) / shape.rows.stride + 1, shape.to.height);
  const int64_t inputRows = std::min(shape.from.height, shape.rows.reach(rows));
  return BufferPlan{rows, columns, divideUp(inputRows * entries, buffer.entriesPerBank), weightBanks, false};
}

} // namespace

std::vector<Band> bandsOf(const Window &window, int64_t inputs, int64_t outputs, int64_t most) {
  std::vector<Band> bands;
  for (int64_t first = 0; first < outputs; first += most) {
    const int64_t count = std::min(most, outputs - first);
    const int64_t start = first * window.stride - window.before, end = start + window.reach(count);
    const int64_t firstInput = std::max<int64_t>(start, 0), endInput = std::min(end, inputs);
    bands.push_back({first, count, firstInput, endInput - firstInput, firstInput - start, end - endInput});
  }
  return bands;
}

std::vector<Block> blocksOf(const Convolution &convolution, int64_t inputChannels, const Hardware &hardware) {
  const int64_t lanes = hardware.lanes(), perGroup = convolution.filters / convolution.groups;
  const int64_t groupChannels = inputChannels / convolution.groups;
  int64_t step = convolution.groups == 1 || perGroup % lanes == 0 ? std::min(perGroup, maxExtent) : lanes;
  if (convolution.filtersPerAtom != 0)
    step = convolution.filtersPerAtom;
  std::vector<Block> blocks;
  for (int64_t first = 0; first < convolution.filters; first += step) {
    const int64_t count = std::min(step, convolution.filters - first);
    const int64_t firstChannel = first / perGroup * groupChannels / lanes * lanes;
    const int64_t endChannel = ((first + count - 1) / perGroup + 1) * groupChannels;
    blocks.push_back({first, count, firstChannel, endChannel - firstChannel});
  }
  return blocks;
}

int64_t entriesPerSlice(const DenseShape &shape, const Band &columns, const Hardware &hardware) {
  const int64_t entryBytes = hardware.configuration.entryBytes, width = columns.inputs;
  if (shape.isImage)
    return divideUp((width + columns.before + columns.after) * imageComponents * hardware.elementBytes(),
                    entryBytes);
  const int64_t atoms = divideUp(shape.from.channels, hardware.lanes());
  const int64_t perEntry = entryBytes / hardware.atomBytes(), spare = atoms % perEntry;
  // Three spare atoms do not share an entry with another pixel's.
  return atoms / perEntry * width + (spare == 3 ? width : divideUp(spare * width, perEntry));
}

std::optional<BufferPlan> planBuffer(const DenseShape &shape, const Hardware &hardware) {
  const Configuration &buffer = hardware.configuration;
  const int64_t kernelBytes = shape.kernelSize() * hardware.elementBytes();
  if (kernelBytes > maxBytesPerKernel || shape.from.channels > maxExtent)
    return std::nullopt;
  const int64_t group = std::min<int64_t>(shape.to.channels, buffer.atomicK(hardware.precision));
  const int64_t groupBanks = divideUp(group * kernelBytes + weightMargin, buffer.bankBytes());
  const int64_t allBanks =
      std::max(groupBanks, divideUp(shape.to.channels * kernelBytes, buffer.bankBytes()));
  for (int64_t columns = shape.to.width;; columns = divideUp(columns, 2)) {
    if (std::optional<BufferPlan> streamed = planRows(shape, columns, groupBanks, hardware)) {
      // Keeping the weights is worth up to twice as many tiles.
      std::optional<BufferPlan> kept = planRows(shape, columns, allBanks, hardware);
      if (kept && 2 * kept->rows >= streamed->rows) {
        kept->keepsWeights = true;
        return kept;
      }
      streamed->weightBanks = std::min(allBanks, buffer.banks - streamed->dataBanks);
      return streamed;
    }
    // A row of pixels can start only where its memory is aligned.
    if (columns == 1 || shape.isImage)
      return std::nullopt;
  }
}

int64_t widestPool(const Window &rows) {
  constexpr int64_t bufferAtoms = 128; // On nv_small too, where NVIDIA's compiler assumes 512.
  return bufferAtoms / static_cast<int64_t>(std::bit_ceil<uint64_t>(divideUp(rows.size, rows.stride)));
}

} // namespace tenon::nvdla::compiler
