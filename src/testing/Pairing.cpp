#include "testing/Pairing.h"

#include "compare/Blocks.h"
#include "testing/Judging.h"
#include "testing/Limits.h"
#include "testing/Words.h"

#include <algorithm>

namespace tenon::testing {
namespace {

std::vector<std::pair<int64_t, std::string>> countsIn(const Sides &sides) {
  std::vector<std::pair<int64_t, std::string>> counts;
  for (const Tensors *tensors : {&sides.inputs, &sides.results})
    for (const auto &[name, tensor] : *tensors) {
      for (size_t axis = 0; axis < tensor.shape().size(); ++axis)
        counts.emplace_back(tensor.shape()[axis], joined("the extent of axis ", axis, " of '", name, "'"));
      counts.emplace_back(tensor.size(), joined("the number of elements of '", name, "'"));
    }
  return counts;
}

double largestIn(const Tensor &tensor) { return core::largestFiniteMagnitude(toCore(tensor)); }

class Pairing {
public:
  Pairing(const Sides &sides, Rounding rounding, const Tolerances &tolerances, int listed)
      : sides(sides), tolerances(tolerances), rounding(rounding), setting{false, listed, countsIn(sides)} {
    for (const auto &[name, input] : sides.inputs)
      longestInput = std::max(longestInput, input.size());
  }

  void judge(const std::string &name, Verdict &verdict) {
    const Tensor &result = sides.results[name];
    const Expected &expected = *sides.expected[name];
    const core::Tolerance limits = limitsOf(name, result.type());
    setting.allowsNan = toleranceOf(tolerances, name, result.type()).allowsNan.value_or(false);
    Check check = judgeTensor(name, result, expected.values, limits, setting);
    if (check.mismatches > 0)
      addCausesAmongOthers(check, result, expected);
    else if (check.passed && check.compared > 0 && isFloat(result.type()))
      requireThatItCouldFail(check, limits, verdict);
    verdict.checks.push_back(std::move(check));
  }

private:
  /// Null unless the kernel updates an input of this name.
  const Tensor *startOf(const std::string &name) const {
    const Tensor *start = sides.inputs.find(name);
    return start && start->shape() == sides.expected[name]->values.shape() ? start : nullptr;
  }

  core::Tolerance limitsOf(const std::string &name, Type type) const {
    const Expected &expected = *sides.expected[name];
    const Tensor *start = isFloat(type) ? startOf(name) : nullptr;
    const std::optional<Expected> update =
        start ? std::optional(asUpdate(expected, *start, rounding, sides.step)) : std::nullopt;
    return limitsFor(type, update ? &*update : &expected, rounding, longestInput,
                     toleranceOf(tolerances, name, type));
  }

  void requireThatItCouldFail(Check &check, const core::Tolerance &limits, Verdict &verdict) const {
    const Tensor &result = sides.results[check.name], &expected = sides.expected[check.name]->values;
    const Tensor *start = sides.isLastStep ? startOf(check.name) : nullptr;
    if (start && !(start->to(expected.type()) == expected) &&
        agrees(start->to(result.type()), expected, limits)) {
      check.passed = false;
      check.provesNothing = true;
      check.summary = "its starting values would pass too, which proves nothing; take more or larger steps";
    } else if (largestIn(expected) > 0 && agrees(Tensor(result.type(), result.shape()), expected, limits)) {
      verdict.warnings.push_back(joined("zeros would pass for '", check.name,
                                        "' too, since the reference is within the tolerance of zero"));
    }
  }

  void addCausesAmongOthers(Check &check, const Tensor &result, const Expected &own) const {
    const double largest = std::max(largestIn(result), largestIn(own.values));
    double largestOther = 0;
    for (const auto &[other, expected] : sides.expected) {
      if (other == check.name)
        continue;
      largestOther = std::max(largestOther, largestIn(expected->values));
      if (result.size() > 1 && largestIn(result) > 0 &&
          agrees(result, expected->values, limitsOf(other, result.type())))
        check.causes.insert(check.causes.begin(),
                            joined("mixed up: these are the right values for '", other, "'"));
    }
    // Without magnitudes, the rounding errors of terms that cancel look like a wrong result.
    if (own.magnitudes.empty() && own.allowances.empty() && largestIn(result) > 0 &&
        largest < 100 * roundoffOf(result.type()) * largestOther)
      check.causes.push_back(
          joined("noise: both sides are below ", largest, ", and other results reach ", largestOther,
                 "; if this one is zero in exact arithmetic, give it an absolute tolerance"));
  }

  const Sides &sides;
  const Tolerances &tolerances;
  Rounding rounding;
  Setting setting;
  int64_t longestInput = 1;
};

} // namespace

void judgePairs(Verdict &verdict, const Sides &sides, Rounding rounding, const Tolerances &tolerances,
                int listed) {
  Pairing pairing(sides, rounding, tolerances, listed);
  for (const auto &[name, result] : sides.results) {
    try {
      if (sides.expected.find(name))
        pairing.judge(name, verdict);
      else
        verdict.checks.push_back(
            failure(name, "only the test registers it; the reference has ", quoted(sides.expected.names())));
    } catch (const Error &error) {
      verdict.checks.push_back(failure(name, error.what()));
    }
  }
  for (const auto &[name, expected] : sides.expected)
    if (!sides.results.find(name))
      verdict.checks.push_back(
          failure(name, "only the reference registers it; the test has ", quoted(sides.results.names())));
  for (const auto &[name, tolerance] : tolerances.byName)
    if (!sides.results.find(name) && !sides.expected.find(name))
      verdict.checks.push_back(failure(name, "it has a tolerance, but there is no such result"));

  const auto isEvidence = [](const Check &check) { return check.compared > 0 || !check.passed; };
  if (sides.results.size() == 0)
    verdict.checks.push_back(failure("", "the test registers no result"));
  else if (std::none_of(verdict.checks.begin(), verdict.checks.end(), isEvidence))
    verdict.checks.push_back(failure("", "nothing was compared: no result has an element"));
}

} // namespace tenon::testing
