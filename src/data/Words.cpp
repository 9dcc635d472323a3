#include "data/Words.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include <charconv>
#include <cmath>

namespace tenon::data {
namespace {

bool isAmong(llvm::StringRef word, std::initializer_list<llvm::StringRef> words) {
  return llvm::is_contained(words, word);
}

} // namespace

std::string extensionOf(llvm::StringRef path) {
  path.consume_back_insensitive(".gz");
  return llvm::sys::path::extension(path).lower();
}

bool isRawExtension(llvm::StringRef extension) { return isAmong(extension, {".bin", ".raw"}); }

bool hasImageExtension(llvm::StringRef path) {
  // Those that cannot be decoded count too, so that they are refused instead of passed over.
  return llvm::any_of(std::array{".jpg", ".jpeg", ".png", ".bmp", ".gif", ".pgm", ".ppm", ".tif", ".tiff",
                                 ".webp", ".heic", ".avif"},
                      [&](const char *extension) { return path.ends_with_insensitive(extension); });
}

std::vector<std::string> wordsOf(llvm::StringRef name) {
  std::vector<std::string> words;
  char previous = ' ';
  for (const char character : name) {
    if (llvm::isAlpha(character)) {
      if (!llvm::isAlpha(previous) || (llvm::isLower(previous) && llvm::isUpper(character)))
        words.emplace_back();
      words.back() += llvm::toLower(character);
    }
    previous = character;
  }
  return words;
}

int labelLikeness(llvm::StringRef name) {
  const auto meansLabel = [](const std::string &word) {
    return isAmong(word, {"label", "labels", "class", "classes", "classid", "target", "targets", "category",
                          "truth", "gt"});
  };
  const auto meansNumber = [](const std::string &word) {
    return isAmong(word, {"id", "ids", "index", "idx", "number", "true", "ground"});
  };
  const std::vector<std::string> words = wordsOf(name);
  if (llvm::any_of(words, meansLabel))
    return llvm::all_of(words, [&](const auto &word) { return meansLabel(word) || meansNumber(word); }) ? 2
                                                                                                        : 1;
  // "y1" is a coordinate.
  return llvm::is_contained(words, "y") && llvm::none_of(name, llvm::isDigit) ? 1 : 0;
}

std::optional<double> parseNumber(llvm::StringRef text) {
  const bool negated = text.consume_front("\u2212");
  text.consume_front("+");
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return negated ? -value : value;
}

std::optional<int64_t> parseWhole(llvm::StringRef text) {
  const std::optional<double> value = parseNumber(text);
  if (!value || *value != std::floor(*value) || std::abs(*value) > 0x1p53)
    return std::nullopt;
  return static_cast<int64_t>(*value);
}

std::string inQuotes(llvm::StringRef text) {
  constexpr size_t most = 80;
  return "'" + text.take_front(most).str() + (text.size() > most ? "...'" : "'");
}

} // namespace tenon::data
