#include "verify/reduce/CaseFolder.h"

#include "driver/Plugins.h"
#include "support/Files.h"
#include "support/Outputs.h"
#include "support/Versions.h"
#include "verify/CommandText.h"
#include "verify/reduce/Edits.h"

#include <llvm/Support/xxhash.h>

#include <cmath>
#include <filesystem>

namespace tenon::reducer {
namespace {

namespace fs = std::filesystem;

/// Has a line for each file that Tenon wrote, with a hash of its contents.
constexpr std::string_view recordName = ".tenon-reduced";
constexpr uint64_t caseVersion = 1;
constexpr Heading heading{"the reduced case", "tenon-reduced ", caseVersion};

/// The files, relative to the folder, that a new case would replace or be mixed up with.
Names caseFilesIn(const fs::path &folder) {
  Names names;
  std::error_code error;
  for (const char *name : {"model.onnx", "data.json", "replay.txt"})
    if (fs::exists(fs::symlink_status(folder / name, error)))
      names.insert(name);
  for (fs::directory_iterator entry(folder / "test_data_set_0", error), end; !error && entry != end;
       entry.increment(error))
    if (const std::string name = entry->path().filename();
        name.ends_with(".pb") && (name.starts_with("input_") || name.starts_with("output_")))
      names.insert("test_data_set_0/" + name);
  return names;
}

std::string contentsOf(const fs::path &path) {
  const auto file = llvm::expectedToOptional(MappedFile::open(path));
  return file ? std::string((*file)->contents()) : "";
}

std::string recordLine(const fs::path &folder, const std::string &name) {
  return fmt::format("{:016x} {}\n", llvm::xxh3_64bits(contentsOf(folder / name)), name);
}

std::string replayCommand(const FailingCase &failing, const fs::path &folder) {
  const Verification &verification = failing.verification;
  std::vector<std::string> words{"verify", folder / "model.onnx"};
  auto addFiles = [&](const char *option, const char *role, size_t count) {
    for (size_t index = 0; index < count; ++index)
      words.insert(words.end(), {option, folder / fmt::format("test_data_set_0/{}_{}.pb", role, index)});
  };
  addFiles("--input", "input", failing.subject.inputs.size());
  addFiles("--expected", "output", verification.expected.size());
  if (verification.judge == Verification::Judge::OnnxRuntime)
    words.insert(words.end(), {"--against", "onnxruntime"});
  if (hasSymbolicInputs(failing.subject.model.graph))
    words.emplace_back("--dynamic");
  if (verification.alwaysCheckPasses)
    words.emplace_back("--check-passes");
  if (verification.expectsOffload)
    words.emplace_back("--expect-offload");
  if (isPlugin(verification.options) && verification.timeout != Verification().timeout)
    words.insert(words.end(), {"--timeout", fmt::format("{}", verification.timeout)});
  return commandText(words, verification.options, verification.threads, verification.limits);
}

/// ONNX's own limits suit its small cases, but fail a long sum that comes out near zero.
std::string limitsAsJson(llvm::ArrayRef<ModelValue> expected, const GivenLimits &given) {
  double absolute = 0, relative = 0;
  for (const ModelValue &value : expected)
    for (const Tensor &item : value.items) {
      if (!isFloat(item.type()))
        continue;
      const auto limit = compare::Tolerance::endToEnd(static_cast<compare::Type>(item.type()));
      double largest = 0;
      for (int64_t index = 0; index < item.size(); ++index)
        if (const double element = std::abs(item.getDouble(index)); std::isfinite(element))
          largest = std::max(largest, element);
      absolute = std::max(absolute, limit.absolute + limit.ofLargest * largest);
      relative = std::max(relative, limit.relative);
    }
  return fmt::format("{{\"atol\": {}, \"rtol\": {}}}\n", given.absolute.value_or(absolute),
                     given.relative.value_or(relative));
}

} // namespace

Error checkFolderIsFree(const std::string &folder) {
  std::error_code error;
  if (folder.empty() || (fs::exists(folder, error) && !fs::is_directory(folder, error)))
    return badInput("'{}' is not a folder", folder);
  const std::string record = contentsOf(fs::path(folder) / recordName);
  TENON_CHECK(withContext(heading.check(record, "use a newer Tenon, or choose another folder"), folder));
  for (const std::string &name : caseFilesIn(folder))
    if (record.find(recordLine(folder, name)) == std::string::npos)
      return badInput("{}: the reduced case would replace {}; choose another folder", folder, name);
  return checkCanWriteIn(folder);
}

Expected<std::string> saveCase(const FailingCase &failing, llvm::ArrayRef<ModelValue> expected,
                               const std::string &folder) {
  TENON_CHECK(checkFolderIsFree(folder));
  std::error_code error;
  const fs::path root = fs::absolute(folder, error);
  const std::string replay = replayCommand(failing, root);
  // The record needs the files' contents, and must take its place together with them.
  const auto scratch = TENON_TRY(TemporaryFolder::create());
  const fs::path staged = scratch->pathOf("case");
  TENON_CHECK(draft::writeCase(failing.subject, expected, staged));
  TENON_CHECK(writeFile(staged / "data.json", limitsAsJson(expected, failing.verification.limits)));
  TENON_CHECK(writeFile(staged / "replay.txt", replay + "\n"));
  const Names earlier = caseFilesIn(root), names = caseFilesIn(staged);
  TENON_CHECK(writeTogether(root / "test_data_set_0", [&]() -> Error {
    std::string record = heading.line();
    for (const std::string &name : names) {
      TENON_CHECK(writeFile(root / name, TENON_TRY(MappedFile::open(staged / name))->contents()));
      record += recordLine(staged, name);
    }
    return writeFile(root / recordName, record);
  }));
  for (const std::string &name : earlier)
    if (!names.contains(name))
      fs::remove(root / name, error);
  return replay;
}

} // namespace tenon::reducer
