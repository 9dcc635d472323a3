#include "verify/suites/KnownFailures.h"

#include "support/Files.h"
#include "support/Versions.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon {
namespace {

constexpr uint64_t listVersion = 1;
constexpr Heading heading{"the list of known failures", "# tenon-known-failures ", listVersion};

Expected<ExcusedDraws> parseDraws(llvm::StringRef text, llvm::StringRef reason) {
  const auto [cases, conditions] = text.split(':');
  ExcusedDraws draws{cases.str(), {}, reason.str()};
  for (const llvm::StringRef condition : llvm::split(conditions, ',')) {
    const size_t at = condition.find_first_of("=<>");
    const llvm::StringRef value = condition.substr(at).substr(1);
    double number = 0;
    if (at == 0 || value.empty() || (condition[at] != '=' && !llvm::to_float(value, number)))
      return badInput("'{}' is no condition; write NAME=VALUE, NAME<NUMBER or NAME>NUMBER", condition.str());
    draws.conditions.push_back({condition.take_front(at).str(), condition[at], value.str()});
  }
  return draws;
}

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
  if (name.split(':').second.find_first_of("=<>") != llvm::StringRef::npos) {
    known.draws.push_back(TENON_TRY(parseDraws(name, reason.trim())));
    return Error::success();
  }
  for (const TestMode mode : parsed)
    if (!known.cases.emplace(std::pair{name.str(), mode}, reason.trim().str()).second)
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
  TENON_CHECK(withContext(heading.check(text), path));
  KnownFailures known;
  for (int number = 1; !text.empty(); ++number) {
    const llvm::StringRef line = takeLine(text);
    if (!line.trim().empty() && !line.trim().starts_with("#"))
      TENON_CHECK(withContext(addLine(line, known), fmt::format("{}, line {}", path, number)));
  }
  return known;
}

} // namespace tenon
