#include "accuracy/Evaluation.h"

namespace tenon {

int64_t Evaluation::correct() const {
  return llvm::count_if(llvm::zip(predictions, labels),
                        [](auto pair) { return std::get<0>(pair) == std::get<1>(pair); });
}

std::optional<int64_t> Evaluation::correctWithin(int64_t count) const {
  if (ranks.empty())
    return std::nullopt;
  return llvm::count_if(ranks, [count](int64_t rank) { return rank < count; });
}

std::vector<int64_t> differingSamples(const Evaluation &first, const Evaluation &second) {
  std::vector<int64_t> samples;
  for (auto [sample, one, other] : llvm::enumerate(first.predictions, second.predictions))
    if (one != other)
      samples.push_back(static_cast<int64_t>(sample));
  return samples;
}

} // namespace tenon
