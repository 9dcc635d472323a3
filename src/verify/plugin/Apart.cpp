#include "verify/plugin/Apart.h"

#include "io/TensorFile.h"
#include "support/Files.h"
#include "verify/Isolation.h"

#include <llvm/Support/FileSystem.h>

#include <array>

namespace tenon::plugin_check {
namespace {

/// How the adapter and the runtime start the messages that they pass on, after any file's name.
constexpr std::string_view pluginsMark = "the plug-in '";

std::string pathOfFailure(const TemporaryFolder &folder, Blame blame) {
  return folder.pathOf(blame == Blame::Tenon ? "fault" : "refusal");
}

std::string pathOfResult(const TemporaryFolder &folder, size_t number) {
  return folder.pathOf(fmt::format("{}.pb", number));
}

Error handOver(Expected<Tensors> results, const TemporaryFolder &folder) {
  if (!results) {
    const Failure failure = takeFailure(results.takeError());
    return writeFile(pathOfFailure(folder, failure.blame), failure.message);
  }
  for (auto [number, result] : llvm::enumerate(*results))
    TENON_CHECK(writeTensorFile(pathOfResult(folder, number), "", result, TensorFormat::Pb));
  return Error::success();
}

} // namespace

bool Attempt::wasRefusedByPlugin() const {
  return failure && !died && failure->message.find(pluginsMark) != std::string::npos;
}

std::string Attempt::describeFailure() const {
  const std::string &message = failure->message;
  if (!died)
    return "it fails: " + message.substr(wasRefusedByPlugin() ? message.find(pluginsMark) : 0);
  const bool isVerb = llvm::any_of(std::array{"crashed", "timed out", "ended with"},
                                   [&](const char *start) { return message.starts_with(start); });
  return (isVerb ? "it " : "it ended the process: ") + message;
}

Expected<Attempt> attemptApart(double seconds, llvm::function_ref<Expected<Tensors>()> work) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const IsolatedOutcome outcome = TENON_TRY(runIsolated(seconds, [&] { return handOver(work(), *folder); }));
  if (!outcome.passed)
    return Attempt{.failure = Failure{Blame::Tenon, outcome.reason}, .died = true};
  for (const Blame blame : {Blame::Input, Blame::Tenon})
    if (const std::string path = pathOfFailure(*folder, blame); llvm::sys::fs::exists(path))
      return Attempt{.failure = Failure{blame, std::string(TENON_TRY(MappedFile::open(path))->contents())}};
  Attempt attempt;
  for (size_t number = 0; llvm::sys::fs::exists(pathOfResult(*folder, number)); ++number)
    attempt.results.push_back(TENON_TRY(readTensorFile(pathOfResult(*folder, number))).tensor);
  return attempt;
}

} // namespace tenon::plugin_check
