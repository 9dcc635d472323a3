#include "io/Npy.h"

#include "io/RawElements.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tenon {
namespace {

using llvm::StringRef;

constexpr auto typeCodes = std::to_array<std::pair<std::string_view, ElementType>>({
    {"b1", ElementType::Bool},
    {"i1", ElementType::Int8},
    {"i2", ElementType::Int16},
    {"i4", ElementType::Int32},
    {"i8", ElementType::Int64},
    {"u1", ElementType::UInt8},
    {"u2", ElementType::UInt16},
    {"u4", ElementType::UInt32},
    {"u8", ElementType::UInt64},
    {"f2", ElementType::Float16},
    {"f4", ElementType::Float32},
    {"f8", ElementType::Float64},
});

struct Header {
  StringRef descr;
  bool fortranOrder = false;
  Extents shape;
};

/// Reads {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, with the keys in any order.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  Expected<Header> parse() {
    std::optional<StringRef> descr;
    std::optional<bool> fortranOrder;
    std::optional<Extents> shape;
    bool valid = take("{");
    while (valid && !take("}")) {
      if (takeKey("descr")) {
        if (take("["))
          return badInput("the array holds records; save one plain numeric array");
        descr = takeString();
      } else if (takeKey("fortran_order")) {
        fortranOrder = takeBool();
      } else if (takeKey("shape")) {
        shape = takeTuple();
      } else {
        valid = false;
      }
      take(",");
    }
    if (!valid || !descr || !fortranOrder || !shape)
      return badInput("the .npy header is damaged: it must give 'descr', 'fortran_order' and 'shape'");
    return Header{*descr, *fortranOrder, *shape};
  }

private:
  bool take(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  bool takeKey(StringRef key) {
    StringRef start = rest;
    if (takeString() == key && take(":"))
      return true;
    rest = start;
    return false;
  }

  std::optional<StringRef> takeString() {
    for (StringRef quote : {"'", "\""}) {
      if (take(quote)) {
        StringRef text;
        std::tie(text, rest) = rest.split(quote);
        return text;
      }
    }
    return std::nullopt;
  }

  std::optional<bool> takeBool() {
    if (take("True"))
      return true;
    return take("False") ? std::optional(false) : std::nullopt;
  }

  std::optional<Extents> takeTuple() {
    if (!take("("))
      return std::nullopt;
    Extents extents;
    while (!take(")")) {
      if (rest.consumeInteger(10, extents.emplace_back()))
        return std::nullopt;
      take("L"); // Python 2 marks long integers.
      if (!take(",") && !rest.starts_with(")"))
        return std::nullopt;
    }
    return extents;
  }

  StringRef rest;
};

/// Removes all that precedes the elements from `contents`, and returns the dictionary's text.
Expected<StringRef> takeHeaderText(std::string_view &contents) {
  constexpr size_t lengthOffset = npyMagic.size() + 2;
  auto cutShort = [] { return badInput("the .npy file is cut short inside its header"); };
  if (contents.size() < lengthOffset)
    return cutShort();
  int version = static_cast<uint8_t>(contents[npyMagic.size()]);
  if (version < 1 || version > 3)
    return badInput(".npy version {} is not supported; versions 1 to 3 are", version);

  size_t lengthSize = version == 1 ? 2 : 4;
  size_t textOffset = lengthOffset + lengthSize;
  if (contents.size() < textOffset)
    return cutShort();
  uint32_t length = 0;
  std::memcpy(&length, &contents[lengthOffset], lengthSize);
  if (contents.size() - textOffset < length)
    return cutShort();
  StringRef text = contents.substr(textOffset, length);
  contents.remove_prefix(textOffset + length);
  return text;
}

Expected<ElementType> typeFromDescr(StringRef descr) {
  StringRef code = descr.ltrim("<>|=");
  for (auto [known, type] : typeCodes)
    if (code == StringRef(known))
      return type;
  if (code.starts_with("O"))
    return badInput("the array holds pickled Python objects; save one plain numeric array");
  // NumPy records only the size of a type that a package has added.
  if (code == "V1" || code == "V2" || code == "f1")
    return badInput("the NumPy type '{}' is not supported: .npy cannot name bfloat16, an 8-bit float or a "
                    "4-bit or 2-bit type; use the pb format",
                    descr.str());
  return badInput("the NumPy type '{}' is not supported; convert the array with astype() to bool, an integer "
                  "type, float16, float32 or float64",
                  descr.take_front(32).str());
}

Tensor fromFortranOrder(const Tensor &stored) {
  llvm::ArrayRef<int64_t> shape = stored.shape();
  Tensor tensor(stored.type(), shape);
  size_t width = byteSizeOf(stored.type());
  Extents strides = rowMajorStrides(shape);
  Extents position(shape.size(), 0);
  int64_t target = 0;
  for (int64_t source = 0, count = stored.size(); source < count; ++source) {
    std::memcpy(tensor.mutableBytes() + target * width, stored.bytes() + source * width, width);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      target += strides[axis];
      if (++position[axis] < shape[axis])
        break;
      target -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
  return tensor;
}

} // namespace

Expected<Tensor> decodeNpy(std::string_view contents, std::shared_ptr<const void> owner) {
  StringRef text = TENON_TRY(takeHeaderText(contents));
  Header header = TENON_TRY(HeaderParser(text).parse());
  ElementType type = TENON_TRY(typeFromDescr(header.descr));
  Tensor tensor = TENON_TRY(tensorOverBytes(type, header.shape, contents, std::move(owner)));
  if (header.descr.starts_with(">"))
    tensor = withBytesSwapped(tensor);
  return header.fortranOrder ? fromFortranOrder(tensor) : tensor;
}

Expected<std::string> encodeNpyHeader(const Tensor &tensor) {
  const auto *code = std::ranges::find(typeCodes, tensor.type(), [](auto entry) { return entry.second; });
  if (code == typeCodes.end())
    return badInput(".npy cannot hold {}; use the pb format", nameOf(tensor.type()));
  // The limit on axes also keeps the header within the length that version 1 can record.
  TENON_CHECK(storedByteSize(tensor.type(), tensor.shape()).takeError());

  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 byteSizeOf(tensor.type()) == 1 ? '|' : '<', code->first,
                                 fmt::join(tensor.shape(), ", "), tensor.rank() == 1 ? "," : "");
  constexpr size_t textOffset = npyMagic.size() + 4;
  size_t length = llvm::alignTo(textOffset + text.size() + 1, 64) - textOffset;
  text.resize(length - 1, ' ');
  std::string versionAndLength{1, 0, static_cast<char>(length & 0xff), static_cast<char>(length >> 8)};
  return std::string(npyMagic) + versionAndLength + text + "\n";
}

} // namespace tenon
