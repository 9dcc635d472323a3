// What Tenon knows about its own loadables that the format has no field for. The note is JSON in a blob that
// no memory refers to, so NVIDIA's runtime ignores it.
#pragma once

#include "nvdla/format/Loadable.h"

namespace tenon::nvdla {

/// The type of a tensor's elements on the caller's side.
enum class ValueType { Float32, Float16, Float64, Int8, Uint8, Int16 };

/// As Tenon spells types elsewhere: "float32", ...
std::string_view nameOf(ValueType type);
size_t bytesOf(ValueType type);

/// An input or output as the caller sees it. Its elements, in row-major order, are those of the device's
/// tensor in N, C, H, W order. It may have fewer channels than the device's tensor; the rest are zero.
struct Port {
  std::string name;
  std::vector<int64_t> shape;
  ValueType type = ValueType::Float32;
  /// value = scale * (stored - zeroPoint). Integers are stored rounded to nearest even, and saturated.
  double scale = 1;
  int32_t zeroPoint = 0;
  bool storedUnsigned = false; ///< The device's 8 bits hold 0 to 255, as pixels do.
  bool channelsLast = false;   ///< The order is N, H, W, C instead.

  size_t elementCount() const;
  size_t byteCount() const { return elementCount() * bytesOf(type); }
};

struct OperationNote {
  std::vector<std::string> nodes; ///< The model's nodes that the operation computes, or helps to.
  double scale = 1;               ///< What a unit of its stored result is worth.
};

struct Note {
  static constexpr int version = 1;
  static constexpr std::string_view blobName = "tenon-note";

  std::string configuration;
  std::vector<Port> inputs, outputs;             ///< By bind id.
  std::vector<std::vector<OperationNote>> tasks; ///< By task, then by operation. May be shorter than either.
};

/// Adds the note's blob, or replaces it.
void attachNote(Loadable &loadable, const Note &note);

/// Nothing for another compiler's loadable. A damaged note, or one of a newer version, is a problem.
Result<std::optional<Note>> readNote(const Loadable &loadable);

} // namespace tenon::nvdla
