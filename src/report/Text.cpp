#include "report/Text.h"

#include <fmt/format.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>

namespace tenon::report {
namespace {

bool isHidden(llvm::UTF32 point) {
  const bool isControl = (point < ' ' && point != '\n') || (point >= 0x7f && point <= 0x9f);
  const bool reorders = (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return isControl || reorders;
}

bool startsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

} // namespace

std::string visible(std::string_view bytes) {
  std::string text;
  const auto *next = reinterpret_cast<const llvm::UTF8 *>(bytes.data());
  const llvm::UTF8 *const end = next + bytes.size();
  while (next != end) {
    const llvm::UTF8 *after = next;
    llvm::UTF32 point = 0;
    if (llvm::convertUTF8Sequence(&after, end, &point, llvm::strictConversion) == llvm::conversionOK &&
        !isHidden(point)) {
      text.append(next, after);
      next = after;
    } else {
      text += fmt::format("\\x{:02x}", *next++);
    }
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
  std::ranges::replace(text, '\n', ' ');
  if (static_cast<size_t>(std::ranges::count_if(text, startsCharacter)) <= limit)
    return text;
  size_t start = text.size();
  for (size_t kept = 1; kept < limit;)
    kept += startsCharacter(text[--start]) ? 1 : 0;
  return "…" + text.substr(start);
}

} // namespace tenon::report
