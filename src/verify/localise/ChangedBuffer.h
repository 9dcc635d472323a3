// Finds what has changed a buffer between the step that wrote it and one that reads it.
#pragma once

#include "driver/Replay.h"
#include "verify/localise/Stepping.h"

#include <mlir/IR/Value.h>

namespace tenon::localise {

struct ChangedBuffer {
  /// `memory` should hold `right`, the value of `value`.
  mlir::Value value;
  Tensor right;
  const void *memory;
  /// Such as "operand 1 of step 3".
  std::string role;
  /// The event that wrote it, if one did.
  std::optional<size_t> writer;
};

struct History {
  llvm::ArrayRef<RecordedStep> steps;
  llvm::ArrayRef<Event> events;
  /// A GPU's buffers are seen as copies, whose addresses say nothing.
  bool showsAddresses;
};

Cause explainChange(const ChangedBuffer &buffer, const History &history);

/// Whether the event's result shares any of that memory.
bool overlaps(const Event &event, const void *memory, size_t bytes);
/// Those that are there already are left out.
void addNodes(std::vector<std::string> &nodes, llvm::ArrayRef<std::string> more);

} // namespace tenon::localise
