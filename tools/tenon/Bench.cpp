#include "Output.h"
#include "Session.h"
#include "targets/cpu/Machine.h"

#include <nlohmann/json.hpp>

#include <fstream>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using Clock = std::chrono::steady_clock;

constexpr size_t minRuns = 3;
/// The share of the measuring time that is first spent filling caches and mapping weights.
constexpr double warmUpShare = 0.1;

double milliseconds(std::chrono::duration<double> duration) { return duration.count() * 1e3; }

/// Of sorted values.
double quantile(const std::vector<double> &values, double fraction) {
  return values[std::min(values.size() - 1,
                         static_cast<size_t>(fraction * static_cast<double>(values.size())))];
}

/// The sorted times of as many runs as fit in `seconds`.
Expected<std::vector<double>> timeRuns(llvm::function_ref<Error()> run, double seconds, size_t atLeast) {
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (times.size() < atLeast || Clock::now() < end) {
    const auto start = Clock::now();
    TENON_CHECK(run());
    times.push_back(milliseconds(Clock::now() - start));
  }
  llvm::sort(times);
  return times;
}

/// Of this process. `getrusage` would include the peak of the one that started it.
double peakMemoryMegabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:")
      status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

/// The artefact's record of its steps, each with its median time. These runs are apart from the others,
/// since reading the clock between kernels takes time.
Expected<Json> profile(LoadedArtefact &artefact, double seconds) {
  const Json metadata = Json::parse(artefact.description().metadata, nullptr, false);
  const Json::json_pointer where("/partitions/0/steps");
  if (!metadata.is_object() || !metadata.contains(where))
    return badInput("the artefact has no record of its kernels to profile");
  Json steps = metadata[where];
  std::vector<std::vector<double>> times(steps.size());
  Clock::time_point last;
  artefact.setObserver([&](int64_t step, void *const *) {
    times[step].push_back(milliseconds(Clock::now() - last));
    last = Clock::now();
  });
  auto run = [&] {
    last = Clock::now();
    return artefact.runBound();
  };
  Error error = timeRuns(run, seconds, minRuns).takeError();
  artefact.setObserver({});
  TENON_CHECK(std::move(error));
  for (size_t step = 0; step < steps.size(); ++step) {
    llvm::sort(times[step]);
    steps[step]["median_ms"] = quantile(times[step], 0.5);
  }
  return steps;
}

void printProfile(const Json &steps) {
  print(fmt::format("\n{:>9} {:>8}  {:<22} {:<28} {}\n", "ms", "GFLOP/s", "kernel", "result", "nodes"));
  for (const Json &step : steps) {
    const double time = step["median_ms"];
    int64_t cost = 0;
    const bool hasRate = !llvm::StringRef(step["cost"].get<std::string>()).getAsInteger(10, cost) && cost > 0;
    const std::vector<std::string> nodes = step["nodes"];
    print(fmt::format("{:9.4f} {:>8}  {:<22} {:<28} {}\n", time,
                      hasRate ? fmt::format("{:.1f}", static_cast<double>(cost) / time / 1e6) : "",
                      step["kernel"].get<std::string>(), step["buffers"].back()["type"].get<std::string>(),
                      printable(fmt::format("{}", fmt::join(nodes, ", ")))));
  }
}

Expected<Json> measure(const Arguments &arguments, const Session &session) {
  const Progress progress("Measuring");
  LoadedArtefact *artefact = session.executable->artefact();
  if (artefact)
    TENON_CHECK(artefact->bind(session.inputs));
  else if (arguments.profile)
    return badInput("--profile times compiled kernels, and the reference target has none");
  auto run = [&] {
    return artefact ? artefact->runBound() : session.executable->run(session.inputs).takeError();
  };
  TENON_CHECK(timeRuns(run, arguments.seconds * warmUpShare, 1).takeError());
  const std::vector<double> times = TENON_TRY(timeRuns(run, arguments.seconds, minRuns));

  Json report{{"median_ms", quantile(times, 0.5)},
              {"min_ms", times.front()},
              {"p99_ms", quantile(times, 0.99)},
              {"runs", times.size()},
              {"load_ms", milliseconds(session.executable->loadTime)},
              {"peak_memory_mb", peakMemoryMegabytes()},
              {"threads", artefact ? artefact->threadCount() : 1},
              {"cpu", cpu::hostProcessorName()},
              {"inputs", Json::array()}};
  for (const ModelValue &input : session.values)
    report["inputs"].push_back(input.describe());
  if (arguments.profile)
    report["profile"] = TENON_TRY(profile(*artefact, arguments.seconds));
  return report;
}

} // namespace

Expected<ExitCode> benchCommand(const Arguments &arguments) {
  const Session session = TENON_TRY(openSession(arguments));
  Expected<Json> measured = measure(arguments, session);
  if (!measured)
    return withContext(measured.takeError(), arguments.model);
  const Json &report = *measured;
  if (arguments.json) {
    printJson(report);
    return ExitCode::Success;
  }
  auto number = [&](const char *key) { return report[key].get<double>(); };
  print(fmt::format("median {:.4g} ms, min {:.4g} ms, p99 {:.4g} ms over {} runs of {}\n",
                    number("median_ms"), number("min_ms"), number("p99_ms"), number("runs"),
                    fmt::join(report["inputs"].get<std::vector<std::string>>(), ", ")));
  print(fmt::format("load {:.2f} ms, peak memory {:.0f} MB{}, {} thread(s) on {}\n", number("load_ms"),
                    number("peak_memory_mb"), isArtefact(arguments.model) ? "" : " with compiling",
                    number("threads"), report["cpu"].get<std::string>()));
  if (arguments.profile)
    printProfile(report["profile"]);
  return ExitCode::Success;
}

} // namespace tenon::cli
