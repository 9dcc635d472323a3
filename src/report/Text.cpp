#include "report/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tenon::report {
namespace {

bool isHidden(char32_t point) {
  const bool isControl = (point < ' ' && point != '\n') || (point >= 0x7f && point <= 0x9f);
  const bool reorders = (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  const bool isBarredFromXml = point == 0xfffe || point == 0xffff;
  return isControl || reorders || isBarredFromXml;
}

bool startsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

/// The bytes of the first character, or 0 if it is hidden or is not well-formed UTF-8.
size_t visibleLength(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  const size_t length = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (length == 0 || length > bytes.size() || lead >= 0xf8)
    return 0;
  char32_t point = length == 1 ? lead : lead & (0x7f >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if (startsCharacter(byte))
      return 0;
    point = point << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 4> leastOfLength{0, 0x80, 0x800, 0x10000};
  const bool isSurrogate = point >= 0xd800 && point <= 0xdfff;
  return point < leastOfLength[length - 1] || point > 0x10ffff || isSurrogate || isHidden(point) ? 0 : length;
}

} // namespace

std::string visible(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const size_t length = visibleLength(bytes);
    if (length > 0)
      text += bytes.substr(0, length);
    else
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string escapeMarkup(std::string_view bytes) {
  std::string text;
  for (const char byte : visible(bytes))
    if (std::string_view("<>&\"'").find(byte) != std::string_view::npos)
      text += fmt::format("&#{};", static_cast<int>(byte));
    else
      text += byte;
  return text;
}

std::string lastCharacters(std::string_view bytes, size_t limit) {
  std::string text = visible(bytes);
  std::replace(text.begin(), text.end(), '\n', ' ');
  if (static_cast<size_t>(std::count_if(text.begin(), text.end(), startsCharacter)) <= limit)
    return text;
  size_t start = text.size();
  for (size_t kept = 1; kept < limit;)
    kept += startsCharacter(text[--start]) ? 1 : 0;
  return "…" + text.substr(start);
}

} // namespace tenon::report
