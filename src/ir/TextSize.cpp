#include "ir/TextSize.h"

#include "support/ModelLimits.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

namespace tenon::tn {
namespace {

bool isInWord(char c) { return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.'; }

class Scanner {
public:
  explicit Scanner(llvm::StringRef text) : text(text), rest(text) {}

  Error run() {
    while (skipSpace(), !rest.empty())
      if (Error error = note(nextToken()))
        return withContext(std::move(error),
                           fmt::format("line {}", text.drop_back(rest.size()).count('\n') + 1));
    return Error::success();
  }

private:
  struct Expansion {
    int64_t depth = 0, bytes = 0;
  };

  void skipSpace() {
    constexpr llvm::StringRef spaces(" \t\n\r\0", 5);
    for (rest = rest.ltrim(spaces); rest.starts_with("//"); rest = rest.ltrim(spaces))
      rest = rest.drop_until([](char c) { return c == '\n' || c == '\r'; });
  }

  llvm::StringRef nextToken() {
    size_t end = 1;
    const char first = rest.front();
    if (first == '"') {
      while (end < rest.size() && rest[end] != '"')
        end += rest[end] == '\\' ? 2 : 1;
      ++end;
    } else if (rest.starts_with("->")) {
      end = 2;
    } else if (const bool isName = llvm::StringRef("#!%^").contains(first); isName || isInWord(first)) {
      while (end < rest.size() && (isInWord(rest[end]) || (isName && rest[end] == '-')))
        ++end;
    }
    const llvm::StringRef token = rest.take_front(end);
    rest = rest.drop_front(token.size());
    return token;
  }

  Error note(llvm::StringRef token) {
    // Their expressions nest without brackets.
    if (token == "affine_map" || token == "affine_set")
      return badInput("the tn dialect has no use for an {}", token.str());
    if (const llvm::StringRef before = std::exchange(previous, token); before.starts_with('%'))
      TENON_CHECK(noteResultNumber(before, token));
    const bool isAlias = token.front() == '#' || token.front() == '!';
    if (closers.empty() && isAlias && (skipSpace(), rest.starts_with("=")))
      defining = &aliases[token];
    else if (closers.empty() &&
             llvm::is_contained({"module", "builtin.module", "func.func"}, token.trim('"')))
      defining = nullptr;
    if (const size_t bracket = llvm::StringRef("([{<").find(token.front()); bracket != llvm::StringRef::npos)
      closers.push_back(")]}>"[bracket]);
    else if (!closers.empty() && token.front() == closers.back())
      closers.pop_back();
    // The data of large constants follows the last alias.
    if (token == "dialect_resources" && closers.size() == 1)
      defining = nullptr;
    return add(isAlias ? aliases.lookup(token) : Expansion(), std::ssize(token));
  }

  /// At `%name#N`, MLIR's parser makes room for N results. Each real one takes some of the text.
  Error noteResultNumber(llvm::StringRef name, llvm::StringRef suffix) {
    uint32_t number = 0;
    if (!suffix.consume_front("#") || suffix.consumeInteger(10, number))
      return Error::success();
    uint32_t &highest = highestResults[name];
    resultCount += number - std::min(number, highest);
    highest = std::max(highest, number);
    return resultCount > text.size()
               ? badInput("{}#{} needs more results than the text can define", name.str(), number)
               : Error::success();
  }

  Error add(Expansion used, int64_t ownBytes) {
    const int64_t depth = std::ssize(closers) + used.depth;
    if (depth > limits::bracketDepth)
      return badInput("brackets and aliases are nested past the limit of {} deep", limits::bracketDepth);
    if (!defining)
      return Error::success();
    defining->depth = std::max(defining->depth, depth);
    defining->bytes += used.bytes + ownBytes;
    if (defining->bytes > limits::inlinedBytes)
      return badInput("an alias expands past the limit of {} MiB", limits::inlinedBytes >> 20);
    return Error::success();
  }

  llvm::StringRef text, rest, previous;
  /// For the brackets that are open, the innermost last.
  std::string closers;
  llvm::StringMap<Expansion> aliases;
  Expansion *defining = nullptr;
  llvm::StringMap<uint32_t> highestResults;
  size_t resultCount = 0;
};

/// A resource is `name: "0x...`, and its first four bytes are an alignment. MLIR's parser passes that to an
/// allocator, which ends the process if it is 0 or cannot be met.
Error checkAlignments(llvm::StringRef text) {
  constexpr llvm::StringRef opening = "\"0x";
  constexpr uint32_t largest = 1 << 16;
  for (size_t at = text.find(opening, text.find("{-#")); at != llvm::StringRef::npos;
       at = text.find(opening, at + 1)) {
    // A comment may stand between the colon and a line that the resource starts.
    const char before = text.take_front(at).rtrim(" \t").back();
    uint32_t digits = 0;
    if (!llvm::StringRef(":\n\r").contains(before) ||
        text.substr(at + opening.size(), 8).getAsInteger(16, digits))
      continue;
    if (const uint32_t alignment = __builtin_bswap32(digits); alignment == 0 || alignment > largest)
      return badInput("line {}: a resource starts with the alignment {}, which must be from 1 to {}",
                      text.take_front(at).count('\n') + 1, alignment, largest);
  }
  return Error::success();
}

} // namespace

Error checkTextSize(std::string_view text) {
  TENON_CHECK(checkAlignments(text));
  return Scanner(text).run();
}

} // namespace tenon::tn
