#include "verify/numerical/NumericalSuite.h"

#include "driver/Plugins.h"
#include "verify/CommandText.h"
#include "verify/numerical/Excuses.h"
#include "verify/numerical/Trial.h"

#include <llvm/Support/xxhash.h>

namespace tenon {
namespace {

using namespace numerical;

constexpr int fullRunFactor = 8;
/// How many times the usual number of models may be drawn to find that number which a plug-in takes.
constexpr int drawsForEachTaken = 12;
/// The runner cuts long reasons short, and the command must survive that.
constexpr size_t longestReason = 800;
constexpr double shareOfTimeoutForShrinking = 0.4;

struct Property {
  std::string name;
  Family family;
  Variant variant;
};

std::vector<Property> allProperties() {
  std::vector<Property> properties;
  for (const auto families : {convolutionFamilies, poolingFamilies, productFamilies, recurrentFamilies,
                              attentionFamilies, normalisationFamilies, reductionFamilies, loopFamilies})
    for (const Family &family : families())
      for (const bool dynamic : {false, true})
        for (const bool runTime : {false, true})
          properties.push_back({fmt::format("{}/{}/{}", family.name, dynamic ? "dynamic" : "static",
                                            runTime ? "run-time" : "constant"),
                                family,
                                {dynamic, runTime}});
  return properties;
}

std::string replayCommand(const Property &property, const std::string &choices, const SuiteOptions &options) {
  return commandText({"test", "--suite", "numerical", "--replay", property.name + ":" + choices},
                     options.compile, options.threads, options.limits);
}

Error failure(const Property &property, const Counterexample &found, const SuiteOptions &options) {
  return badInput("{}\nReplay with: {}",
                  llvm::StringRef(found.reason).take_front(longestReason).rtrim().str(),
                  replayCommand(property, found.choices, options));
}

Verdict judge(const Property &property, const std::string &text, const SuiteOptions &options) {
  Choices choices(text);
  const std::vector<draft::Case> runs = buildRuns(property.family, property.variant, choices);
  std::string savedAs;
  if (!options.saveTo.empty()) {
    std::string name = property.name;
    std::ranges::replace(name, '/', '_');
    savedAs =
        fmt::format("{}/{}_{:08x}", options.saveTo, name, static_cast<uint32_t>(llvm::xxh3_64bits(text)));
  }
  return judgeRuns(runs, options, savedAs);
}

/// Judges the models of one case in the order in which they are drawn, and then shrunk.
class Sampler {
public:
  Sampler(const Property &property, const SuiteOptions &options)
      : property(property), options(options),
        count(property.family.sample * (options.full ? fullRunFactor : 1)) {}

  /// A plug-in declines most of some families, which would leave a sample with nothing for it.
  int draws() const { return isPlugin(options.compile) ? count * drawsForEachTaken : count; }
  bool anyPassed() const { return passed > 0; }

  Verdict take(const std::string &text) {
    if (!isShrinking && !isWanted(text))
      return {};
    Verdict verdict = judge(property, text, options);
    passed += verdict.kind == Verdict::Kind::Passed ? 1 : 0;
    judged += verdict.kind == Verdict::Kind::Discarded ? 0 : 1;
    if (verdict.kind != Verdict::Kind::Failed)
      return verdict;
    // Shrinking must not trade a fault for a model that only rounds badly.
    if (foundFault && verdict.isRounding)
      return {};
    Choices choices(text);
    buildRuns(property.family, property.variant, choices);
    // No number format explains a crash or a hang.
    const ExcusedDraws *excuse =
        verdict.lostProcess ? nullptr : excuseFor(options.excused, property.name, choices.made());
    isShrinking |= !excuse;
    foundFault |= !excuse && !verdict.isRounding;
    if (!isShrinking && options.tally)
      options.tally->addExcused(excuse->reason);
    return excuse ? Verdict() : verdict;
  }

private:
  bool isWanted(const std::string &text) {
    if (!isPlugin(options.compile))
      return true;
    // An excused model does not stand for one that the plug-in should get right.
    if (taken >= count && anyPassed())
      return false;
    Choices choices(text);
    const bool isTaken =
        isWhollyTaken(buildRuns(property.family, property.variant, choices).front(), options);
    taken += isTaken ? 1 : 0;
    return isTaken || judged < count;
  }

  const Property &property;
  const SuiteOptions &options;
  const int count;
  int judged = 0, passed = 0, taken = 0;
  bool isShrinking = false, foundFault = false;
};

Error search(const Property &property, const SuiteOptions &options) {
  Sampler sampler(property, options);
  const std::optional<Counterexample> found = TENON_TRY(findCounterexample(
      {.ask = [&](Choices &choices) { buildRuns(property.family, property.variant, choices); },
       .judge = [&](const std::string &text) { return sampler.take(text); },
       .count = sampler.draws(),
       .seed = llvm::xxh3_64bits(fmt::format("{} {}", property.name, options.seed)),
       .secondsToShrink = options.timeout * shareOfTimeoutForShrinking}));
  if (found)
    return failure(property, *found, options);
  return sampler.anyPassed() ? Error::success()
                             : badInput("every model failed as known; list the whole case instead");
}

Expected<SuiteCase> replayCase(const SuiteOptions &options) {
  const auto [name, given] = llvm::StringRef(options.replay).split(':');
  const std::vector<Property> properties = allProperties();
  const auto property = std::ranges::find(properties, name.str(), &Property::name);
  if (property == properties.end())
    return badInput("--replay: the numerical suite has no case '{}'; --list names them", name.str());
  Choices choices(given);
  buildRuns(property->family, property->variant, choices);
  TENON_CHECK(withContext(choices.checkAllTaken(), "--replay"));
  auto run = [property = *property, text = textOf(choices.made()), options]() -> Error {
    const Verdict verdict = judge(property, text, options);
    return verdict.kind == Verdict::Kind::Passed ? Error::success()
                                                 : failure(property, {text, verdict.reason}, options);
  };
  return SuiteCase{.name = property->name, .run = std::move(run)};
}

} // namespace

Expected<std::vector<SuiteCase>> numericalSuite(const SuiteOptions &options) {
  if (!options.replay.empty())
    return std::vector{TENON_TRY(replayCase(options))};
  const std::vector<Property> properties = allProperties();
  for (const ExcusedDraws &excused : options.excused)
    if (llvm::none_of(properties,
                      [&](const Property &property) { return namesCase(excused, property.name); }))
      return badInput("--known-failures: no case of the numerical suite matches '{}'; --list names them",
                      excused.cases);
  std::vector<SuiteCase> cases;
  cases.reserve(properties.size());
  for (const Property &property : properties)
    cases.push_back(
        {.name = property.name, .run = [property, options] { return search(property, options); }});
  return cases;
}

} // namespace tenon
