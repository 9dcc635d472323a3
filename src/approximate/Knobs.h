// The knobs' numbers and names. The numbers are HPVM's.
#pragma once

#include "approximate/Approximation.h"

namespace tenon {

/// Work that a convolution leaves out: of every `period` items, the one at `offset`.
struct Skipping {
  /// Output columns and rows are perforation, and filter elements are sampling.
  enum Kind : std::uint8_t { Columns, Rows, FilterElements };

  Kind kind = Columns;
  int64_t period = 2, offset = 0;

  /// 121 to 138, or 231 to 239.
  int number() const;
  bool skips(int64_t item) const { return item % period == offset; }
  bool operator==(const Skipping &) const = default;
};

/// In the order of their numbers.
std::vector<Skipping> allSkippings();
std::optional<Skipping> skippingNumbered(int number);

/// "fp32", "int8", "perf121" or "fp16+samp233".
std::string nameOf(const Knobs &knobs);
Expected<Knobs> knobsNamed(std::string_view name);

} // namespace tenon
