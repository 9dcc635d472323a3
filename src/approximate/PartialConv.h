// Perforation and filter sampling, each as a few smaller convolutions over parts of the input.
#pragma once

#include "approximate/Knobs.h"
#include "ir/Builder.h"

namespace tenon {

/// Float32 values rounded to a 16-bit type, and still float32. Any other precision leaves them alone.
mlir::Value roundedTo(tn::Builder &builder, mlir::Value value, Precision precision);

/// What a convolution reads along one spatial axis. Whatever lies outside the input is padding.
struct Reach {
  /// The first line's place in the input, and the lines from there to the last.
  Dim start, length;
  int64_t stride = 1, dilation = 1;
};

struct PartialConv {
  /// The whole of `conv`.
  explicit PartialConv(tn::ConvOp conv);

  mlir::Value build(tn::Builder &builder, Precision precision) const;

  mlir::Value input, weights, bias;
  int64_t groups;
  llvm::SmallVector<Reach> reaches;
  /// The input's channels that it reads; empty for all.
  Extents channels;
};

/// Skips lines of the result, and fills each in from its neighbours.
std::optional<std::string> whyNotPerforated(tn::ConvOp conv, const Skipping &skipping);
mlir::Value perforate(tn::Builder &builder, tn::ConvOp conv, const Skipping &skipping, Precision precision);

/// Skips elements of each flattened filter, and multiplies the rest by the factor.
std::optional<std::string> whyNotSampled(tn::ConvOp conv, const Skipping &skipping);
double samplingFactor(const Skipping &skipping);
mlir::Value sampleFilters(tn::Builder &builder, tn::ConvOp conv, const Skipping &skipping,
                          Precision precision);

} // namespace tenon
