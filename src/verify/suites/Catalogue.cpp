#include "verify/suites/Catalogue.h"

#include "driver/Plugins.h"
#include "verify/numerical/NumericalSuite.h"
#include "verify/suites/Conformance.h"
#include "verify/suites/KnownFailures.h"
#include "verify/suites/Models.h"

#include <fmt/ranges.h>

namespace tenon {
namespace {

using Cases = std::vector<SuiteCase>;

Expected<std::vector<TestMode>> modesOf(const SuiteRequest &request, const char *usual) {
  return parseTestModes(request.modes.empty() ? usual : request.modes);
}

Expected<Cases> folders(const SuiteRequest &request) {
  if (request.paths.empty())
    return badInput("give a folder of cases, or a --suite");
  const std::vector<TestMode> modes = TENON_TRY(modesOf(request, "static"));
  return casesInModes(TENON_TRY(findTestCases(request.paths)), modes, request.options);
}

Expected<Cases> conformance(const SuiteRequest &request) {
  return conformanceSuite(request.paths, TENON_TRY(modesOf(request, "all")), request.options);
}

Expected<Cases> numerical(const SuiteRequest &request) {
  if (!request.paths.empty() || !request.modes.empty())
    return badInput("the numerical suite makes its own models, and takes no PATH or --mode; use --filter");
  return numericalSuite(request.options);
}

Expected<Cases> models(const SuiteRequest &request) {
  const bool isAll = request.modes.empty() || request.modes == "all";
  return modelsSuite(request.paths, TENON_TRY(parseTestModes(isAll ? "static,dynamic" : request.modes)),
                     request.options);
}

struct NamedSuite {
  const char *name;
  Expected<Cases> (*cases)(const SuiteRequest &);
  /// Finds the file of known failures that is installed for it, if there is one.
  Expected<std::string> (*knownFailures)() = nullptr;
};

constexpr NamedSuite suites[] = {
    {"numerical", numerical},
    {"conformance", conformance, installedKnownFailures},
    {"models", models},
};

Expected<NamedSuite> suiteNamed(const std::string &name) {
  if (name.empty())
    return NamedSuite{"", folders};
  std::vector<const char *> names;
  for (const NamedSuite &suite : suites) {
    if (name == suite.name)
      return suite;
    names.push_back(suite.name);
  }
  return badInput("there is no suite '{}'; choose from {}", name, fmt::join(names, ", "));
}

/// A case that has no modes is listed under any of them.
void markKnownFailures(const KnownFailures &known, bool mayPass, Cases &cases) {
  std::map<std::string, std::string> reasons;
  for (const auto &[key, reason] : known.cases) {
    reasons[key.first] = reason;
    reasons[SuiteCase{.name = key.first, .mode = nameOf(key.second)}.label()] = reason;
  }
  for (SuiteCase &suiteCase : cases)
    if (const auto found = reasons.find(suiteCase.label()); found != reasons.end()) {
      suiteCase.knownFailure = found->second;
      suiteCase.mayPass = mayPass;
    }
}

} // namespace

Expected<Cases> findSuiteCases(const SuiteRequest &request) {
  const NamedSuite suite = TENON_TRY(suiteNamed(request.suite));
  const bool hasOwnList = !request.knownFailures.empty();
  const KnownFailures own =
      hasOwnList ? TENON_TRY(readKnownFailures(request.knownFailures)) : KnownFailures();
  SuiteRequest excusing = request;
  excusing.options.excused = own.draws;
  Cases cases = TENON_TRY(suite.cases(excusing));
  const GivenLimits &limits = request.options.limits;
  const bool hasOtherLimits = limits.absolute || limits.relative || isPlugin(request.options.compile);
  // What Tenon fails, it fails on any plug-in, whose list need not repeat that.
  if (suite.knownFailures && (!hasOwnList || isPlugin(request.options.compile)))
    markKnownFailures(TENON_TRY(readKnownFailures(TENON_TRY(suite.knownFailures()))), hasOtherLimits, cases);
  markKnownFailures(own, false, cases);
  return cases;
}

} // namespace tenon
