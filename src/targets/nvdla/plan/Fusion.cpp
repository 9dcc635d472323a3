#include "targets/nvdla/plan/Planning.h"
#include "targets/nvdla/plan/Stages.h"

#include <cmath>

namespace tenon::nvdla::compiler {
namespace {

template <typename Operation>
void combine(Step &step, const Step &other, Operation operation) {
  std::vector<float> values(std::max(step.values.size(), other.values.size()));
  for (size_t place = 0; place < values.size(); ++place)
    values[place] = static_cast<float>(operation(valueAt(step, place), valueAt(other, place)));
  step.values = std::move(values);
}

/// Keeps any run of factors and terms by channel as one factor and then one term.
void append(std::vector<Step> &steps, const Step &step, const Extent &extent) {
  auto endsWith = [&](Step::Kind kind) {
    return !steps.empty() && steps.back().kind == kind && isByChannel(steps.back(), extent) &&
           isByChannel(step, extent);
  };
  if (step.kind == Step::Add && endsWith(Step::Add)) {
    combine(steps.back(), step, std::plus());
  } else if (step.kind == Step::Multiply && endsWith(Step::Multiply)) {
    combine(steps.back(), step, std::multiplies());
  } else if (step.kind == Step::Multiply && endsWith(Step::Add)) {
    Step term = std::move(steps.back());
    steps.pop_back();
    combine(term, step, std::multiplies());
    append(steps, step, extent);
    steps.push_back(std::move(term));
  } else if (!step.isRelu() || steps.empty() || !steps.back().isRelu()) {
    steps.push_back(step);
  }
}

class Fuser {
public:
  explicit Fuser(Network &network)
      : network(network), uses(network.useCounts()), producers(network.producers()) {}

  void run() {
    for (Layer &layer : network.layers) {
      if (!layer.is<Pointwise>())
        continue;
      // The later operand is tried first, which keeps the earlier one's layer where it is.
      if (canSwap(layer) && producers[layer.steps[0].operand] > producers[layer.input])
        std::swap(layer.input, layer.steps[0].operand);
      if (absorbProducer(layer) || !canSwap(layer))
        continue;
      std::swap(layer.input, layer.steps[0].operand);
      absorbProducer(layer);
    }
    std::erase_if(network.layers, [](const Layer &layer) { return layer.output == noMap; });
  }

private:
  bool canSwap(const Layer &layer) const {
    return layer.steps.size() == 1 && layer.steps[0].operand != noMap &&
           network.extentOf(layer.steps[0].operand) == network.extentOf(layer.input);
  }

  /// Merged constants may have left the range that each had alone.
  bool staysInRange(const Layer &layer, const std::vector<Step> &steps, const Stages &stages) const {
    const double largest = network.hardware.isInt8() ? std::numeric_limits<float>::max() : maxHalf;
    if (stages.filterScale) {
      const double limit = largest / stages.filterScale->valueRange().peak();
      if (std::ranges::any_of(std::get<Convolution>(layer.work).weights,
                              [&](float weight) { return std::abs(weight) > limit; }))
        return false;
    }
    return std::ranges::all_of(
        steps, [&](const Step &step) { return !step.isConstant() || step.valueRange().peak() <= largest; });
  }

  bool fits(const Layer &layer, const std::vector<Step> &steps) const {
    const std::optional<Stages> stages =
        arrangeStages(steps, layer.is<Convolution>(), network.extentOf(layer.output), network.hardware);
    return stages && staysInRange(layer, steps, *stages);
  }

  /// Whether storing the result in int8 does all that the layer does.
  bool onlySaturates(const Layer &layer) const {
    const std::optional<Interval> &range = network.maps[layer.output].range;
    return network.hardware.isInt8() && range && layer.steps.size() == 1 &&
           layer.steps[0].kind == Step::Min && layer.steps[0].isConstant() &&
           layer.steps[0].valueRange().low >= range->peak();
  }

  bool absorbProducer(Layer &layer) {
    const MapId middle = layer.input;
    if (producers[middle] < 0 || uses[middle] != 1 || network.maps[middle].isPinned)
      return false;
    Layer &producer = network.layers[producers[middle]];
    if (!producer.is<Convolution, Pointwise>())
      return false;
    std::vector<Step> steps = producer.steps;
    for (Step step : layer.steps) {
      if (const std::optional<Interval> &range = network.maps[middle].range;
          step.kind == Step::Curve && network.hardware.isInt8() && range && range->peak() > 0)
        step.knee = std::min(step.knee, 2 * range->peak());
      append(steps, step, network.extentOf(middle));
    }
    if (!fits(producer, steps)) {
      if (!onlySaturates(layer))
        return false;
      steps = producer.steps;
      network.maps[layer.output].isPinned = true;
    }
    for (const std::string &node : layer.nodes)
      if (std::ranges::find(producer.nodes, node) == producer.nodes.end())
        producer.nodes.push_back(node);
    layer = {std::move(producer.work), producer.input, layer.output, std::move(steps),
             std::move(producer.nodes)};
    producer.output = noMap;
    return true;
  }

  Network &network;
  std::vector<int> uses, producers;
};

} // namespace

void fuse(Network &network) { Fuser(network).run(); }

} // namespace tenon::nvdla::compiler
