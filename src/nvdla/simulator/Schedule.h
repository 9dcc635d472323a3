// The firmware's walk of a task's dependency graph, and what it guarantees about the order of accesses.
//
// An operation is programmed into one of its engine's two register groups, is enabled when its count of links
// reaches zero, reads, writes and completes. Each engine completes its operations in order, so what has
// surely happened before a moment is one number for each engine: a clock. Timing plays no part, and so an
// ordering that would hold only by luck is found missing.
#pragma once

#include "nvdla/simulator/Planner.h"

namespace tenon::nvdla {

/// How many operations of each engine have completed, then how many CONVs have fetched their data and their
/// weights.
using Clock = std::array<uint16_t, engineCount + 2>;
inline constexpr size_t dataFetchedHand = engineCount, weightsFetchedHand = engineCount + 1;

struct Schedule {
  struct Entry {
    uint16_t position = 0;  ///< Among its engine's operations, from 1.
    int previous = noIndex; ///< On the same engine.
    Clock beforeReading = {}, beforeWriting = {};
  };

  std::vector<Entry> entries; ///< By operation.
  /// Operations that stream into one another, in an order in which the hardware could run them.
  std::vector<std::vector<size_t>> layers;
};

/// Checks the links, and walks them. A deadlock is a problem. `accesses` goes by operation.
Result<Schedule> walkDependencies(const DlaTask &task, std::span<const std::vector<Access>> accesses);

/// Checks that any two accesses to the same bytes, of which one is a write, cannot happen in either order.
Status checkOrdering(const DlaTask &task, const Schedule &schedule,
                     std::span<const std::vector<Access>> accesses);

/// "operation 3 (SDP)".
std::string labelOf(const DlaTask &task, size_t operation);

} // namespace tenon::nvdla
