// The NVDLA target. docs/nvdla.md says how each layer is computed.
//
// Ask `declines` after the passes. It judges the operations of one layer (an LRN, a leaky ReLU, a chain of
// reshapes) together, so a partition must keep neighbours that it takes together, and needs its own copies of
// the constants. Its arguments and results may have any static shape.
//
// A compiled partition's `image.code` is a whole loadable, and its `image.executor` is "nvdla".
#pragma once

#include "approximate/Calibration.h"
#include "targets/Target.h"

#include <tenon/compiler.hpp>

#include <functional>
#include <memory>

namespace tenon::nvdla {

/// The calibrated range of an argument of a partition or of a value in it, if there is one. The target reads
/// the ranges of quantised values from the graph, and works out those inside a layer.
using RangeSource = std::function<std::optional<Range>(mlir::Value)>;

/// Reads `precision` (fp16 or int8), `config` and these `targetOptions`, and refuses any other:
///   weight-scales        filter (the default) or tensor
///   input-layout         feature (the default) or image
///   fold-mean, fold-std  a number, or one for each channel with commas between: the loadable computes
///                        (input - mean) / std before the model
Expected<std::unique_ptr<Target>> createNvdlaTarget(const CompileOptions &options, RangeSource ranges = {});

} // namespace tenon::nvdla
