#include "fuzz/mutation/Message.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <map>

namespace tenon::parsers {
namespace {

using enum Kind;

constexpr int deepest = 32;

/// What a field of the wire type for bytes holds, by its message and tag.
Kind kindOf(Kind parent, uint32_t tag) {
  static const std::map<Kind, std::map<uint32_t, Kind>> schema{
      {Model, {{7, Graph}, {8, Opset}, {25, Function}}},
      {Function, {{7, Node}, {9, Opset}, {11, Attribute}, {12, Value}}},
      {Graph, {{1, Node}, {5, Tensor}, {11, Value}, {12, Value}, {13, Value}, {15, Sparse}}},
      {Node, {{5, Attribute}}},
      {Attribute,
       {{5, Tensor}, {6, Graph}, {8, Integer}, {10, Tensor}, {11, Graph}, {14, Type}, {22, Sparse}}},
      {Tensor, {{1, Integer}, {5, Integer}, {7, Integer}, {11, Integer}, {13, Entry}}},
      {Sparse, {{1, Tensor}, {2, Tensor}, {3, Integer}}},
      {Value, {{2, Type}}},
      {Type, {{1, TensorType}, {4, Holder}, {9, Holder}}},
      {Holder, {{1, Type}}},
      {TensorType, {{2, Shape}}},
      {Shape, {{1, Dimension}}}};
  const auto message = schema.find(parent);
  return message != schema.end() && message->second.contains(tag) ? message->second.at(tag) : Bytes;
}

void parseInto(Field &message, protozero::pbf_reader reader, int depth) {
  using Wire = protozero::pbf_wire_type;
  while (reader.next()) {
    const uint32_t tag = reader.tag();
    const Kind kind = depth < deepest ? kindOf(message.kind, tag) : Bytes;
    if (reader.has_wire_type(Wire::varint))
      message.fields.push_back({tag, Integer, reader.get_int64()});
    else if (reader.has_wire_type(Wire::fixed32))
      message.fields.push_back({tag, Float, reader.get_fixed32()});
    else if (reader.has_wire_type(Wire::fixed64))
      message.fields.push_back({tag, Double, reader.get_sfixed64()});
    else if (kind == Bytes)
      message.fields.push_back({tag, Bytes, 0, reader.get_bytes()});
    else if (kind != Integer)
      parseInto(message.fields.emplace_back(Field{tag, kind}), reader.get_message(), depth + 1);
    else
      for (const int64_t number : reader.get_packed_int64())
        message.fields.push_back({tag, Integer, number});
  }
}

} // namespace

Field *Field::find(uint32_t wanted) {
  for (Field &field : fields)
    if (field.tag == wanted)
      return &field;
  return nullptr;
}

std::optional<Field> parseMessage(std::string_view bytes, Kind kind) {
  Field message{0, kind};
  try {
    parseInto(message, {bytes.data(), bytes.size()}, 0);
  } catch (const protozero::exception &) {
    return std::nullopt;
  }
  return message;
}

std::string encodeMessage(const Field &message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field &field : message.fields)
    if (field.kind == Integer)
      writer.add_int64(field.tag, field.number);
    else if (field.kind == Float)
      writer.add_fixed32(field.tag, static_cast<uint32_t>(field.number));
    else if (field.kind == Double)
      writer.add_sfixed64(field.tag, field.number);
    else
      writer.add_bytes(field.tag, field.kind == Bytes ? field.bytes : encodeMessage(field));
  return bytes;
}

} // namespace tenon::parsers
