#include "data/ClassList.h"

#include "data/Table.h"
#include "data/Words.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

namespace tenon::data {
namespace {

using llvm::StringRef;
using Names = std::vector<std::string>;

/// A title, its underline and a header.
constexpr int64_t longestHeading = 3;
constexpr StringRef separators = " \t,;:|";

bool looksLikeHeading(StringRef line, llvm::ArrayRef<std::string> entries) {
  const std::vector<std::string> words = wordsOf(line);
  if (labelLikeness(line) > 0 || llvm::is_contained(words, "name") || llvm::is_contained(words, "names") ||
      line.starts_with('#') || line.ends_with(':') ||
      (line.size() > 2 && line.find_first_not_of("-=_*") == StringRef::npos))
    return true;
  const auto isOwnTrait = [&](bool (*has)(StringRef)) { return has(line) && llvm::none_of(entries, has); };
  return isOwnTrait([](StringRef text) { return llvm::any_of(text, llvm::isUpper); }) ||
         isOwnTrait([](StringRef text) { return llvm::any_of(text, llvm::isDigit); }) ||
         isOwnTrait([](StringRef text) { return text.contains(' '); });
}

/// The number and the name in "3,cat", or else in "cat,3".
std::pair<std::optional<int64_t>, StringRef> splitNumber(StringRef line, bool numberFirst) {
  const size_t cut = numberFirst ? line.find_first_of(separators) : line.find_last_of(separators);
  if (cut == StringRef::npos)
    return {};
  const StringRef before = line.take_front(cut), after = line.drop_front(cut + 1);
  return {parseWhole((numberFirst ? before : after).trim('"')),
          (numberFirst ? after : before).trim(separators).trim("\"'")};
}

/// The names in the order of their numbers, if the lines count from 0 or from 1 in any order.
std::optional<Names> byOwnNumbers(llvm::ArrayRef<std::string> lines, bool numberFirst) {
  std::vector<std::pair<int64_t, std::string>> entries;
  for (const std::string &line : lines) {
    const auto [number, name] = splitNumber(line, numberFirst);
    if (!number)
      return std::nullopt;
    entries.emplace_back(*number, name.str());
  }
  llvm::sort(entries);
  const int64_t first = entries.front().first == 1 ? 1 : 0;
  Names names;
  for (const auto &[number, name] : entries) {
    if (number != first + std::ssize(names))
      return std::nullopt;
    names.push_back(name);
  }
  // In "class 0" and "class 1", the number is part of the name.
  return llvm::all_equal(names) ? std::nullopt : std::optional(names);
}

} // namespace

bool startsWithHeading(llvm::ArrayRef<std::string> lines, int64_t count) {
  return count >= 1 && count <= longestHeading && count < std::ssize(lines) &&
         llvm::all_of(
             lines.take_front(count),
             [&](const std::string &line) {
               return !llvm::is_contained(lines.drop_front(count), line) &&
                      looksLikeHeading(line, lines.drop_front(count));
             });
}

Expected<Names> readClassNames(const std::string &path, llvm::ArrayRef<std::string> labels,
                               llvm::ArrayRef<int64_t> classCounts) {
  const Lines text = TENON_TRY(readLines(path, TENON_TRY(openUnpacked(path))));
  Names names;
  for (const Line &line : text.lines)
    if (!line.text.starts_with("# "))
      names.push_back(line.text.trim().trim('"').str());
  if (names.empty())
    return badInput("{}: the file names no class", path);

  llvm::StringSet<> used;
  used.insert_range(labels);
  const auto isUsed = [&](const std::string &name) { return used.contains(name); };
  for (int64_t count = 1; count <= longestHeading && !llvm::is_contained(classCounts, std::ssize(names));
       ++count) {
    const bool isSurplus = classCounts.empty() ? count == 1 && labelLikeness(names.front()) == 2 &&
                                                     llvm::none_of(names.front(), llvm::isDigit)
                                               : llvm::is_contained(classCounts, std::ssize(names) - count);
    if (isSurplus && startsWithHeading(names, count) &&
        llvm::none_of(llvm::ArrayRef(names).take_front(count), isUsed))
      names.erase(names.begin(), names.begin() + count);
  }
  // Folders may be named after whole lines, or after numbers that count the lines from 1.
  if (llvm::any_of(names, isUsed) ||
      (splitNumber(names.front(), true).first == 1 && llvm::all_of(labels, parseWhole) && !labels.empty() &&
       !used.contains("0")))
    return names;
  return byOwnNumbers(names, true).value_or(byOwnNumbers(names, false).value_or(names));
}

} // namespace tenon::data
