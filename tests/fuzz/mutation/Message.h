// A message of onnx.proto as a tree that can be edited. It checks nothing, so any edit can be written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tenon::parsers {

enum class Kind : std::uint8_t {
  // Values.
  Integer,
  Float,
  Double,
  Bytes,
  // Messages.
  Model,
  Opset,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor,
  Sparse,
  Entry,
  Value,
  Type,
  Holder,
  TensorType,
  Shape,
  Dimension
};

struct Field {
  uint32_t tag = 0;
  Kind kind = Kind::Integer;
  /// An integer, or the bits of a float.
  int64_t number = 0;
  std::string bytes;
  /// A packed list of integers becomes one field for each.
  std::vector<Field> fields;

  bool isMessage() const { return kind > Kind::Bytes; }
  /// The first with that tag, or null.
  Field *find(uint32_t wanted);
};

std::optional<Field> parseMessage(std::string_view bytes, Kind kind);
std::string encodeMessage(const Field &message);

} // namespace tenon::parsers
