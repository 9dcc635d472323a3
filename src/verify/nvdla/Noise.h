// How far the NVDLA's arithmetic can move a result, found by computing it again with noise of that size.
//
// Worst-case bounds on hundreds of rounded weights would let a wrong layer through. Noise also follows the
// conditioning of any operation, without a rule for each.
#pragma once

#include "compare/Tolerance.h"
#include "support/Error.h"
#include "support/Tensor.h"

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Value.h>

#include <random>

namespace tenon::nvdla_check {

using Values = llvm::DenseMap<mlir::Value, Tensor>;
using Alteration = llvm::function_ref<Tensor(mlir::Value, Tensor)>;

/// Interprets what `known` lacks of `value`, and adds each result to it after `alter` has had its turn.
Expected<Tensor> compute(mlir::Value value, Values &known, Alteration alter = {});

/// Of the finite elements.
double largestMagnitude(const Tensor &tensor);

class Noise {
public:
  explicit Noise(bool isInt8) : isInt8(isInt8) {}

  /// Each element that is not zero moves by half of `step`, one way or the other.
  Tensor shifted(const Tensor &tensor, double step);
  /// As the hardware rounds `value` inside a layer, whose int8 inputs have steps up to `inputStep`.
  Tensor insideLayer(mlir::Value value, const Tensor &tensor, double inputStep);

private:
  template <typename Move>
  Tensor moved(const Tensor &tensor, Move move);

  bool isInt8;
  std::mt19937_64 engine;
};

/// What a result may differ from `exact` by, given how far runs of `noisy` do. `floor` is the error of
/// storing it.
Expected<compare::Tolerance> toleranceFor(const Tensor &exact, double floor,
                                          llvm::function_ref<Expected<Tensor>()> noisy);

} // namespace tenon::nvdla_check
