#include "verify/Judge.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace tenon {

compare::TensorView viewOf(const Tensor &tensor) {
  return {static_cast<compare::Type>(tensor.type()), tensor.shape().vec(), tensor.bytes()};
}

Expected<PairedOutputs> pairOutputs(llvm::ArrayRef<Port> ports, llvm::ArrayRef<ModelValue> actual,
                                    llvm::ArrayRef<ModelValue> expected) {
  if (actual.size() != expected.size())
    return badInput("the model has {} outputs, but {} are expected", actual.size(), expected.size());
  PairedOutputs pairs;
  auto add = [&](std::string name, const Tensor &got, const Tensor &wanted) {
    pairs.names.push_back(std::move(name));
    pairs.actual.push_back(got);
    pairs.expected.push_back(wanted);
  };
  auto number = [](int64_t value) { return Tensor::fromIntegers(ElementType::Int64, {}, {value}); };
  for (auto [port, got, wanted] : llvm::zip(ports, actual, expected)) {
    if (got.kind != wanted.kind)
      return badInput("output '{}' is of the kind {}, but {} is expected", port.name, nameOf(got.kind),
                      nameOf(wanted.kind));
    if (isOptional(port.kind))
      add(port.name + ".present", number(got.present ? 1 : 0), number(wanted.present ? 1 : 0));
    if (isSequence(port.kind) && got.present && wanted.present)
      add(port.name + ".length", number(std::ssize(got.items)), number(std::ssize(wanted.items)));
    for (size_t item = 0; item < std::min(got.items.size(), wanted.items.size()); ++item)
      add(isSequence(port.kind) ? fmt::format("{}[{}]", port.name, item) : port.name, got.items[item],
          wanted.items[item]);
  }
  return pairs;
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
