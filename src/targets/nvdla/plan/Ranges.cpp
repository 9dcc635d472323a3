#include "targets/nvdla/plan/Planning.h"

#include <cmath>
#include <ranges>

namespace tenon::nvdla::compiler {
namespace {

using Guess = std::optional<Interval>;

Interval times(const Interval &a, const Interval &b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Interval sampled(const Function &function, const Interval &input) {
  constexpr int samples = 512;
  Interval result;
  for (int sample = 0; sample <= samples; ++sample)
    if (const double value = function(std::lerp(input.low, input.high, double{1} * sample / samples));
        std::isfinite(value))
      result = result.with({value, value});
  return result;
}

Guess afterStep(const Network &network, const Step &step, const Interval &x) {
  if (step.kind == Step::Curve)
    return sampled(step.curve, x);
  const Guess y = step.isConstant() ? step.valueRange() : network.maps[step.operand].range;
  if (!y)
    return std::nullopt;
  switch (step.kind) {
  case Step::Add:
    return Interval{x.low + y->low, x.high + y->high};
  case Step::Multiply:
    return times(x, *y);
  case Step::Max:
    return Interval{std::max(x.low, y->low), std::max(x.high, y->high)};
  case Step::Min:
    return Interval{std::min(x.low, y->low), std::min(x.high, y->high)};
  default:
    return times({std::min(x.low, 0.0), 0}, *y).with({0, x.high});
  }
}

/// Before fusion, so a layer has at most one step, and a convolution none.
Guess forwards(const Network &network, const Layer &layer) {
  if (layer.is<Softmax>())
    return Interval{0, 1};
  if (layer.is<Join>()) {
    Interval all;
    for (const MapId part : layer.reads()) {
      if (!network.maps[part].range)
        return std::nullopt;
      all = all.with(*network.maps[part].range);
    }
    return all;
  }
  const Guess input = network.maps[layer.input].range;
  if (!input)
    return std::nullopt;
  if (const auto *convolution = std::get_if<Convolution>(&layer.work);
      convolution && !convolution->isSynthetic)
    return std::nullopt;
  if (const auto *lookup = std::get_if<Lookup>(&layer.work))
    return sampled(lookup->function, *input);
  if (const auto *norm = std::get_if<ResponseNorm>(&layer.work))
    return times(*input, {0, std::pow(norm->bias, -norm->power)});
  // Padding adds zeros.
  return layer.steps.empty() ? input->with({}) : afterStep(network, layer.steps.front(), *input);
}

/// The values of a layer's inputs that make a difference to its result.
Guess backwards(const Network &network, const Layer &layer) {
  const Guess result = network.maps[layer.output].range;
  const auto *pooling = std::get_if<Pooling>(&layer.work);
  if (!result || (pooling ? pooling->mode == PoolMode::Average : !layer.is<Pointwise, Move, Join, Alias>()))
    return std::nullopt;
  if (layer.steps.empty())
    return result;
  const Step &step = layer.steps.front();
  if (!step.isConstant())
    return std::nullopt;
  const Interval values = step.valueRange();
  if (step.kind == Step::Max || step.kind == Step::Min)
    return result;
  if (step.kind == Step::Add)
    return Interval{result->low - values.high, result->high - values.low};
  if (step.kind == Step::Multiply && values.low * values.high > 0)
    return times(*result, {1 / values.high, 1 / values.low});
  return std::nullopt;
}

void inferForwards(Network &network, bool throughAverages) {
  for (const Layer &layer : network.layers)
    if (Map &map = network.maps[layer.output]; !map.range && (throughAverages || !layer.is<Convolution>()))
      map.range = forwards(network, layer);
}

void inferBackwards(Network &network) {
  std::vector<int> unexplained = network.useCounts();
  std::vector<Interval> needed(network.maps.size());
  for (const Layer &layer : std::views::reverse(network.layers))
    if (const Guess guess = backwards(network, layer))
      for (const MapId read : layer.reads()) {
        needed[read] = needed[read].with(*guess);
        if (Map &map = network.maps[read]; --unexplained[read] == 0 && !map.range) {
          map.range = needed[read];
          map.hasPartialRange = true;
        }
      }
}

} // namespace

void inferRanges(Network &network) {
  // An average seldom comes near its input's peak, so what its readers need is the better guide.
  inferForwards(network, /*throughAverages=*/false);
  inferBackwards(network);
  inferForwards(network, /*throughAverages=*/true);
}

} // namespace tenon::nvdla::compiler
