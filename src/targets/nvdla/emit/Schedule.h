// Collects operations into tasks, and links them so that the firmware runs none before its memory is ready.
#pragma once

#include "nvdla/format/Note.h"
#include "nvdla/format/Tasks.h"
#include "targets/nvdla/plan/MemoryPlan.h"

namespace tenon::nvdla::compiler {

/// The place of an operation.
struct Moment {
  int task = -1, operation = -1;
};

class Schedule {
public:
  struct Entry {
    std::variant<DlaTask, EmuTask> task;
    std::vector<OperationNote> notes;
  };

  explicit Schedule(const std::vector<Place> &places) : places(places), uses(places.size()) {}

  /// For the operations that follow.
  void setNote(OperationNote next) { note = std::move(next); }

  /// An SDP, PDP or CDP operation. The operations that write one map must write different parts of it.
  void add(Operation operation, const std::optional<Lut> &lut, const std::vector<MapId> &reads,
           MapId written);
  /// A convolution, whose SDP operation must be added next.
  void addConvolution(const ConvOperation &convolution, MapId read);
  void addHost(const EmuOperation &operation);

  Moment last() const;
  const std::vector<Entry> &entries() const { return tasks; }

private:
  /// An operation on each engine, or -1.
  struct Latest {
    std::array<int, engineCount> of = {-1, -1, -1, -1, -1, -1};
    void include(const Latest &other);
  };
  struct Uses {
    Latest writes, all;
  };
  struct Queue {
    int last = -1;
    /// What the last operation waits for, and what those before it did.
    Latest waitedByLast, waitedEarlier;
  };

  DlaTask &currentTask(bool canEnd);
  int append(DlaTask &task, Operation operation, const Latest &awaited);

  const std::vector<Place> &places;
  std::vector<Entry> tasks;
  OperationNote note;
  /// These three describe the current task. `uses` is by root.
  std::vector<Uses> uses;
  std::array<Queue, engineCount> queues;
  MapId convolutionInput = noMap;
};

} // namespace tenon::nvdla::compiler
