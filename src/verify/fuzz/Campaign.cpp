#include "verify/fuzz/Campaign.h"

#include "support/Outputs.h"
#include "verify/Isolation.h"
#include "verify/fuzz/Saving.h"
#include "verify/pipeline/Verify.h"

#include <chrono>

namespace tenon::fuzz {
namespace {

/// Findings are saved, and progress shown, between rounds.
constexpr double secondsPerRound = 5;
constexpr size_t savedPerGroup = 3;

/// A processor that cannot run the code, or a judge that is not installed, would otherwise be a finding in
/// every graph.
Error checkSetUp(const Settings &settings) {
  TENON_CHECK(withContext(checkCanWriteIn(settings.folder), "--output-dir"));
  if (settings.drawOnly)
    return Error::success();
  const Tensor zero(ElementType::Float32, {});
  const draft::Graph graph{{{"x", zero.type(), std::vector<draft::Extent>()}},
                           {{"y", zero.type(), std::vector<draft::Extent>()}},
                           {},
                           {{"Abs", {"x"}, {"y"}}}};
  const Drawn trivial{{{{{"", 13}}, graph}, asModelValues({zero})}, {zero}, 0, 1};
  const auto wasRefused = TENON_TRY(share(false));
  auto tryTrivial = [&]() -> Error {
    const auto folder = TENON_TRY(TemporaryFolder::create());
    const std::string path = folder->pathOf("model.onnx");
    TENON_CHECK(draft::writeModel(trivial.testCase.model, path));
    // Faults are for the campaign to find.
    if (Error error = verify(verificationOf(trivial, path, settings)).takeError())
      if (const Failure failure = takeFailure(std::move(error)); failure.blame == Blame::Input) {
        *wasRefused = true;
        return badInput("no graph can be checked with these options: {}", failure.message);
      }
    return Error::success();
  };
  const IsolatedOutcome outcome = TENON_TRY(runIsolated(IsolationLimits().seconds, tryTrivial));
  return *wasRefused ? badInput("{}", outcome.reason) : Error::success();
}

Error tally(const Settings &settings, const Result &result, Summary &summary) {
  ++summary.graphs;
  summary.nodes += result.nodes;
  for (const std::string &name : result.operators)
    ++summary.operators[name];
  for (const std::string &name : result.types)
    ++summary.types[name];
  const Finding unsaved{result.graph, result.verdict.message};
  switch (result.verdict.kind) {
  case Verdict::Kind::Passed:
    ++summary.passed;
    break;
  case Verdict::Kind::Rounding:
    summary.rounding.push_back(unsaved);
    break;
  case Verdict::Kind::Unjudged:
    summary.unjudged.push_back(unsaved);
    break;
  case Verdict::Kind::Finding: {
    std::vector<Finding> &group = summary.findings[result.verdict.group];
    group.push_back(group.size() < savedPerGroup ? TENON_TRY(saveFinding(settings, result)) : unsaved);
  }
  }
  return Error::success();
}

} // namespace

int64_t Summary::findingCount() const {
  return graphs - passed - std::ssize(rounding) - std::ssize(unjudged);
}

Expected<Summary> runCampaign(const Settings &settings, llvm::function_ref<void(const Summary &)> progress) {
  TENON_CHECK(checkFocus(settings.focus));
  TENON_CHECK(checkSetUp(settings));
  const auto start = std::chrono::steady_clock::now();
  const int64_t end = settings.count ? settings.first + *settings.count : INT64_MAX;
  Summary summary;
  auto secondsLeft = [&] { return settings.seconds ? *settings.seconds - summary.seconds : secondsPerRound; };
  while (settings.first + summary.graphs < end && secondsLeft() > 0) {
    const std::vector<Result> results = TENON_TRY(
        runWorkers(settings, settings.first + summary.graphs, end, std::min(secondsLeft(), secondsPerRound)));
    for (const Result &result : results)
      TENON_CHECK(tally(settings, result, summary));
    summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    progress(summary);
  }
  return summary;
}

} // namespace tenon::fuzz
