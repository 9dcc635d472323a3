#include "nvdla/simulator/Steps.h"

#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/Schedule.h"

namespace tenon::nvdla {
namespace {

/// A step with one operation.
Result<Step> planOperation(Planner &planner, const Operation &operation) {
  return std::visit(
      [&]<typename Work>(const Work &work) -> Result<Step> {
        if constexpr (std::is_same_v<Work, ConvOperation>)
          return Step{.conv = NVDLA_TRY(planConv(planner, work))};
        else if constexpr (std::is_same_v<Work, SdpOperation>)
          return Step{.sdp = NVDLA_TRY(planSdp(planner, work))};
        else
          return Step{.last = NVDLA_TRY(plan(planner, work))};
      },
      operation.work);
}

std::string describeStream(uint32_t batch, uint32_t channels, uint32_t height, uint32_t width,
                           Precision precision) {
  return fmt::format("{}x{}x{}x{} {}", batch, channels, height, width, nameOf(precision));
}

/// An engine that is sent more or less than it expects waits for ever.
Status checkStreams(const Step &step) {
  if (!step.sdp)
    return {};
  const SdpDescriptor &sdp = step.sdp->descriptor;
  const View &size = step.sdp->destination;
  if (step.conv) {
    const ConvDescriptor &d = step.conv->descriptor;
    const std::string sent = describeStream(d.batch, step.conv->weightSource.kernels, d.outputHeight,
                                            d.outputWidth, d.outPrecision);
    const std::string expected =
        describeStream(sdp.batch, size.channels, size.height, size.width, sdp.sourcePrecision);
    NVDLA_REQUIRE(step.conv->isWinograd() == (sdp.convMode == ConvMode::Winograd),
                  "only one of CONV and SDP is in Winograd mode");
    NVDLA_REQUIRE(sent == expected, "CONV streams {}, but SDP expects {}", sent, expected);
  }
  if (step.last) {
    const View &pooled = std::get<PdpStep>(*step.last).source;
    const std::string sent = describeStream(1, size.channels, size.height, size.width, size.precision);
    const std::string expected =
        describeStream(1, pooled.channels, pooled.height, pooled.width, pooled.precision);
    NVDLA_REQUIRE(sent == expected, "SDP streams {}, but PDP expects {}", sent, expected);
  }
  return {};
}

/// Each engine, and the memory port, at its full rate, with the slowest setting the pace.
Estimate estimate(const Configuration &hardware, const Step &step) {
  const bool small = hardware.atomBytes == 8;
  const uint64_t portBytes = hardware.entryBytes == 128 ? 64 : hardware.atomBytes;
  const uint64_t sdpRate = small ? 1 : 16, sdpYRate = small ? 1 : 4, poolingBytes = small ? 1 : 8;
  Estimate result;
  for (const Access &access : step.accesses) {
    const bool fetchedByConv = access.use == Use::ReadWeights || access.role == "source";
    const bool reused = step.conv && fetchedByConv &&
                        (access.use == Use::ReadWeights ? step.conv->descriptor.weightReuse
                                                        : step.conv->descriptor.dataReuse);
    if (!reused)
      (access.use == Use::Write ? result.bytesWritten : result.bytesRead) += access.footprint.bytes();
  }
  const auto atLeast = [&](uint64_t cycles) { result.cycles = std::max(result.cycles, cycles); };
  atLeast(ceilDiv(std::max(result.bytesRead, result.bytesWritten), portBytes));
  if (step.sdp) {
    const uint64_t pixels = step.sdp->destination.pixels() * step.sdp->descriptor.batch;
    atLeast(
        ceilDiv(pixels * step.sdp->processedChannels, step.sdp->descriptor.y.enable ? sdpYRate : sdpRate));
    if (step.conv) {
      const WeightSource &w = step.conv->weightSource;
      const uint64_t windows = step.conv->isWinograd() ? pixels / 4 : pixels;
      result.multiplyAdds = windows * w.kernels * w.terms();
      atLeast(windows * ceilDiv(w.rows, w.rowsTogether) * w.columns * ceilDiv(w.channels, w.atomicC) *
              ceilDiv(w.kernels, w.atomicK));
    }
  }
  if (const auto *pdp = step.last ? std::get_if<PdpStep>(&*step.last) : nullptr)
    atLeast(pdp->source.footprint().bytes() / poolingBytes);
  if (const auto *cdp = step.last ? std::get_if<CdpStep>(&*step.last) : nullptr)
    atLeast(cdp->source.footprint().bytes() / poolingBytes);
  return result;
}

} // namespace

const View *Step::result() const {
  if (!last)
    return &sdp->destination;
  return std::visit(
      [](const auto &step) -> const View * {
        if constexpr (requires { step.destination; })
          return &step.destination;
        return nullptr;
      },
      *last);
}

Result<std::vector<PlannedLayer>> planTask(Planner &planner, const DlaTask &task) {
  std::vector<Step> parts;
  std::vector<std::vector<Access>> accesses;
  for (size_t op = 0; op < task.operations.size(); ++op) {
    Result<Step> part = planOperation(planner, task.operations[op]);
    NVDLA_REQUIRE(part.ok(), "{}: {}", labelOf(task, op), part.message());
    parts.push_back(std::move(*part));
    accesses.push_back(std::exchange(planner.accesses, {}));
  }
  const Schedule schedule = NVDLA_TRY(walkDependencies(task, accesses));
  for (size_t op = 0; op < parts.size(); ++op) {
    const int previous = schedule.entries[op].previous;
    const Status reuse =
        parts[op].conv ? checkReuse(*parts[op].conv, previous == noIndex ? nullptr : &*parts[previous].conv)
                       : Status();
    NVDLA_REQUIRE(reuse.ok(), "{}: {}", labelOf(task, op), reuse.message());
  }

  std::vector<PlannedLayer> layers;
  for (const std::vector<size_t> &members : schedule.layers) {
    auto &[layer, step] = layers.emplace_back();
    layer.operations = members;
    for (const size_t op : members) {
      layer.engines +=
          fmt::format("{}{}", layer.engines.empty() ? "" : "+", nameOf(task.operations[op].engine()));
      if (parts[op].conv)
        step.conv = std::move(parts[op].conv);
      else if (parts[op].sdp)
        step.sdp = parts[op].sdp;
      else
        step.last = std::move(parts[op].last);
      step.accesses.insert(step.accesses.end(), accesses[op].begin(), accesses[op].end());
    }
    const Status streams = checkStreams(step);
    NVDLA_REQUIRE(streams.ok(), "{}: {}", labelOf(task, members.back()), streams.message());
    layer.estimate = estimate(planner.configuration, step);
  }
  NVDLA_CHECK(checkOrdering(task, schedule, accesses));
  return layers;
}

Result<std::vector<PlannedLayer>> planTask(Planner &planner, const EmuTask &task) {
  std::vector<PlannedLayer> layers;
  for (size_t op = 0; op < task.operations.size(); ++op) {
    const Result<EmuStep> planned = plan(planner, task.operations[op]);
    NVDLA_REQUIRE(planned.ok(), "operation {} (EMU): {}", op, planned.message());
    auto &[layer, step] = layers.emplace_back();
    step = {.last = *planned, .accesses = std::exchange(planner.accesses, {})};
    layer = {.operations = {op}, .engines = "EMU", .estimate = estimate(planner.configuration, step)};
    layer.estimate.cycles = 0; // The host does it.
  }
  return layers;
}

void run(const Step &step, const Machine &machine) {
  if (step.conv)
    run(*step.conv, *step.sdp, machine);
  else if (step.sdp)
    run(*step.sdp, machine);
  if (step.last)
    std::visit([&](const auto &last) { run(last, machine); }, *step.last);
}

} // namespace tenon::nvdla
