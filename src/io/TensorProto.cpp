#include "io/TensorProto.h"

#include "io/PackedElements.h"
#include "io/RawElements.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <array>
#include <cstring>
#include <map>

namespace tenon {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

/// TensorProto's field numbers.
enum Field : std::uint8_t {
  Dims = 1,
  DataType = 2,
  Segment = 3,
  FloatData = 4,
  Int32Data = 5,
  Int64Data = 7,
  Name = 8,
  RawData = 9,
  DoubleData = 10,
  UInt64Data = 11,
  ExternalDataEntry = 13,
  DataLocation = 14,
};

constexpr int64_t externalLocation = 1;

/// All of a message but the elements in its typed fields.
struct Header {
  std::string name;
  Extents shape;
  int64_t typeNumber = 0;
  std::optional<std::string_view> rawData;
  int64_t location = 0;
  std::map<std::string_view, std::string_view> external;
  bool isSegment = false;
};

/// A repeated numeric field, with the wire type of one of its values.
struct NumberField {
  Field number;
  Wire wire;
  const char *name;
};

NumberField typedFieldOf(ElementType type) {
  switch (type) {
  case ElementType::Float32:
    return {FloatData, Wire::fixed32, "float_data"};
  case ElementType::Float64:
    return {DoubleData, Wire::fixed64, "double_data"};
  case ElementType::Int64:
    return {Int64Data, Wire::varint, "int64_data"};
  case ElementType::UInt32:
  case ElementType::UInt64:
    return {UInt64Data, Wire::varint, "uint64_data"};
  default:
    return {Int32Data, Wire::varint, "int32_data"};
  }
}

std::string_view getBytes(pbf_reader &reader) {
  protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

/// Calls `visit` with the bits of each value of a field, which a writer may pack, or not, or both.
template <typename Visitor>
void forEachNumber(std::string_view message, NumberField field, Visitor visit) {
  auto visitAll = [&](auto values) {
    for (uint64_t bits : values)
      visit(bits);
  };
  pbf_reader reader(message.data(), message.size());
  while (reader.next(field.number)) {
    bool packed = reader.has_wire_type(Wire::length_delimited);
    if (!packed && !reader.has_wire_type(field.wire))
      throw protozero::unknown_pbf_wire_type_exception(); // Joins protozero's own faults in readMessage.
    if (field.wire == Wire::fixed32)
      packed ? visitAll(reader.get_packed_fixed32()) : visit(reader.get_fixed32());
    else if (field.wire == Wire::fixed64)
      packed ? visitAll(reader.get_packed_fixed64()) : visit(reader.get_fixed64());
    else
      packed ? visitAll(reader.get_packed_uint64()) : visit(reader.get_uint64());
  }
}

std::pair<std::string_view, std::string_view> readKeyAndValue(pbf_reader reader) {
  std::pair<std::string_view, std::string_view> entry;
  while (reader.next()) {
    if (reader.tag_and_type() == tag_and_type(1, Wire::length_delimited))
      entry.first = getBytes(reader);
    else if (reader.tag_and_type() == tag_and_type(2, Wire::length_delimited))
      entry.second = getBytes(reader);
    else
      reader.skip();
  }
  return entry;
}

void readHeader(std::string_view message, Header &header) {
  pbf_reader reader(message.data(), message.size());
  while (reader.next()) {
    switch (reader.tag_and_type()) {
    case tag_and_type(DataType, Wire::varint):
      header.typeNumber = reader.get_int64();
      break;
    case tag_and_type(Name, Wire::length_delimited):
      header.name = reader.get_string();
      break;
    case tag_and_type(RawData, Wire::length_delimited):
      header.rawData = getBytes(reader);
      break;
    case tag_and_type(DataLocation, Wire::varint):
      header.location = reader.get_int64();
      break;
    case tag_and_type(ExternalDataEntry, Wire::length_delimited): {
      auto [key, value] = readKeyAndValue(reader.get_message());
      header.external[key] = value;
      break;
    }
    default:
      header.isSegment |= reader.tag() == Segment;
      reader.skip();
    }
  }
  forEachNumber(message, {Dims, Wire::varint, "dims"},
                [&](uint64_t extent) { header.shape.push_back(static_cast<int64_t>(extent)); });
}

/// The bytes of a fixed-width field that is stored as one packed run, as writers normally do.
std::optional<std::string_view> soleFixedWidthRun(std::string_view message, NumberField field) {
  pbf_reader reader(message.data(), message.size());
  if (field.wire == Wire::varint || !reader.next(field.number) ||
      !reader.has_wire_type(Wire::length_delimited))
    return std::nullopt;
  std::string_view run = getBytes(reader);
  return reader.next(field.number) ? std::nullopt : std::optional(run);
}

Expected<Tensor> readTypedElements(std::string_view message, ElementType type,
                                   llvm::ArrayRef<int64_t> shape) {
  NumberField field = typedFieldOf(type);
  int64_t stored = 0;
  forEachNumber(message, field, [&](uint64_t) { ++stored; });
  if (stored != elementCount(shape))
    return badInput("{}[{}] has {} elements, but {} holds {}", nameOf(type), formatExtents(shape),
                    elementCount(shape), field.name, stored);

  Tensor tensor(type, shape);
  std::byte *next = tensor.mutableBytes();
  size_t width = byteSizeOf(type);
  std::optional<int64_t> misfit;
  forEachNumber(message, field, [&](uint64_t bits) {
    if (type == ElementType::Bool)
      bits = bits != 0 ? 1 : 0;
    // Writers differ on whether they extend the sign of a narrow bit pattern.
    if (!llvm::isUIntN(width * 8, bits) && !llvm::isIntN(width * 8, static_cast<int64_t>(bits)))
      misfit = static_cast<int64_t>(bits);
    std::memcpy(next, &bits, width);
    next += width;
  });
  if (misfit)
    return badInput("{} holds {}, which does not fit in {}", field.name, *misfit, nameOf(type));
  return tensor;
}

/// Each number of int32_data is one packed byte.
Expected<Tensor> readPackedNumbers(std::string_view message, ElementType type,
                                   llvm::ArrayRef<int64_t> shape) {
  std::string bytes;
  std::optional<int64_t> misfit;
  forEachNumber(message, typedFieldOf(type), [&](uint64_t bits) {
    if (!llvm::isUInt<8>(bits) && !llvm::isInt<8>(static_cast<int64_t>(bits)))
      misfit = static_cast<int64_t>(bits);
    bytes.push_back(static_cast<char>(bits));
  });
  if (misfit)
    return badInput("int32_data holds {}, which is not a byte of packed {}", *misfit, nameOf(type));
  return unpackElements(type, shape, bytes);
}

Expected<Tensor> readRawElements(ElementType type, llvm::ArrayRef<int64_t> shape, std::string_view bytes,
                                 std::shared_ptr<const void> owner) {
  return isPacked(type) ? unpackElements(type, shape, bytes)
                        : tensorOverBytes(type, shape, bytes, std::move(owner));
}

Expected<uint64_t> externalNumber(const Header &header, std::string_view key, uint64_t fallback) {
  auto entry = header.external.find(key);
  uint64_t number = fallback;
  if (entry != header.external.end() && llvm::StringRef(entry->second).getAsInteger(10, number))
    return badInput("the external data's {} is '{}', which is not a number of bytes", key, entry->second);
  return number;
}

Expected<Tensor> readExternalElements(const Header &header, ElementType type, uint64_t byteSize,
                                      ExternalData &externalData) {
  auto entry = header.external.find("location");
  std::string location(entry == header.external.end() ? "" : entry->second);
  uint64_t offset = TENON_TRY(externalNumber(header, "offset", 0));
  uint64_t length = TENON_TRY(externalNumber(header, "length", byteSize));
  std::shared_ptr<const MappedFile> file = TENON_TRY(externalData.open(location));
  std::string_view contents = file->contents();
  if (offset > contents.size() || length > contents.size() - offset)
    return badInput("external data '{}' is cut short: it has {} bytes, and {} are needed at offset {}",
                    location, contents.size(), length, offset);
  return readRawElements(type, header.shape, contents.substr(offset, length), std::move(file));
}

Expected<Tensor> readElements(std::string_view message, const Header &header,
                              std::shared_ptr<const void> owner, ExternalData &externalData) {
  // SequenceProto and OptionalProto keep their tensors under the segment's field number.
  if (header.isSegment)
    return badInput("this is a sequence, an optional or a segment, and only whole tensors are supported");
  ElementType type = TENON_TRY(elementTypeFromOnnx(header.typeNumber));
  uint64_t byteSize = TENON_TRY(storedByteSize(type, header.shape));
  if (isPacked(type))
    byteSize = packedByteSize(type, elementCount(header.shape));
  if (header.location == externalLocation)
    return readExternalElements(header, type, byteSize, externalData);
  if (header.location != 0)
    return badInput("data_location {} is unknown", header.location);
  if (auto bytes = header.rawData ? header.rawData : soleFixedWidthRun(message, typedFieldOf(type)))
    return readRawElements(type, header.shape, *bytes, std::move(owner));
  return isPacked(type) ? readPackedNumbers(message, type, header.shape)
                        : readTypedElements(message, type, header.shape);
}

Expected<Tensor> readMessage(std::string_view message, Header &header, std::shared_ptr<const void> owner,
                             ExternalData &externalData) {
  try {
    readHeader(message, header);
    return readElements(message, header, std::move(owner), externalData);
  } catch (const protozero::end_of_buffer_exception &) {
    return badInput("the ONNX tensor is cut short");
  } catch (const protozero::exception &) {
    return badInput("the ONNX tensor is damaged: it is not a valid TensorProto message");
  }
}

} // namespace

Expected<ElementType> elementTypeFromOnnx(int64_t number) {
  if (std::optional<ElementType> type = elementTypeFromNumber(number))
    return *type;
  if (number == 0)
    return badInput("the element type is undefined");
  constexpr auto unsupported =
      std::to_array<std::pair<int64_t, const char *>>({{8, "string"}, {14, "complex64"}, {15, "complex128"}});
  for (auto [known, name] : unsupported)
    if (known == number)
      return badInput("the element type {} is not supported", name);
  return badInput("the element type number {} is unknown", number);
}

Expected<NamedTensor> decodeTensorProto(std::string_view message, std::shared_ptr<const void> owner,
                                        ExternalData &externalData) {
  Header header;
  Expected<Tensor> tensor = readMessage(message, header, std::move(owner), externalData);
  if (tensor)
    return NamedTensor{std::move(header.name), std::move(*tensor)};
  if (header.name.empty())
    return tensor.takeError();
  return withContext(tensor.takeError(), fmt::format("tensor '{}'", header.name));
}

Expected<NamedTensor> decodeTensorProto(std::string_view message, std::shared_ptr<const void> owner,
                                        const std::string &origin) {
  ExternalData externalData(origin);
  return decodeTensorProto(message, std::move(owner), externalData);
}

std::string encodeTensorProto(std::string_view name, const Tensor &tensor) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (int64_t extent : tensor.shape())
    writer.add_int64(Dims, extent);
  writer.add_int32(DataType, static_cast<int32_t>(tensor.type()));
  if (!name.empty())
    writer.add_string(Name, name.data(), name.size());
  const std::string packed = isPacked(tensor.type()) ? packElements(tensor) : "";
  std::string_view elements = isPacked(tensor.type()) ? std::string_view(packed) : bytesOf(tensor);
  writer.add_bytes(RawData, elements.data(), elements.size());
  return message;
}

} // namespace tenon
