// A partition's kernels, and where each of its values lives.
//
// A temporary whose size follows from the inputs' shapes has a place in the arena. One whose size depends
// on data gets a slot, which the runtime grows when the size is known. Both are shared by liveness.
#pragma once

#include "ir/Model.h"
#include "targets/cpu/ArenaPlan.h"
#include "targets/cpu/kernels/KernelCache.h"

#include <llvm/ADT/MapVector.h>
#include <nlohmann/json_fwd.hpp>

namespace tenon::cpu {

struct Place {
  enum class Space : std::uint8_t { Input, Output, Weights, Arena, Slot, RunNumber } space;
  /// The number of the input, output, arena buffer or slot, or the offset into the weights.
  int64_t index;
  /// Where a part lies in its whole; see Views.h.
  int64_t byteOffset = 0;

  bool operator==(const Place &) const = default;
};

struct Step {
  int64_t number;
  const KernelInfo *kernel;
  /// The operands, then the result.
  std::vector<Place> buffers;
};

/// A constant as it is stored in the artefact.
struct StoredWeights {
  Tensor tensor;
  std::optional<Packing> packing;
};

struct Schedule {
  mlir::func::FuncOp function;
  int64_t inputSymbols = 0, symbols = 0;
  /// By `tn.fused` operation, in program order.
  llvm::MapVector<mlir::Operation *, Step> steps;
  /// For the values that control flow reads and writes.
  llvm::DenseMap<Value, Place> places;
  /// Where a loop sets a carried value aside, when it moves to another's place.
  llvm::DenseMap<Value, Place> staging;

  ArenaPlan arena;
  /// A value of the size of each arena buffer.
  Values arenaValues;
  int64_t slots = 0;
  /// In the order of their offsets, each aligned.
  std::vector<StoredWeights> weights;
  int64_t weightBytes = 0;

  bool dependsOnData(Value value) const;
};

/// For a function in the form that `tn-fuse` leaves.
Expected<Schedule> buildSchedule(mlir::func::FuncOp function, KernelCache &kernels);

Error writeWeights(llvm::ArrayRef<StoredWeights> weights, OutputFile &file);
nlohmann::ordered_json describeSchedule(const Schedule &schedule);

} // namespace tenon::cpu
