// What every engine needs to turn a descriptor into a checked step: the configuration, and addresses that are
// proved to lie in their memories. Running a step therefore checks nothing.
#pragma once

#include "nvdla/simulator/Memory.h"
#include "nvdla/simulator/Simulator.h"

namespace tenon::nvdla {

enum class Use : uint8_t { Read, ReadWeights, Write };

struct Access {
  Footprint footprint;
  Use use;
  uint16_t memory;
  std::string_view role; ///< "source", "X1 operand", ...
};

class Planner {
public:
  static constexpr uint32_t largestSide = 8192;

  const Configuration &configuration;
  const SimulatorOptions &options;
  const Loadable &loadable;
  const MemoryMap &map;
  const Task &task;
  std::span<const Lut> luts;
  /// Collects what the operation being planned touches.
  std::vector<Access> accesses;

  /// The address of `footprint`, whose `start` counts from the slot's address. It and the strides have to be
  /// multiples of `alignment`.
  Result<uint64_t> place(int slot, Footprint footprint, uint32_t alignment, Use use, std::string_view role);

  /// `view`, at the address of `cube`.
  Result<View> place(const Cube &cube, View view, uint32_t alignment, Use use, std::string_view role);

  /// A cube of features with the strides it gives, not placed yet.
  View features(const Cube &cube, Precision precision) const;

  /// A cube of features in memory.
  Result<View> placeFeatures(const Cube &cube, Precision precision, Use use, std::string_view role);

  /// A place after the loadable's memories for what SDP streams into PDP.
  View streamed(const Cube &cube, Precision precision) const;

  Status checkSize(const Cube &cube, std::string_view role) const;
  Status checkKind(MemoryKind kind, std::string_view role) const;
  Status checkPrecision(Precision precision) const;
  Result<Lut> lut(int index) const;
};

Status checkRange(std::string_view what, int64_t value, int64_t low, int64_t high);

/// Checks that the offset and the shift fit their registers.
Status checkConverter(std::string_view what, const Converter &converter, int offsetBits,
                      int largestShift = 63);

} // namespace tenon::nvdla
