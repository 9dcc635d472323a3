#include "verify/Judge.h"

#include <algorithm>

namespace tenon {

compare::TensorView viewOf(const Tensor &tensor) {
  return {static_cast<compare::Type>(tensor.type()), tensor.shape().vec(), tensor.bytes()};
}

compare::SetComparison judgeOutputs(llvm::ArrayRef<Tensor> actual, llvm::ArrayRef<Tensor> expected) {
  auto views = [](llvm::ArrayRef<Tensor> tensors) {
    std::vector<compare::TensorView> result(tensors.size());
    std::ranges::transform(tensors, result.begin(), viewOf);
    return result;
  };
  return compare::compareAll(views(actual), views(expected));
}

} // namespace tenon
