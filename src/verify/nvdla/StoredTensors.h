// Copies the graph's values out of the simulated device's memory while a loadable runs.
#pragma once

#include "driver/Loadable.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <nlohmann/json_fwd.hpp>

namespace tenon::nvdla_check {

struct Stored {
  /// In the value's own type and shape.
  Tensor tensor;
  /// What a unit is worth, in int8.
  double step = 1;
  bool isInt8 = false;
  /// Of the layer that finished it; empty for an input.
  std::string engines;

  /// The nearest that the device could hold, and the same without rounding.
  Tensor rounded(const Tensor &exact) const;
  Tensor clipped(const Tensor &exact) const;
};

struct StoredRun {
  /// In the order in which they were finished.
  llvm::MapVector<mlir::Value, Stored> values;
  std::vector<Tensor> outputs;
};

/// `record` is the target's for the partition `function`, and says where each value lies.
Expected<StoredRun> runAndCopy(const nvdla::Program &program, mlir::func::FuncOp function,
                               const nlohmann::ordered_json &record, bool isInt8,
                               llvm::ArrayRef<Tensor> inputs, int threads);

} // namespace tenon::nvdla_check
