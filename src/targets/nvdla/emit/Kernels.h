// Weights in the order in which CONV reads them.
#pragma once

#include "targets/nvdla/layers/Tiling.h"

namespace tenon::nvdla::compiler {

/// [filters, channels, rows, columns], as int8 values or fp16 bits.
using Kernels = std::vector<int16_t>;

/// Each filter is multiplied by its factor and rounded.
Kernels denseKernels(const Convolution &convolution, const Block &block, const std::vector<double> &factors,
                     const Hardware &hardware);
Kernels oneHotKernels(const Piece &piece, const Hardware &hardware);

/// `weights` starts at the first of the shape's filters.
std::vector<uint8_t> packKernels(const int16_t *weights, const DenseShape &shape, const Hardware &hardware);

} // namespace tenon::nvdla::compiler
