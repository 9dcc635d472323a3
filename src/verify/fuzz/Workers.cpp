#include "verify/fuzz/Workers.h"

#include "verify/Isolation.h"

#include <llvm/ADT/STLExtras.h>
#include <nlohmann/json.hpp>

#include <atomic>
#include <chrono>
#include <cstring>
#include <fstream>
#include <sys/mman.h>

namespace tenon::fuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, kind, group, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, graph, nodes, operators, types, verdict)

namespace {

using Clock = std::chrono::steady_clock;
using Counter = std::atomic<int64_t>;

/// One that forked processes share.
Expected<std::shared_ptr<Counter>> createCounter(int64_t start) {
  void *memory = mmap(nullptr, sizeof(Counter), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return badInput("cannot share memory between processes: {}", std::strerror(errno));
  return std::shared_ptr<Counter>(new (memory) Counter(start),
                                  [](Counter *counter) { munmap(counter, sizeof(Counter)); });
}

void noteContents(const draft::Graph &graph, Result &result) {
  for (const draft::Node &node : graph.nodes) {
    ++result.nodes;
    result.operators.insert(node.domain.empty() ? node.type : node.domain + "." + node.type);
    for (const auto &[name, attribute] : node.attributes)
      if (const auto *inner = std::get_if<std::shared_ptr<const draft::Graph>>(&attribute))
        noteContents(**inner, result);
  }
  for (const draft::Declaration &value : llvm::concat<const draft::Declaration>(graph.inputs, graph.outputs))
    result.types.emplace(nameOf(*value.type));
}

class Worker {
public:
  Worker(const Settings &settings, Probe probe, const std::string &journalPath)
      : settings(settings), probe(std::move(probe)), journal(journalPath) {}

  /// An error is a problem with the machine, and says nothing about the graph.
  Error take(int64_t graph) {
    Result result{.graph = graph, .verdict = {Verdict::Kind::Finding}};
    TENON_CHECK(note(result));
    restartTimeLimit(settings.timeout);
    Expected<Drawn> drawn = drawGraph(settings.seed, graph, settings.focus, probe);
    if (!drawn) {
      result.verdict = breakdown(drawn.takeError());
      return note(result);
    }
    noteContents(drawn->testCase.model.graph, result);
    TENON_CHECK(note(result));
    if (settings.drawOnly) {
      // Noted first, since a folder that cannot be written is no finding in the graph.
      result.verdict = Verdict();
      TENON_CHECK(note(result));
      return draft::writeCase(drawn->testCase, asModelValues(drawn->outputs),
                              fmt::format("{}/seed-{}-graph-{}", settings.folder, settings.seed, graph));
    }
    Expected<Verdict> verdict = check(*drawn, settings);
    result.verdict = verdict ? *verdict : breakdown(verdict.takeError());
    return note(result);
  }

private:
  /// A graph's last line counts. Until it has a verdict, it is a finding without a group.
  Error note(const Result &result) {
    journal << nlohmann::json(result).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n'
            << std::flush;
    return journal ? Error::success() : badInput("cannot write to the temporary folder");
  }

  const Settings &settings;
  Probe probe;
  std::ofstream journal;
};

/// Fails if the worker died other than in the middle of a graph.
Error readJournal(const std::string &path, const IsolatedOutcome &outcome,
                  std::map<int64_t, Result> &results) {
  std::ifstream journal(path);
  Result *last = nullptr;
  for (std::string line; std::getline(journal, line);)
    if (const auto entry = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
        entry.is_object())
      last = &(results[entry["graph"]] = entry.get<Result>());
  if (last && last->verdict.kind == Verdict::Kind::Finding && last->verdict.group.empty())
    last->verdict = breakdown(outcome.reason);
  else if (!outcome.passed)
    return badInput("a worker failed between graphs: {}", outcome.reason);
  return Error::success();
}

} // namespace

Expected<std::vector<Result>> runWorkers(const Settings &settings, int64_t first, int64_t end,
                                         double seconds) {
  const auto scratch = TENON_TRY(TemporaryFolder::create());
  const std::shared_ptr<Counter> next = TENON_TRY(createCounter(first));
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  auto journalOf = [&](size_t worker) { return scratch->pathOf(fmt::format("{}.jsonl", worker)); };
  auto work = [&](size_t number) -> Error {
    restartTimeLimit(0);
    Worker worker(settings, TENON_TRY(Probe::create()), journalOf(number));
    for (int64_t graph = 0; Clock::now() < deadline && (graph = (*next)++) < end;) {
      TENON_CHECK(worker.take(graph));
      restartTimeLimit(0);
    }
    return Error::success();
  };
  std::vector<IsolatedOutcome> outcomes(settings.jobs);
  TENON_CHECK(
      runIsolated(outcomes.size(), {settings.jobs, settings.timeout}, work,
                  [&](size_t number, IsolatedOutcome outcome) { outcomes[number] = std::move(outcome); }));
  std::map<int64_t, Result> results;
  for (size_t number = 0; number < outcomes.size(); ++number)
    TENON_CHECK(readJournal(journalOf(number), outcomes[number], results));
  std::vector<Result> ordered;
  llvm::append_range(ordered, llvm::make_second_range(results));
  return ordered;
}

} // namespace tenon::fuzz
