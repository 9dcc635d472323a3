// Runs a few lines of IR.
#pragma once

#include "support/Tensor.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace tenon::reference {

struct Outcome {
  Tensor tensor;
  std::string error;

  std::vector<double> values() const;
  std::vector<int64_t> integers() const;
};

/// The first result of the function `main`.
Outcome runText(const std::string &text, const std::vector<Tensor> &inputs);

/// Runs one operation, written as in "tn.binary add %0, %1". `type` is the result's, as in "2x3xf32".
Outcome runOp(const std::string &op, const std::vector<Tensor> &operands, const std::string &type);

inline Tensor floats(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<double> values) {
  return Tensor::fromDoubles(ElementType::Float32, shape, values);
}

inline Tensor vectorOf(ElementType type, llvm::ArrayRef<int64_t> values) {
  return Tensor::fromIntegers(type, {std::ssize(values)}, values);
}

/// Floats 1, 2, 3 and so on.
inline Tensor counting(llvm::ArrayRef<int64_t> shape) {
  Tensor tensor(ElementType::Float32, shape);
  for (int64_t index = 0; index < tensor.size(); ++index)
    tensor.setInteger(index, index + 1);
  return tensor;
}

} // namespace tenon::reference
