// The LSTM, for operators that differ from it only in how they multiply by their weights.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

struct RecurrentWeights {
  /// A matrix of rows times one direction's weights, giving [rows, gates * hidden].
  using Product = llvm::function_ref<Result(Value rows, int64_t direction)>;

  Dim hidden;
  /// Called once for each direction, with the rows of all the steps.
  Product timesInput;
  /// Called inside the loop.
  Product timesState;
};

/// 1 or 2, from the attribute `direction`.
Expected<int64_t> directionCount(Node &node);

/// Reads LSTM's attributes and all its inputs but the weights (1 and 2), and gives its outputs.
Result emitLstm(Emitter &emit, Node &node, const RecurrentWeights &weights);

} // namespace tenon::onnx
