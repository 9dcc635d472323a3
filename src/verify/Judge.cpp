#include "verify/Judge.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace tenon {
namespace {

std::vector<compare::TensorView> viewsOf(llvm::ArrayRef<Tensor> tensors) {
  std::vector<compare::TensorView> views(tensors.size());
  std::ranges::transform(tensors, views.begin(), viewOf);
  return views;
}

compare::Tolerance limitOf(InnerRounding rounding) {
  switch (rounding) {
  case InnerRounding::Float32:
    return compare::Tolerance::endToEnd(compare::Type::Float32);
  case InnerRounding::Float16:
    return compare::Tolerance::endToEnd(compare::Type::Float16);
  case InnerRounding::BFloat16:
    return compare::Tolerance::endToEnd(compare::Type::BFloat16);
  case InnerRounding::Quantised:
    // A sum that rounds to the next step changes everything after it by about a step.
    return {.relative = 2e-2, .ofLargest = 1e-1, .rmsRelative = 5e-2};
  case InnerRounding::Requantised:
    // Every layer rounds differently from the judge, and not only those near a tie.
    return {.relative = 2e-2, .ofLargest = 1.5e-1, .rmsRelative = 1e-1};
  case InnerRounding::None:
    break;
  }
  return compare::Tolerance::exact();
}

} // namespace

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
    pairs.parts.resize(pairs.names.size(), port.last());
  }
  return pairs;
}

compare::Tolerance limitFor(ElementType type, const GivenLimits &given, InnerRounding rounding) {
  compare::Tolerance limit = compare::Tolerance::endToEnd(static_cast<compare::Type>(type));
  if (const compare::Tolerance inner = limitOf(rounding); inner.rmsRelative > limit.rmsRelative)
    limit = inner;
  if (!given.absolute && !given.relative)
    return limit;
  return {.absolute = given.absolute.value_or(limit.absolute),
          .relative = given.relative.value_or(limit.relative),
          .ofLargest = given.absolute ? 0 : limit.ofLargest};
}

compare::SetComparison judgeOutputs(const PairedOutputs &pairs, const OutputLimits &limits) {
  std::vector<compare::Tolerance> tolerances;
  for (auto [expected, part] : llvm::zip(pairs.expected, pairs.parts))
    tolerances.push_back(
        limitFor(expected.type(), limits.given,
                 part < limits.roundings.size() ? limits.roundings[part] : InnerRounding::None));
  return compare::compareAll(viewsOf(pairs.actual), viewsOf(pairs.expected), tolerances);
}

compare::SetComparison judgeOutputs(llvm::ArrayRef<Tensor> actual, llvm::ArrayRef<Tensor> expected) {
  return compare::compareAll(viewsOf(actual), viewsOf(expected));
}

} // namespace tenon
