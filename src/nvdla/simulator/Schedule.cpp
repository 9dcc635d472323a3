#include "nvdla/simulator/Schedule.h"

#include <algorithm>
#include <queue>

namespace tenon::nvdla {
namespace {

/// The moments in an operation's life. The first five are `Event`s, less one.
enum Moment : uint8_t { Completed, Programmed, Enabled, WeightsFetched, DataFetched, Reading, Writing };
constexpr size_t momentCount = 7;
constexpr std::array<std::string_view, momentCount> momentNames = {
    "complete",       "be programmed", "be enabled",   "fetch its weights",
    "fetch its data", "start reading", "start writing"};

bool streams(const Operation &operation, bool in) {
  if (const auto *sdp = std::get_if<SdpOperation>(&operation.work))
    return (in ? sdp->surface.source : sdp->surface.destination).kind == MemoryKind::Stream;
  if (const auto *pdp = std::get_if<PdpOperation>(&operation.work))
    return in && pdp->surface.source.kind == MemoryKind::Stream;
  return !in && operation.engine() == Engine::Conv;
}

int lutOf(const Operation &operation) {
  if (const auto *sdp = std::get_if<SdpOperation>(&operation.work))
    return sdp->descriptor.lut;
  const auto *cdp = std::get_if<CdpOperation>(&operation.work);
  return cdp ? cdp->descriptor.lut : noIndex;
}

class Walk {
public:
  Walk(const DlaTask &task, std::span<const std::vector<Access>> accesses)
      : task(task), accesses(accesses), count(task.operations.size()), nodes(count * momentCount),
        parents(count, noIndex) {
    schedule.entries.resize(count);
  }

  Result<Schedule> run() && {
    NVDLA_CHECK(addLinks());
    for (int engine = 0; engine < engineCount; ++engine)
      NVDLA_CHECK(addChain(engine));
    for (size_t op = 0; op < count; ++op)
      NVDLA_REQUIRE(schedule.entries[op].position != 0,
                    "deadlock: {} is not on its engine's chain, so the firmware never finds it",
                    labelOf(task, op));
    NVDLA_CHECK(addStreams(Engine::Conv, Engine::Sdp));
    NVDLA_CHECK(addStreams(Engine::Sdp, Engine::Pdp));
    NVDLA_CHECK(fire());
    return std::move(schedule);
  }

private:
  struct Edge {
    size_t to;
    bool orders; ///< False for a wait that happens only when a queue between two engines is full.
  };
  struct Node {
    std::vector<Edge> edges;
    size_t waits = 0;
    Clock clock = {};
  };

  static size_t id(size_t op, Moment moment) { return op * momentCount + moment; }

  void add(size_t from, Moment before, size_t to, Moment after, bool orders = true) {
    nodes[id(from, before)].edges.push_back({id(to, after), orders});
    ++nodes[id(to, after)].waits;
  }

  Status addLink(size_t op, const Link &link, int engine) {
    if (link.index == noIndex)
      return {};
    NVDLA_REQUIRE(link.index >= 0 && static_cast<size_t>(link.index) < count,
                  "{} links to the missing operation {}", labelOf(task, op), link.index);
    NVDLA_REQUIRE(static_cast<int>(task.operations[link.index].engine()) == engine,
                  "{} links to {} where the firmware expects an operation of {}", labelOf(task, op),
                  labelOf(task, link.index), nameOf(static_cast<Engine>(engine)));
    const Event last = task.operations[op].engine() == Engine::Conv ? Event::DataFetched : Event::Enabled;
    NVDLA_REQUIRE(link.event >= Event::Completed && link.event <= last,
                  "deadlock: {} waits for event {} of {}, which never fires", labelOf(task, link.index),
                  static_cast<int>(link.event), labelOf(task, op));
    add(op, static_cast<Moment>(static_cast<int>(link.event) - 1), link.index, Enabled);
    return {};
  }

  Status addLinks() {
    for (size_t op = 0; op < count; ++op) {
      const Dependencies &d = task.operations[op].dependencies;
      for (int engine = 0; engine < engineCount; ++engine)
        NVDLA_CHECK(addLink(op, d.consumers[engine], engine));
      NVDLA_CHECK(addLink(op, d.fusedParent, static_cast<int>(d.engine) - 1));
    }
    for (size_t op = 0; op < count; ++op) {
      const size_t links = nodes[id(op, Enabled)].waits, expected = task.operations[op].dependencies.count;
      NVDLA_REQUIRE(expected <= links, "deadlock: {} waits for {} events, but {} links point at it",
                    labelOf(task, op), expected, links);
      NVDLA_REQUIRE(expected == links, "{} starts after {} events, but {} links point at it",
                    labelOf(task, op), expected, links);
    }
    return {};
  }

  /// What the two register groups and the single table allow.
  void addSuccession(size_t previous, size_t op) {
    add(previous, task.operations[op].engine() == Engine::Bdma ? Enabled : Programmed, op, Programmed);
    if (const int earlier = schedule.entries[previous].previous; earlier != noIndex)
      add(earlier, Completed, op, Programmed);
    const int before = lutOf(task.operations[previous]), now = lutOf(task.operations[op]);
    if (before != noIndex && now != noIndex && before != now)
      add(previous, Completed, op, Programmed);
    add(previous, Completed, op, Writing);
  }

  Status addChain(int engine) {
    std::vector<size_t> &chain = chains[engine];
    int lastReader = noIndex;
    for (int op = task.firstOperation[engine]; op != noIndex;
         op = task.operations[op].dependencies.consumers[engine].index) {
      NVDLA_REQUIRE(op >= 0 && static_cast<size_t>(op) < count &&
                        static_cast<int>(task.operations[op].engine()) == engine,
                    "the first operation of {} is given as {}, which is not one of its own",
                    nameOf(static_cast<Engine>(engine)), op);
      Schedule::Entry &entry = schedule.entries[op];
      NVDLA_REQUIRE(entry.position == 0, "deadlock: the chain of its engine comes back to {}",
                    labelOf(task, op));
      if (!chain.empty()) {
        entry.previous = static_cast<int>(chain.back());
        addSuccession(chain.back(), op);
      }
      chain.push_back(op);
      entry.position = static_cast<uint16_t>(chain.size());
      add(op, Programmed, op, Enabled);
      add(op, Enabled, op, Reading);
      add(op, Reading, op, Writing);
      for (const Moment fetched : {WeightsFetched, DataFetched}) {
        add(op, Reading, op, fetched);
        add(op, fetched, op, Completed);
      }
      add(op, Writing, op, Completed);
      // An engine's reader takes its operations in order, but runs ahead of the writer.
      if (std::any_of(accesses[op].begin(), accesses[op].end(),
                      [](const Access &a) { return a.use != Use::Write; })) {
        if (lastReader != noIndex)
          add(lastReader, Reading, op, Reading);
        lastReader = op;
      }
    }
    return {};
  }

  /// A stream has no address: the nth operation to send is received by the nth to listen.
  Status addStreams(Engine from, Engine to) {
    std::vector<size_t> senders = chains[static_cast<size_t>(from)],
                        receivers = chains[static_cast<size_t>(to)];
    std::erase_if(senders, [&](size_t op) { return !streams(task.operations[op], false); });
    std::erase_if(receivers, [&](size_t op) { return !streams(task.operations[op], true); });
    for (size_t i = 0; i < std::max(senders.size(), receivers.size()); ++i) {
      NVDLA_REQUIRE(i < receivers.size(), "deadlock: no {} takes the stream of {}", nameOf(to),
                    labelOf(task, senders[i]));
      NVDLA_REQUIRE(i < senders.size(), "deadlock: no {} streams into {}", nameOf(from),
                    labelOf(task, receivers[i]));
      const size_t parent = senders[i], child = receivers[i];
      const int named = task.operations[child].dependencies.fusedParent.index;
      NVDLA_REQUIRE(named == noIndex || static_cast<size_t>(named) == parent,
                    "{} is fused with {}, but {} streams into it", labelOf(task, child), labelOf(task, named),
                    labelOf(task, parent));
      parents[child] = static_cast<int>(parent);
      add(parent, Writing, child, Writing);
      add(parent, Completed, child, Completed);
      for (const Moment fetched : {WeightsFetched, DataFetched})
        add(child, Writing, parent, fetched, false);
    }
    return {};
  }

  void happen(size_t op, Moment moment, Clock &clock) {
    Schedule::Entry &entry = schedule.entries[op];
    const Operation &operation = task.operations[op];
    if (moment == Completed)
      clock[operation.work.index()] = entry.position;
    else if (moment == Reading)
      entry.beforeReading = clock;
    else if (moment == Writing)
      entry.beforeWriting = clock;
    else if ((moment == DataFetched || moment == WeightsFetched) && operation.engine() == Engine::Conv)
      clock[moment == DataFetched ? dataFetchedHand : weightsFetchedHand] = entry.position;
    if (moment != Writing || streams(operation, false))
      return;
    std::vector<size_t> &layer = schedule.layers.emplace_back();
    for (int member = static_cast<int>(op); member != noIndex; member = parents[member])
      layer.insert(layer.begin(), member);
  }

  /// Lets each moment happen once all that it waits for have, the earliest operation first.
  Status fire() {
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t node = 0; node < nodes.size(); ++node)
      if (nodes[node].waits == 0)
        ready.push(node);
    while (!ready.empty()) {
      const size_t node = ready.top();
      ready.pop();
      Clock &clock = nodes[node].clock;
      happen(node / momentCount, static_cast<Moment>(node % momentCount), clock);
      for (const Edge &edge : nodes[node].edges) {
        Node &next = nodes[edge.to];
        for (size_t hand = 0; edge.orders && hand < clock.size(); ++hand)
          next.clock[hand] = std::max(next.clock[hand], clock[hand]);
        if (--next.waits == 0)
          ready.push(edge.to);
      }
    }
    const auto stuck =
        std::find_if(nodes.begin(), nodes.end(), [](const Node &node) { return node.waits > 0; });
    return stuck == nodes.end() ? Status() : describeCycle(stuck - nodes.begin());
  }

  Problem describeCycle(size_t node) const {
    std::vector<size_t> waitsFor(nodes.size());
    for (size_t from = 0; from < nodes.size(); ++from)
      if (nodes[from].waits > 0)
        for (const Edge &edge : nodes[from].edges)
          waitsFor[edge.to] = from;
    for (size_t i = 0; i < nodes.size(); ++i) // Enough steps to end up on the cycle.
      node = waitsFor[node];
    std::string text;
    size_t at = node, shown = 0;
    do {
      const size_t next = waitsFor[at];
      if ((next / momentCount != at / momentCount || next % momentCount == Completed) && ++shown <= 8)
        text +=
            fmt::format("{}{} waits for {} to {}", text.empty() ? "" : "; ", labelOf(task, at / momentCount),
                        labelOf(task, next / momentCount), momentNames[next % momentCount]);
      at = next;
    } while (at != node);
    return problem("deadlock: {}{}",
                   text.empty() ? labelOf(task, node / momentCount) + " waits for itself" : text,
                   shown > 8 ? "; ..." : "");
  }

  const DlaTask &task;
  std::span<const std::vector<Access>> accesses;
  size_t count;
  std::vector<Node> nodes;
  std::vector<int> parents;
  std::array<std::vector<size_t>, engineCount> chains;
  Schedule schedule;
};

} // namespace

Result<Schedule> walkDependencies(const DlaTask &task, std::span<const std::vector<Access>> accesses) {
  return Walk(task, accesses).run();
}

std::string labelOf(const DlaTask &task, size_t operation) {
  return fmt::format("operation {} ({})", operation, nameOf(task.operations[operation].engine()));
}

} // namespace tenon::nvdla
