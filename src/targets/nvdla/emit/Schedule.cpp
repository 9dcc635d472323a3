#include "targets/nvdla/emit/Schedule.h"

#include <cstring>

namespace tenon::nvdla::compiler {
namespace {

/// Half of what the 16-bit indices allow, since a task cannot end while weights are being reused.
constexpr size_t operationsPerTask = 16384;

size_t numberOf(Engine engine) { return static_cast<size_t>(engine); }

int16_t addLut(DlaTask &task, const Lut &lut) {
  if (task.luts.empty() || std::memcmp(&task.luts.back(), &lut, sizeof lut) != 0)
    task.luts.push_back(lut);
  return static_cast<int16_t>(task.luts.size() - 1);
}

} // namespace

void Schedule::Latest::include(const Latest &other) {
  for (size_t engine = 0; engine < of.size(); ++engine)
    of[engine] = std::max(of[engine], other.of[engine]);
}

DlaTask &Schedule::currentTask(bool canEnd) {
  const DlaTask *open = tasks.empty() ? nullptr : std::get_if<DlaTask>(&tasks.back().task);
  if (!open || (canEnd && open->operations.size() >= operationsPerTask)) {
    tasks.push_back({DlaTask()});
    uses.assign(places.size(), {});
    queues = {};
  }
  return std::get<DlaTask>(tasks.back().task);
}

/// An operation has one link for each engine. If the one that is needed is taken, an earlier operation of
/// this engine has it, and waiting for the previous one to end does as well. An engine holds two operations,
/// so those before the previous one have ended anyway.
int Schedule::append(DlaTask &task, Operation operation, const Latest &awaited) {
  const size_t engine = numberOf(operation.engine());
  const auto index = static_cast<int16_t>(task.operations.size());
  Queue &queue = queues[engine];
  auto linkFrom = [&](int source) -> Link & {
    return task.operations[source].dependencies.consumers[engine];
  };
  Event chain = Event::Programmed;
  for (size_t other = 0; other < engineCount; ++other) {
    const int source = awaited.of[other];
    if (source <= queue.waitedEarlier.of[other])
      continue;
    if (other == engine || linkFrom(source).index != noIndex)
      chain = Event::Completed;
    else
      linkFrom(source) = {index, Event::Completed};
  }
  if (queue.last >= 0)
    linkFrom(queue.last) = {index, chain};
  queue.waitedEarlier.include(queue.waitedByLast);
  queue.waitedEarlier.of[engine] = queue.last;
  queue.waitedByLast = awaited;
  queue.last = index;
  task.operations.push_back(operation);
  tasks.back().notes.push_back(note);
  return index;
}

void Schedule::addConvolution(const ConvOperation &convolution, MapId read) {
  DlaTask &task = currentTask(convolution.descriptor.weightReuse == 0);
  append(task, {convolution}, uses[places[read].root].writes);
  convolutionInput = read;
}

void Schedule::add(Operation operation, const std::optional<Lut> &lut, const std::vector<MapId> &reads,
                   MapId written) {
  DlaTask &task = currentTask(convolutionInput == noMap);
  if (auto *sdp = std::get_if<SdpOperation>(&operation.work); sdp && lut)
    sdp->descriptor.lut = addLut(task, *lut);
  if (auto *cdp = std::get_if<CdpOperation>(&operation.work); cdp && lut)
    cdp->descriptor.lut = addLut(task, *lut);
  const MapId root = places[written].root;
  Latest awaited;
  for (const MapId read : reads)
    awaited.include(uses[places[read].root].writes);
  for (const MapId earlier : places[root].predecessors)
    awaited.include(uses[earlier].all);

  const size_t engine = numberOf(operation.engine());
  const int index = append(task, operation, awaited);
  uses[root].writes.of[engine] = uses[root].all.of[engine] = index;
  for (const MapId read : reads)
    uses[places[read].root].all.of[engine] = index;
  if (convolutionInput == noMap)
    return;
  // The convolution has read its input when its SDP operation ends.
  uses[places[std::exchange(convolutionInput, noMap)].root].all.of[engine] = index;
  task.operations[index - 1].dependencies.consumers[engine] = {static_cast<int16_t>(index),
                                                               Event::Programmed};
  task.operations[index].dependencies.fusedParent = {static_cast<int16_t>(index - 1), Event::Enabled};
}

void Schedule::addHost(const EmuOperation &operation) {
  const EmuTask *open = tasks.empty() ? nullptr : std::get_if<EmuTask>(&tasks.back().task);
  if (!open || open->operations.size() >= operationsPerTask)
    tasks.push_back({EmuTask()});
  std::get<EmuTask>(tasks.back().task).operations.push_back(operation);
  tasks.back().notes.push_back(note);
}

Moment Schedule::last() const {
  if (tasks.empty())
    return {};
  return {static_cast<int>(tasks.size()) - 1, static_cast<int>(tasks.back().notes.size()) - 1};
}

} // namespace tenon::nvdla::compiler
