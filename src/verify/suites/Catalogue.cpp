#include "verify/suites/Catalogue.h"

#include "verify/KnownFailures.h"
#include "verify/numerical/NumericalSuite.h"
#include "verify/suites/Conformance.h"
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
Error markKnownFailures(const std::string &path, Cases &cases) {
  std::map<std::string, std::string> reasons;
  const KnownFailures known = TENON_TRY(readKnownFailures(path));
  for (const auto &[key, reason] : known) {
    reasons[key.first] = reason;
    reasons[SuiteCase{.name = key.first, .mode = nameOf(key.second)}.label()] = reason;
  }
  for (SuiteCase &suiteCase : cases)
    if (const auto found = reasons.find(suiteCase.label()); found != reasons.end())
      suiteCase.knownFailure = found->second;
  return Error::success();
}

} // namespace

Expected<Cases> findSuiteCases(const SuiteRequest &request) {
  const NamedSuite suite = TENON_TRY(suiteNamed(request.suite));
  Cases cases = TENON_TRY(suite.cases(request));
  if (!request.knownFailures.empty())
    TENON_CHECK(markKnownFailures(request.knownFailures, cases));
  else if (suite.knownFailures)
    TENON_CHECK(markKnownFailures(TENON_TRY(suite.knownFailures()), cases));
  return cases;
}

} // namespace tenon
