#include "driver/Folding.h"

#include "driver/Loadable.h"
#include "driver/Replay.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon {
namespace {

std::vector<double> numbersOf(const CompileOptions &options, const std::string &name) {
  std::vector<double> numbers;
  if (const auto given = options.targetOptions.find(name); given != options.targetOptions.end())
    for (const llvm::StringRef word : llvm::split(given->second, ','))
      llvm::to_float(word.trim(), numbers.emplace_back());
  return numbers;
}

using Change = double (*)(double value, double mean, double deviation);

Tensor changedByChannel(const Tensor &tensor, const Folding &folding, Change change) {
  if (folding.empty() || !isFloat(tensor.type()))
    return tensor;
  const int64_t channelSize = tensor.rank() < 2 ? 1 : elementCount(tensor.shape().drop_front(2));
  Tensor result(tensor.type(), tensor.shape());
  for (int64_t index = 0, size = tensor.size(); index < size; ++index) {
    const auto pick = [&](const std::vector<double> &numbers, double absent) {
      return numbers.empty() ? absent : numbers[index / channelSize % std::ssize(numbers)];
    };
    result.setDouble(index,
                     change(tensor.getDouble(index), pick(folding.mean, 0), pick(folding.deviation, 1)));
  }
  return result;
}

} // namespace

Tensor Folding::applied(const Tensor &raw) const {
  return changedByChannel(raw, *this,
                          [](double x, double shift, double spread) { return (x - shift) / spread; });
}

Tensor Folding::undone(const Tensor &input) const {
  return changedByChannel(input, *this,
                          [](double x, double shift, double spread) { return x * spread + shift; });
}

Folding foldingOf(const CompileOptions &options) {
  return {numbersOf(options, "fold-mean"), numbersOf(options, "fold-std")};
}

Expected<Folding> foldingOf(const std::string &model, const CompileOptions &options) {
  if (!isArtefact(model))
    return foldingOf(options);
  const std::optional<Replay> replay =
      recordedReplay(isLoadable(model) ? TENON_TRY(readLoadable(model, options.config)).metadata
                                       : TENON_TRY(describeArtefact(model)).metadata);
  return replay ? foldingOf(replay->options) : Folding();
}

} // namespace tenon
