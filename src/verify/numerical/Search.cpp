#include "verify/numerical/Search.h"

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <chrono>

namespace tenon::numerical {
namespace {

using Clock = std::chrono::steady_clock;
using rc::detail::CaseResult;

/// One discard is always allowed, and one more for each this many models.
constexpr int modelsForEachDiscard = 10;

struct Point {
  std::string choices;
  /// Shrinking goes on from the choice that it last changed, since every attempt costs a compilation.
  size_t cursor = 0;
};

class Searcher {
public:
  explicit Searcher(const Search &search) : search(search) {}

  Expected<std::optional<Counterexample>> run() {
    const rc::Gen<Point> points = [&](const rc::Random &random, int /*size*/) {
      return rc::shrinkable::shrinkRecur(draw(random), [&](const Point &point) { return simpler(point); });
    };
    // These are what rc::check calls. It would take its seed from the environment, and print its result.
    rc::detail::TestListenerAdapter silent;
    const rc::detail::TestResult result = rc::detail::checkProperty(
        rc::detail::toProperty([&] { return check((*points).choices); }), {},
        {.seed = search.seed, .maxSuccess = search.count, .maxDiscardRatio = 2}, silent, {});
    if (smallest)
      return smallest;
    if (discards > 1 + search.count / modelsForEachDiscard)
      return badInput("{} of {} models were discarded, the last ({}) because {}", discards, discards + passes,
                      lastDiscard.choices, lastDiscard.reason);
    if (!result.is<rc::detail::SuccessResult>() || passes == 0)
      return internalFault("the property checked {} of {} models", passes, search.count);
    return std::nullopt;
  }

private:
  Point draw(rc::Random random) const {
    Choices choices([&] { return random.next(); });
    search.ask(choices);
    return {textOf(choices.made())};
  }

  std::vector<Choice> choicesOf(const std::string &text) const {
    Choices choices(text);
    search.ask(choices);
    return choices.made();
  }

  /// The points that have one choice nearer to its simplest value.
  rc::Seq<Point> simpler(const Point &point) const {
    const std::vector<Choice> made = choicesOf(point.choices);
    std::vector<Point> candidates;
    for (size_t step = 0; step < made.size(); ++step) {
      const size_t index = (point.cursor + step) % made.size();
      std::vector<Choice> changed = made;
      rc::seq::forEach(rc::shrink::towards(made[index].value, made[index].simplest), [&](int64_t value) {
        changed[index].value = value;
        candidates.push_back({textOf(changed), index});
      });
    }
    // A change can move later ranges and leave later choices unasked.
    auto settle = [this](const Point &candidate) {
      return Point{textOf(choicesOf(candidate.choices)), candidate.cursor};
    };
    auto hasTime = [this](const Point & /*candidate*/) {
      return std::chrono::duration<double>(Clock::now() - firstFailure).count() < search.secondsToShrink;
    };
    return rc::seq::map(rc::seq::takeWhile(rc::seq::fromContainer(std::move(candidates)), hasTime), settle);
  }

  CaseResult check(const std::string &choices) {
    auto known = verdicts.find(choices);
    if (known == verdicts.end())
      known = verdicts.emplace(choices, search.judge(choices)).first;
    const Verdict &verdict = known->second;
    if (verdict.kind == Verdict::Kind::Passed) {
      ++passes;
      return {CaseResult::Type::Success};
    }
    if (verdict.kind == Verdict::Kind::Discarded) {
      ++discards;
      lastDiscard = {choices, verdict.reason};
      return {CaseResult::Type::Discard};
    }
    if (!smallest)
      firstFailure = Clock::now();
    smallest = {choices, verdict.reason};
    return {CaseResult::Type::Failure, verdict.reason};
  }

  const Search &search;
  std::map<std::string, Verdict> verdicts;
  int passes = 0, discards = 0;
  Counterexample lastDiscard;
  /// Shrinking accepts every failure that it meets, so the last is the smallest.
  std::optional<Counterexample> smallest;
  Clock::time_point firstFailure;
};

} // namespace

Expected<std::optional<Counterexample>> findCounterexample(const Search &search) {
  return Searcher(search).run();
}

} // namespace tenon::numerical
