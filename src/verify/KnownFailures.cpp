#include "verify/KnownFailures.h"

#include "support/Files.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon {
namespace {

Error addLine(llvm::StringRef line, KnownFailures &known) {
  const auto [name, rest] = llvm::getToken(line);
  std::string modes;
  llvm::StringRef reason = rest;
  // A space may follow each comma.
  do {
    const auto [word, after] = llvm::getToken(reason);
    modes += word;
    reason = after;
  } while (modes.ends_with(',') && !reason.empty());
  if (reason.trim().empty())
    return badInput("write a case, its modes and the reason why it fails");
  const std::vector<TestMode> parsed = TENON_TRY(parseTestModes(modes));
  for (const TestMode mode : parsed)
    if (!known.emplace(std::pair{name.str(), mode}, reason.trim().str()).second)
      return badInput("{} is already listed for {} mode", name.str(), nameOf(mode));
  return Error::success();
}

/// A line ends with LF, CR or both.
llvm::StringRef takeLine(llvm::StringRef &text) {
  const llvm::StringRef line = text.take_front(text.find_first_of("\r\n"));
  text = text.drop_front(line.size());
  text.consume_front("\r");
  text.consume_front("\n");
  return line;
}

} // namespace

Expected<KnownFailures> readKnownFailures(const std::string &path) {
  const auto file = TENON_TRY(MappedFile::open(path));
  llvm::StringRef text = file->contents();
  text.consume_front("\xef\xbb\xbf");
  KnownFailures known;
  for (int number = 1; !text.empty(); ++number) {
    const llvm::StringRef line = takeLine(text);
    if (!line.trim().empty() && !line.trim().starts_with("#"))
      TENON_CHECK(withContext(addLine(line, known), fmt::format("{}, line {}", path, number)));
  }
  return known;
}

} // namespace tenon
