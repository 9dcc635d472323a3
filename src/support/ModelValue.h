// One input or output of a model as its user sees it: a tensor, a sequence of them, or either or nothing.
#pragma once

#include "support/Tensor.h"

#include <vector>

namespace tenon {

/// The numbers are those of `tenon_value_kind`.
enum class ValueKind : std::uint8_t { Tensor, Sequence, Optional, OptionalSequence };

inline bool isSequence(ValueKind kind) {
  return kind == ValueKind::Sequence || kind == ValueKind::OptionalSequence;
}
inline bool isOptional(ValueKind kind) {
  return kind == ValueKind::Optional || kind == ValueKind::OptionalSequence;
}
inline ValueKind valueKind(bool optional, bool sequence) {
  return static_cast<ValueKind>((optional ? 2 : 0) + (sequence ? 1 : 0));
}
inline const char *nameOf(ValueKind kind) {
  constexpr const char *names[] = {"tensor", "sequence", "optional", "optional sequence"};
  return names[static_cast<size_t>(kind)];
}

struct ModelValue {
  ValueKind kind = ValueKind::Tensor;
  /// The one tensor, or a sequence's items; none if it is not present.
  std::vector<Tensor> items;
  bool present = true;

  /// "float32[2x3]", "sequence of 4" or "nothing".
  std::string describe() const {
    if (!present)
      return "nothing";
    return isSequence(kind) ? "sequence of " + std::to_string(items.size()) : items.front().describe();
  }
};

} // namespace tenon
