#include "verify/localise/Bounded.h"

#include "reference/Numbers.h"
#include "verify/Judge.h"
#include "verify/localise/Elements.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace tenon::localise {

Tensor widened(const Tensor &tensor) {
  Tensor wide(ElementType::Float64, tensor.shape());
  reference::load<double>(tensor, 0, 1, wide.mutableElements<double>());
  return wide;
}

bool Bounded::hasUnbounded() const {
  return low && high &&
         !std::ranges::equal(low->elements<double>(), high->elements<double>(), std::not_fn(isUnbounded));
}

Tensor Bounded::lowEnd() const { return low ? *low : widened(value); }
Tensor Bounded::highEnd() const { return high ? *high : widened(value); }

Ends::Ends(Tensor value) : result{std::move(value)} {
  low = result.low.emplace(widened(result.value)).mutableElements<double>();
  high = result.high.emplace(copyOf(*result.low)).mutableElements<double>();
}

void Ends::include(const Tensor &possible) {
  const Tensor wide = possible.type() == ElementType::Float64 ? possible.aligned() : widened(possible);
  const std::span<const double> values = wide.elements<double>();
  for (int64_t index = 0; index < size(); ++index) {
    if (std::isnan(values[index]) != std::isnan(low[index])) {
      release(index);
      continue;
    }
    low[index] = std::min(low[index], values[index]);
    high[index] = std::max(high[index], values[index]);
  }
}

Bounded Ends::finish() {
  if (isFloat(result.value.type()))
    fitToFloats();
  else
    fitToIntegers();
  return result;
}

void Ends::fitToFloats() {
  const compare::FloatFormat format = compare::formatOf(viewOf(result.value).type);
  // Types of one byte are only ever cast to, and the cast has dealt with their range.
  if (byteSizeOf(result.value.type()) == 1)
    return;
  const double largest = (1 - format.unitRoundoff) * 4 / format.smallestNormal;
  for (int64_t index = 0; index < size(); ++index) {
    if (low[index] > 2 * largest)
      low[index] = HUGE_VAL;
    if (high[index] < -2 * largest)
      high[index] = -HUGE_VAL;
    if (high[index] > largest)
      high[index] = HUGE_VAL;
    if (low[index] < -largest)
      low[index] = -HUGE_VAL;
  }
}

void Ends::fitToIntegers() {
  const ElementType type = result.value.type();
  const double count = std::ldexp(1, type == ElementType::Bool ? 1 : bitWidthOf(type));
  const double least = isSignedInteger(type) ? -count / 2 : 0, most = least + count - 1;
  for (int64_t index = 0; index < size(); ++index) {
    if (low[index] == high[index])
      continue;
    const bool wraps = low[index] < least || high[index] > most;
    low[index] = wraps ? least : std::floor(low[index]);
    high[index] = wraps ? most : std::ceil(high[index]);
  }
}

Allowance allowanceFor(const Tensor &actual, const Bounded &bound) {
  if (!bound.low || !bound.high)
    return {bound.value, compare::Tolerance::exact()};
  Allowance allowance{copyOf(bound.value),
                      {.ofMagnitude = 1, .magnitudes = reference::loadAll<double>(bound.value)}};
  const std::vector<double> results = reference::loadAll<double>(actual);
  const std::span<const double> low = bound.low->elements<double>(), high = bound.high->elements<double>();
  const size_t width = byteSizeOf(actual.type());
  const bool takesTolerance = isFloat(actual.type()) && width > 1;
  for (size_t index = 0; index < results.size(); ++index) {
    const double got = results[index], wanted = allowance.tolerance.magnitudes[index];
    allowance.tolerance.magnitudes[index] = got < wanted ? wanted - low[index] : high[index] - wanted;
    if (takesTolerance && std::isfinite(got) && std::isfinite(wanted))
      continue;
    // These are compared exactly, so one that is in range becomes the expected element.
    if (std::isnan(got) ? isUnbounded(low[index], high[index])
                        : low[index] < high[index] && low[index] <= got && got <= high[index])
      std::memcpy(allowance.expected.mutableBytes() + index * width, actual.bytes() + index * width, width);
  }
  return allowance;
}

bool liesWithin(const Tensor &actual, const Bounded &bound) {
  if (actual.type() != bound.value.type() || actual.shape() != bound.value.shape())
    return false;
  const Allowance allowance = allowanceFor(actual, bound);
  return compare::compare(viewOf(actual), viewOf(allowance.expected), allowance.tolerance).passed;
}

} // namespace tenon::localise
