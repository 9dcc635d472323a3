#include "accuracy/tune/Ladder.h"

namespace tenon::tune {
namespace {

struct Step {
  size_t layer = 0;
  const Choice *to = nullptr;
  /// Disturbance for each unit of time saved.
  double price = 0;
};

std::optional<Step> cheapestStep(llvm::ArrayRef<std::vector<Choice>> layers,
                                 llvm::ArrayRef<const Choice *> current) {
  std::optional<Step> best;
  for (const auto [layer, choices, from] : llvm::enumerate(layers, current))
    for (const Choice &to : choices) {
      if (to.time >= from->time)
        continue;
      const double price = (to.disturbance - from->disturbance) / (from->time - to.time);
      if (!best || price < best->price)
        best = Step{layer, &to, price};
    }
  return best;
}

Rung rungOf(llvm::ArrayRef<const Choice *> choices) {
  Rung rung;
  for (const Choice *choice : choices) {
    rung.setting.push_back(choice->knobs);
    rung.time += choice->time;
    rung.disturbance += choice->disturbance;
  }
  return rung;
}

} // namespace

std::vector<Rung> buildLadder(llvm::ArrayRef<std::vector<Choice>> layers) {
  std::vector<const Choice *> current;
  for (const std::vector<Choice> &choices : layers)
    current.push_back(&choices.front());
  std::vector<Rung> ladder{rungOf(current)};
  while (const std::optional<Step> step = cheapestStep(layers, current)) {
    current[step->layer] = step->to;
    ladder.push_back(rungOf(current));
  }
  return ladder;
}

} // namespace tenon::tune
