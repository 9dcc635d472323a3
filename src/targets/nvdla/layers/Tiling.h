// Cuts convolutions down to the convolution buffer, and pools to the pooling unit's line buffer.
#pragma once

#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

/// Some consecutive outputs along an axis, and the input and padding that they read.
struct Band {
  int64_t firstOutput, outputs, firstInput, inputs, before, after;
};

/// Bands of at most `most` outputs.
std::vector<Band> bandsOf(const Window &window, int64_t inputs, int64_t outputs, int64_t most);

/// Filters that share a dense kernel. The hardware has no groups, so weights outside a filter's group are 0.
struct Block {
  int64_t firstFilter, filters, firstInputChannel, inputChannels;
};

std::vector<Block> blocksOf(const Convolution &convolution, int64_t inputChannels, const Hardware &hardware);

/// A dense convolution of one image.
struct DenseShape {
  View from, to;
  Window rows, columns;
  bool isImage = false;

  int64_t kernelSize() const {
    return (isImage ? imageComponents : from.channels) * rows.size * columns.size;
  }
};

struct BufferPlan {
  /// The outputs of one tile.
  int64_t rows, columns;
  int64_t dataBanks, weightBanks;
  /// All the weights fit, so they can stay for the next tile.
  bool keepsWeights;
};

/// The buffer's entries for one row of a tile.
int64_t entriesPerSlice(const DenseShape &shape, const Band &columns, const Hardware &hardware);
/// Nothing if not even one output fits.
std::optional<BufferPlan> planBuffer(const DenseShape &shape, const Hardware &hardware);

/// The widest output that PDP computes in one pass.
int64_t widestPool(const Window &rows);

} // namespace tenon::nvdla::compiler
