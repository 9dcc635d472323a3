// Which of a model's nodes an accelerator runs, and why the others fall back to the CPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tenon {

struct Fallback {
  std::vector<std::string> nodes;
  /// "node 'conv1'", or the operation's name if it has no source.
  std::string source;
  std::string reason;

  std::string describe() const { return source + ": " + reason; }
};

struct Placement {
  /// Empty when the CPU is itself the target.
  std::string target;
  /// Source nodes. Those that were folded away count on neither side.
  int64_t nodesOnTarget = 0, nodesOnCpu = 0;
  int64_t partitionsOnTarget = 0;
  std::vector<Fallback> fallbacks;

  /// A line with the counts, and then one for each fall-back.
  std::vector<std::string> describe() const;
};

} // namespace tenon
