#include "data/Netpbm.h"

#include "data/ImageFile.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace tenon::data {
namespace {

void skipComment(llvm::StringRef &rest) {
  if (rest.starts_with("#"))
    rest = rest.substr(rest.find_first_of("\r\n"));
}

std::optional<uint32_t> takeNumber(llvm::StringRef &rest) {
  while ((rest = rest.ltrim()).starts_with("#"))
    skipComment(rest);
  uint32_t number = 0;
  return rest.consumeInteger(10, number) ? std::nullopt : std::optional(number);
}

} // namespace

bool isNetpbm(std::string_view contents) {
  return contents.size() > 2 && contents[0] == 'P' && llvm::StringRef("2356").contains(contents[1]) &&
         llvm::isSpace(contents[2]);
}

Expected<Tensor> decodeNetpbm(std::string_view contents) {
  const bool isPlain = contents[1] < '5';
  const int64_t channels = contents[1] == '3' || contents[1] == '6' ? 3 : 1;
  llvm::StringRef rest = contents.substr(2);
  const uint64_t width = takeNumber(rest).value_or(0), height = takeNumber(rest).value_or(0);
  const uint32_t white = takeNumber(rest).value_or(0);
  skipComment(rest);
  if (width == 0 || height == 0 || width * height > maxPixels || white == 0 || rest.empty() ||
      !llvm::isSpace(rest.front()))
    return badInput("its header is damaged");
  if (white > UINT8_MAX)
    return badInput("it has 16 bits for a sample; save it with 8");
  rest = rest.drop_front();
  if (rest.size() < width * height * channels)
    return badInput("it is cut short");
  Tensor pixels(ElementType::UInt8, {static_cast<int64_t>(height), static_cast<int64_t>(width), channels});
  for (auto [index, pixel] : llvm::enumerate(pixels.mutableElements<uint8_t>())) {
    const uint32_t sample = isPlain ? takeNumber(rest).value_or(UINT32_MAX) : rest.bytes_begin()[index];
    if (sample > white)
      return badInput("sample {} is missing, or above the header's {}", index, white);
    pixel = static_cast<uint8_t>((sample * UINT8_MAX + white / 2) / white);
  }
  return pixels;
}

} // namespace tenon::data
