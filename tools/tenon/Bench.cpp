#include "Estimates.h"
#include "Output.h"
#include "Reports.h"
#include "Session.h"
#include "driver/Loadable.h"
#include "profile/GpuTiming.h"
#include "profile/Profile.h"
#include "profile/Timing.h"
#include "targets/cpu/machine/Machine.h"

#include <nlohmann/json.hpp>

#include <fstream>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using profile::Profile;
using profile::quantile;
using profile::StepProfile;

/// The share of the measuring time that is first spent filling caches and mapping weights.
constexpr double warmUpShare = 0.1;

/// By the GPU's clock, without transfers or any part that the CPU runs.
struct GpuMeasurement {
  std::string name;
  double medianMs, minMs;
};

struct Measurement {
  double medianMs, minMs, p99Ms;
  size_t runs;
  double loadMs, peakMemoryMb;
  int threads;
  std::string cpu;
  std::vector<std::string> inputs;
  std::optional<Profile> profile;
  std::optional<Estimates> estimates;
  std::optional<GpuMeasurement> gpu;
};

/// Of this process. `getrusage` would include the peak of the one that started it.
double peakMemoryMegabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:")
      status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

Expected<Measurement> measure(const Arguments &arguments, const Session &session) {
  const Progress progress("Measuring");
  const std::optional<Estimates> estimates = TENON_TRY(estimatesOf(*session.executable));
  // A simulated layer's time says nothing about the hardware.
  const bool wantsProfile = (arguments.profile || arguments.report) && !estimates;
  LoadedArtefact *artefact = session.executable->artefact();
  const std::optional<std::string> gpu = artefact ? TENON_TRY(profile::gpuToTime(*artefact)) : std::nullopt;
  if (artefact)
    TENON_CHECK(artefact->bind(session.inputs));
  else if (wantsProfile)
    return badInput("{} times compiled kernels, and the reference target has none",
                    arguments.profile ? "--profile" : "--report");
  auto run = [&] {
    return artefact ? artefact->runBound() : session.executable->run(session.inputs).takeError();
  };
  TENON_CHECK(profile::timeRuns(run, arguments.seconds * warmUpShare, 1).takeError());
  const std::vector<double> times = TENON_TRY(profile::timeRuns(run, arguments.seconds, profile::minRuns));

  Measurement measured{.medianMs = quantile(times, 0.5),
                       .minMs = times.front(),
                       .p99Ms = quantile(times, 0.99),
                       .runs = times.size(),
                       .loadMs = profile::milliseconds(session.executable->loadTime),
                       .peakMemoryMb = peakMemoryMegabytes(),
                       .threads = artefact ? artefact->threadCount() : 1,
                       .cpu = cpu::hostProcessorName(),
                       .estimates = estimates};
  if (const SimulatedLoadable *loadable = session.executable->loadable())
    measured.threads = loadable->threadCount();
  for (const ModelValue &input : session.values)
    measured.inputs.push_back(input.describe());
  if (gpu) {
    const std::vector<double> own = TENON_TRY(profile::timeGpuRuns(*artefact, arguments.seconds));
    measured.gpu = {*gpu, quantile(own, 0.5), own.front()};
  }
  if (wantsProfile)
    measured.profile = TENON_TRY(profile::measureProfile(*artefact, session.inputs, arguments.seconds));
  return measured;
}

Json toJson(const Measurement &measured, const Session &session, bool byLayer) {
  Json json{{"median_ms", measured.medianMs}, {"min_ms", measured.minMs},
            {"p99_ms", measured.p99Ms},       {"runs", measured.runs},
            {"load_ms", measured.loadMs},     {"peak_memory_mb", measured.peakMemoryMb},
            {"threads", measured.threads},    {"cpu", measured.cpu},
            {"inputs", measured.inputs}};
  if (measured.gpu)
    json.update({{"gpu", measured.gpu->name},
                 {"gpu_median_ms", measured.gpu->medianMs},
                 {"gpu_min_ms", measured.gpu->minMs}});
  if (measured.profile && !measured.gpu) {
    json["peak_gflops"] = measured.profile->peak.gigaflops;
    json["peak_instructions"] = measured.profile->peak.instructions;
  }
  if (measured.profile)
    json["profile"] = profile::describeSteps(*measured.profile, *session.executable->artefact());
  if (measured.estimates)
    json["estimate"] = cli::toJson(*measured.estimates, byLayer);
  return json;
}

std::string describe(const profile::Peak &peak) {
  return fmt::format("{:.1f} GFLOP/s in float32 with {}", peak.gigaflops, peak.instructions);
}

/// The kernel, and how often it runs if not once.
std::string kernelOf(const StepProfile &step) {
  return step.calls == 1 ? step.kernel : fmt::format("{} ({} calls)", step.kernel, step.calls);
}

void printProfile(const Profile &profile) {
  print(fmt::format("\n{:>9} {:>8} {:>8}  {:<22} {:<28} {}\n", "ms", "GFLOP/s", "of peak", "kernel", "result",
                    "nodes"));
  for (const StepProfile &step : profile.steps)
    print(fmt::format("{:9.4f} {:>8} {:>8}  {:<22} {:<28} {}\n", step.totalMilliseconds(),
                      step.gigaflops ? fmt::format("{:.1f}", *step.gigaflops) : "",
                      step.shareOfPeak ? fmt::format("{:.1f}%", *step.shareOfPeak * 100) : "", kernelOf(step),
                      step.resultType, printable(fmt::format("{}", fmt::join(step.nodes, ", ")))));
}

void printMeasurement(const Measurement &measured, bool includesCompiling) {
  print(fmt::format("median {:.4g} ms, min {:.4g} ms, p99 {:.4g} ms over {} runs of {}\n", measured.medianMs,
                    measured.minMs, measured.p99Ms, measured.runs, fmt::join(measured.inputs, ", ")));
  print(fmt::format("load {:.2f} ms, peak memory {:.0f} MB{}, {} thread(s) on {}\n", measured.loadMs,
                    measured.peakMemoryMb, includesCompiling ? " with compiling" : "", measured.threads,
                    measured.cpu));
  if (measured.gpu)
    print(fmt::format("those times include copying the inputs and outputs; {} alone takes median {:.4g} ms, "
                      "min {:.4g} ms\n",
                      measured.gpu->name, measured.gpu->medianMs, measured.gpu->minMs));
  else if (measured.profile)
    print(fmt::format("measured peak {}\n", describe(measured.profile->peak)));
  if (measured.profile)
    printProfile(*measured.profile);
}

report::Report reportOf(const Measurement &measured, const std::string &model) {
  report::Report report{.command = "bench",
                        .subject = model,
                        .facts = {{"Median", fmt::format("{:.4g} ms", measured.medianMs)},
                                  {"Min", fmt::format("{:.4g} ms", measured.minMs)},
                                  {"p99", fmt::format("{:.4g} ms", measured.p99Ms)},
                                  {"Runs", std::to_string(measured.runs)},
                                  {"Threads", std::to_string(measured.threads)},
                                  {"CPU", measured.cpu},
                                  {"Inputs", listBriefly(measured.inputs)}}};
  if (measured.estimates)
    addTo(report, *measured.estimates);
  if (measured.gpu)
    report.facts.insert(report.facts.end() - 1,
                        {{"GPU", measured.gpu->name},
                         {"Median without transfers", fmt::format("{:.4g} ms", measured.gpu->medianMs)}});
  if (!measured.profile)
    return report;
  if (!measured.gpu)
    report.facts.insert(report.facts.end() - 1, {"Measured peak", describe(measured.profile->peak)});
  for (const StepProfile &step : measured.profile->steps)
    report.layers.push_back({.nodes = step.nodes,
                             .operations = step.operations,
                             .kernel = kernelOf(step),
                             .resultType = step.resultType,
                             .after = step.after,
                             .milliseconds = step.totalMilliseconds(),
                             .gigaflops = step.gigaflops,
                             .shareOfPeak = step.shareOfPeak});
  return report;
}

} // namespace

Expected<ExitCode> benchCommand(const Arguments &arguments) {
  const Session session = TENON_TRY(openSession(arguments));
  Expected<Measurement> measured = measure(arguments, session);
  if (!measured)
    return withContext(measured.takeError(), arguments.model);
  TENON_CHECK(writeReport(arguments, reportOf(*measured, arguments.model)));
  if (arguments.json)
    setJsonResult(toJson(*measured, session, arguments.profile));
  else
    printMeasurement(*measured, !isArtefact(arguments.model));
  if (!arguments.json && measured->estimates)
    print(cli::describe(*measured->estimates, arguments.profile));
  return ExitCode::Success;
}

} // namespace tenon::cli
