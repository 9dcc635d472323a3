#include "nvdla/simulator/Schedule.h"

namespace tenon::nvdla {
namespace {

bool conflict(const Access &a, const Access &b) {
  return (a.use == Use::Write || b.use == Use::Write) && a.memory == b.memory &&
         a.footprint.overlaps(b.footprint);
}

std::string_view verbOf(const Access &access) { return access.use == Use::Write ? "writes" : "reads"; }

struct Checker {
  const DlaTask &task;
  const Schedule &schedule;
  std::span<const std::vector<Access>> accesses;

  /// The operations of a layer run at once. Only SDP and CDP can write each value over the one that it came
  /// from.
  Status checkWithin(const std::vector<size_t> &layer) const {
    const size_t writer = layer.back();
    const Engine engine = task.operations[writer].engine();
    for (const Access &write : accesses[writer])
      for (const size_t op : layer)
        for (const Access &other : accesses[op]) {
          if (write.use != Use::Write || &other == &write ||
              (engine == Engine::Bdma && other.use == Use::Write))
            continue;
          const bool inPlace = op == writer && other.use != Use::Write &&
                               other.footprint == write.footprint &&
                               (engine == Engine::Sdp || engine == Engine::Cdp);
          NVDLA_REQUIRE(inPlace || !conflict(write, other),
                        "the destination of {} overlaps the {} of {} in memory {}", labelOf(task, writer),
                        other.role, labelOf(task, op), write.memory);
        }
    return {};
  }

  /// Against those of `earlier`, one engine's operations so far, that may not have completed.
  Status checkAgainst(size_t op, const Access &access, const std::vector<size_t> &earlier,
                      size_t engine) const {
    const Schedule::Entry &entry = schedule.entries[op];
    const Clock &clock = access.use == Use::Write ? entry.beforeWriting : entry.beforeReading;
    for (auto other = earlier.rbegin(); other != earlier.rend(); ++other) {
      const uint16_t position = schedule.entries[*other].position;
      if (position <= clock[engine])
        break;
      for (const Access &before : accesses[*other]) {
        const bool fetched =
            engine == static_cast<size_t>(Engine::Conv) &&
            position <= clock[before.use == Use::ReadWeights ? weightsFetchedHand : dataFetchedHand];
        NVDLA_REQUIRE(
            fetched || !conflict(access, before),
            "missing ordering: {} {} its {} in memory {}, and {} {} its {} there, but no chain of links "
            "makes the one wait until the other has completed",
            labelOf(task, op), verbOf(access), access.role, access.memory, labelOf(task, *other),
            verbOf(before), before.role);
      }
    }
    return {};
  }
};

} // namespace

Status checkOrdering(const DlaTask &task, const Schedule &schedule,
                     std::span<const std::vector<Access>> accesses) {
  const Checker checker{task, schedule, accesses};
  std::array<std::vector<size_t>, engineCount> earlier;
  for (const std::vector<size_t> &layer : schedule.layers) {
    NVDLA_CHECK(checker.checkWithin(layer));
    for (const size_t op : layer)
      for (const Access &access : accesses[op])
        for (size_t engine = 0; engine < earlier.size(); ++engine)
          NVDLA_CHECK(checker.checkAgainst(op, access, earlier[engine], engine));
    for (const size_t op : layer)
      earlier[task.operations[op].work.index()].push_back(op);
  }
  return {};
}

} // namespace tenon::nvdla
