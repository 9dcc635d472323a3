// Where each map lies. Inputs and outputs have memories of their own; all other results share one pool.
#pragma once

#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

/// The slots of every task. The inputs follow, and then the outputs.
inline constexpr int16_t constantsSlot = 1, poolSlot = 2, firstPortSlot = 3;

struct Place {
  /// The map that owns the memory.
  MapId root = noMap;
  int16_t slot = noIndex;
  /// In bytes.
  int64_t offset = 0, imageStride = 0, surfaceStride = 0, lineStride = 0;
  /// For a root in the pool: the roots that used its bytes before.
  std::vector<MapId> predecessors;
};

/// The weights, operands and constant maps. Equal ones are stored once.
class Constants {
public:
  /// Returns the offset.
  int64_t add(const std::vector<uint8_t> &data);
  std::vector<uint8_t> bytes;

private:
  std::vector<std::pair<size_t, int64_t>> offsetsByHash;
};

struct MemoryPlan {
  std::vector<Place> places;
  int64_t poolSize = 0;
};

MemoryPlan planMemory(const Network &network, Constants &constants);

/// Lays out row-major elements of `bytes` bytes each as surfaces of `lanes` channels.
std::vector<uint8_t> packAtoms(const std::vector<int16_t> &elements, const Extent &extent, int64_t lanes,
                               int64_t bytes);

} // namespace tenon::nvdla::compiler
