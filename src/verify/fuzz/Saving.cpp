#include "verify/fuzz/Saving.h"

#include "verify/Isolation.h"
#include "verify/reduce/Reduction.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

namespace tenon::fuzz {
namespace {

constexpr size_t longestFolderName = 60;
constexpr double secondsToReduce = 60;

std::string folderNameOf(const std::string &group) {
  std::string name;
  for (const char letter : group)
    if (llvm::isAlnum(letter))
      name += llvm::toLower(letter);
    else if (!name.ends_with('-'))
      name += '-';
  return llvm::StringRef(name).take_front(longestFolderName).trim('-').str();
}

/// What an earlier run saved is left as it is.
Expected<std::string> createFolder(const Settings &settings, const Result &result) {
  const std::string stem = fmt::format("{}/{}/seed-{}-graph-{}", settings.folder,
                                       folderNameOf(result.verdict.group), settings.seed, result.graph);
  std::string folder = stem;
  for (int copy = 2; llvm::sys::fs::exists(folder); ++copy)
    folder = fmt::format("{}.{}", stem, copy);
  if (const std::error_code error = llvm::sys::fs::create_directories(folder))
    return badInput("{}: cannot make the folder: {}", folder, error.message());
  return folder;
}

/// Leaves the reduced case's number of nodes and its command in `notePath`.
Error saveAndReduce(const Settings &settings, const Result &result, const std::string &folder,
                    const std::string &notePath) {
  const std::string original = folder + "/original";
  // If drawing is what fails, the node that was being added is all there is to save.
  Probe probe = TENON_TRY(Probe::create(result.nodes == 0 ? original : ""));
  const Drawn drawn = TENON_TRY(drawGraph(settings.seed, result.graph, settings.focus, probe));
  TENON_CHECK(draft::writeCase(drawn.testCase, asModelValues(drawn.outputs), original));
  const Reduction reduction =
      TENON_TRY(reduce(verificationOf(drawn, original + "/model.onnx", settings), folder + "/reduced",
                       {.secondsPerTrial = settings.timeout, .seconds = secondsToReduce}));
  return writeFile(notePath, fmt::format("{} {}", reduction.nodesAfter, reduction.replay));
}

} // namespace

Expected<Finding> saveFinding(const Settings &settings, const Result &result) {
  Finding finding{result.graph, result.verdict.message, TENON_TRY(createFolder(settings, result)),
                  std::max<int64_t>(result.nodes, 1)};
  const auto scratch = TENON_TRY(TemporaryFolder::create());
  const std::string notePath = scratch->pathOf("note");
  // The reducer limits each of its own trials, but drawing can hang as well.
  const double seconds = result.nodes == 0 ? settings.timeout : secondsToReduce + (10 * settings.timeout);
  const IsolatedOutcome outcome = TENON_TRY(
      runIsolated(seconds, [&] { return saveAndReduce(settings, result, finding.folder, notePath); }));
  if (outcome.passed) {
    const auto note = TENON_TRY(MappedFile::open(notePath));
    const auto [nodes, replay] = llvm::StringRef(note->contents()).split(' ');
    std::ignore = llvm::to_integer(nodes, finding.nodes);
    finding.replay = replay;
  } else if (result.nodes > 0) {
    finding.message += "\nNot reduced: " + outcome.reason;
  }
  TENON_CHECK(
      writeFile(finding.folder + "/finding.txt", fmt::format("{}\n{}\n", finding.message, finding.replay)));
  return finding;
}

} // namespace tenon::fuzz
