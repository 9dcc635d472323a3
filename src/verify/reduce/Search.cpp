#include "verify/reduce/Search.h"

#include "draft/Encoding.h"
#include "verify/reduce/Edits.h"

#include <llvm/ADT/STLExtras.h>

#include <chrono>

namespace tenon::reducer {
namespace {

using Clock = std::chrono::steady_clock;
using draft::Case;

/// How many steps away from the blamed nodes the first cuts reach.
constexpr int maxRadius = 3;

class Search {
public:
  Search(FailingCase failing, const ReductionLimits &limits)
      : best(std::move(failing)), original(best.symptom), limits(limits) {}

  Expected<std::optional<FailingCase>> run() {
    if (hasSymbolicInputs(graph()))
      TENON_CHECK(attempt(withFixedShapes(best.subject)).takeError());
    // Expected files hold the answers for the given inputs only, so then nothing but outputs can go.
    if (best.verification.judge == Verification::Judge::Expected)
      TENON_CHECK(dropOutputs());
    else
      TENON_CHECK(shrink());
    if (accepted == 0)
      TENON_CHECK(check(best.subject, best.verification).takeError());
    return accepted == 0 ? std::nullopt : std::optional(std::move(best));
  }

private:
  const draft::Graph &graph() const { return best.subject.model.graph; }
  bool isOutOfTime() const { return Clock::now() - start > std::chrono::duration<double>(limits.seconds); }

  Error shrink() {
    TENON_CHECK(cutAroundBlamedNodes());
    for (int before = -1; before != accepted && !isOutOfTime();) {
      before = accepted;
      TENON_CHECK(cutChunks());
      TENON_CHECK(dropOutputs());
      if (isOutOfTime())
        break;
      TENON_CHECK(takeFirstOf(inlinings(best.subject)));
      TENON_CHECK(recordAll());
      TENON_CHECK(takeFirstOf(bypasses(best.subject, values)));
    }
    // A race needs enough work to show every time.
    if (original.cause && original.cause->kind == Cause::Kind::Race)
      return Error::success();
    return shrinkSizes();
  }

  Expected<bool> check(Case candidate, Verification verification) {
    Symptom symptom = TENON_TRY(runTrial(candidate, verification, limits.secondsPerTrial));
    if (!original.recursAs(symptom))
      return false;
    best = {std::move(candidate), std::move(verification), std::move(symptom)};
    ++accepted;
    return true;
  }

  Expected<bool> attempt(Case candidate) { return attempt(std::move(candidate), best.verification); }

  Expected<bool> attempt(Case candidate, Verification verification) {
    const llvm::ArrayRef<std::string> blamed = original.blamedNodes();
    auto holdsBlamed = [&](const draft::Node &node) { return holdsAny(node, blamed); };
    if (llvm::any_of(graph().nodes, holdsBlamed) && llvm::none_of(candidate.model.graph.nodes, holdsBlamed))
      return false;
    if (isOutOfTime() || !tried.insert(fingerprintOf(candidate)).second)
      return false;
    return check(std::move(candidate), std::move(verification));
  }

  /// Leaves out the elements, which are large and follow from the rest.
  static size_t fingerprintOf(Case candidate) {
    std::string shapes;
    for (const auto &[name, tensor] : std::exchange(candidate.model.graph.initializers, {}))
      shapes += name + tensor.describe();
    for (const ModelValue &input : candidate.inputs)
      shapes += input.describe();
    return std::hash<std::string>{}(draft::encode(candidate.model) + shapes);
  }

  Expected<bool> attemptCut(const Selection &selected) {
    for (const Exposure exposure : {Exposure::Ends, Exposure::Shared})
      if (std::optional<Case> cut = cutOut(best.subject, selected, exposure, values))
        if (TENON_TRY(attempt(std::move(*cut))))
          return true;
    return false;
  }

  /// A cut leaves the values as they were; the edits given here do not.
  Error takeFirstOf(std::vector<Case> candidates) {
    for (Case &candidate : candidates)
      if (TENON_TRY(attempt(std::move(candidate)))) {
        hasAllValues = false;
        break;
      }
    return Error::success();
  }

  Error recordAll() {
    if (!hasAllValues && countNodes(graph()) > 1)
      values = TENON_TRY(recordValues(best.subject, valuesInUse(graph()), limits.secondsPerTrial));
    hasAllValues = true;
    return Error::success();
  }

  /// Usually brings a large model down to a few nodes in one trial.
  Error cutAroundBlamedNodes() {
    if (!original.cause)
      return Error::success();
    std::vector<Selection> selections(1);
    for (const draft::Node &node : graph().nodes)
      selections[0].push_back(holdsAny(node, original.cause->nodes));
    while (selections.size() <= maxRadius)
      selections.push_back(widen(graph(), selections.back()));
    const Names needed = boundaryOf(graph(), selections.back());
    values = TENON_TRY(recordValues(best.subject, needed, limits.secondsPerTrial));
    for (const Selection &selected : selections)
      if (TENON_TRY(attemptCut(selected))) {
        hasAllValues = true;
        break;
      }
    return Error::success();
  }

  /// Removes halves, then quarters, and so on down to single nodes, starting from the end.
  Error cutChunks() {
    TENON_CHECK(recordAll());
    for (size_t chunk = graph().nodes.size() / 2; chunk > 0 && !isOutOfTime(); chunk /= 2)
      for (size_t end = graph().nodes.size(); end > 0 && !isOutOfTime();) {
        const size_t first = end - std::min(chunk, end);
        Selection selected(graph().nodes.size(), true);
        std::fill(selected.begin() + first, selected.begin() + end, false);
        TENON_CHECK(attemptCut(selected).takeError());
        end = std::min(first, graph().nodes.size());
      }
    return Error::success();
  }

  Error dropOutputs() {
    for (size_t index = graph().outputs.size(); index-- > 0 && graph().outputs.size() > 1;) {
      Verification verification = best.verification;
      if (index < verification.expected.size())
        verification.expected.erase(verification.expected.begin() + index);
      TENON_CHECK(attempt(withoutOutput(best.subject, index), std::move(verification)).takeError());
    }
    return Error::success();
  }

  Error shrinkSizes() {
    for (int64_t extent : extentsOf(best.subject)) {
      if (!llvm::is_contained(extentsOf(best.subject), extent) ||
          TENON_TRY(attempt(withExtent(best.subject, extent, 1))))
        continue;
      while (extent > 2 && TENON_TRY(attempt(withExtent(best.subject, extent, (extent + 1) / 2))))
        extent = (extent + 1) / 2;
    }
    return Error::success();
  }

  FailingCase best;
  const Symptom original;
  const ReductionLimits &limits;
  const Clock::time_point start = Clock::now();
  int accepted = 0;
  std::set<size_t> tried;
  Values values;
  bool hasAllValues = false;
};

} // namespace

Expected<std::optional<FailingCase>> searchForSmallest(FailingCase failing, const ReductionLimits &limits) {
  return Search(std::move(failing), limits).run();
}

} // namespace tenon::reducer
