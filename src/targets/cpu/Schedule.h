// The order in which a partition's kernels run, and where each of their buffers lives.
#pragma once

#include "ir/Model.h"
#include "targets/cpu/ArenaPlan.h"
#include "targets/cpu/kernels/KernelCache.h"

#include <nlohmann/json_fwd.hpp>

namespace tenon::cpu {

struct Place {
  enum class Space : std::uint8_t { Input, Output, Weights, Arena } space;
  /// The number of the input, output or arena buffer, or the offset into the weights.
  int64_t index;
};

struct Step {
  tn::FusedOp op;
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
  std::vector<Step> steps;
  ArenaPlan arena;
  /// In the order of their offsets, each aligned.
  std::vector<StoredWeights> weights;
  int64_t weightBytes = 0;
  int64_t symbolCount = 0;
};

/// For a function in the form that `tn-fuse` leaves. Adds a copying kernel for each output that needs one.
Expected<Schedule> buildSchedule(mlir::func::FuncOp function, KernelCache &kernels);

Error writeWeights(llvm::ArrayRef<StoredWeights> weights, OutputFile &file);
nlohmann::ordered_json describeSchedule(const Schedule &schedule);

} // namespace tenon::cpu
