#include "targets/nvdla/plan/Stages.h"

namespace tenon::nvdla::compiler {
namespace {

class Arranger {
public:
  Arranger(bool afterConvolution, const Extent &extent, const Hardware &hardware)
      : afterConvolution(afterConvolution), extent(extent), isInt8(hardware.isInt8()) {}

  std::optional<Stages> arrange(const std::vector<const Step *> &steps) const {
    Stages stages;
    int slot = 0;
    for (const Step *step : steps) {
      if (stages.curve)
        return std::nullopt;
      if (step->kind == Step::Curve) {
        stages.curve = step;
        continue;
      }
      if (afterConvolution && step == steps.front() && step->kind == Step::Multiply &&
          isByChannel(*step, extent)) {
        stages.filterScale = step;
        continue;
      }
      for (bool placed = false; !placed; ++slot) {
        if (slot == 2 * unitCount)
          return std::nullopt;
        placed = place(*step, stages.x[slot / unitCount], slot % unitCount, isInt8 && slot < unitCount);
      }
    }
    return stages;
  }

private:
  static constexpr int aluUnit = 0, multiplierUnit = 1, unitCount = 3;

  bool place(const Step &step, Stages::Stage &stage, int unit, bool isScaling) const {
    if (step.isRelu()) {
      // One field chooses between ReLU and PReLU.
      stage.relu = unit > multiplierUnit && !(stage.multiplier && stage.multiplier->kind == Step::Leak);
      return stage.relu;
    }
    const bool multiplies = step.kind == Step::Multiply || step.kind == Step::Leak;
    if (unit != (multiplies ? multiplierUnit : aluUnit) || (isScaling && !suitsScaling(step)))
      return false;
    // A stage reads its operands from one place.
    if (stage.alu && !(isByChannel(*stage.alu, extent) && isByChannel(step, extent)))
      return false;
    (multiplies ? stage.multiplier : stage.alu) = &step;
    return true;
  }

  bool suitsScaling(const Step &step) const {
    return afterConvolution ? step.kind == Step::Add && isByChannel(step, extent)
                            : step.kind == Step::Multiply && step.isConstant();
  }

  bool afterConvolution;
  Extent extent;
  bool isInt8;
};

} // namespace

std::optional<Stages> arrangeStages(const std::vector<Step> &steps, bool afterConvolution,
                                    const Extent &extent, const Hardware &hardware) {
  std::vector<const Step *> order;
  order.reserve(steps.size());
  for (const Step &step : steps)
    order.push_back(&step);
  const Arranger arranger(afterConvolution, extent, hardware);
  if (const std::optional<Stages> stages = arranger.arrange(order))
    return stages;
  // A residual that is added before the bias leaves the bias's stage a free multiplier.
  const auto sums = std::ranges::adjacent_find(order, [](const Step *first, const Step *second) {
    return first->kind == Step::Add && second->kind == Step::Add;
  });
  if (sums == order.end())
    return std::nullopt;
  std::iter_swap(sums, sums + 1);
  return arranger.arrange(order);
}

} // namespace tenon::nvdla::compiler
