#include "approximate/Knobs.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon {
namespace {

constexpr int64_t shortestPeriod = 2, longestPeriod = 4;
constexpr int64_t firstPerforation = 121, firstSampling = 231;

std::string nameOf(const Skipping &skipping) {
  return fmt::format("{}{}", skipping.kind == Skipping::FilterElements ? "samp" : "perf", skipping.number());
}

} // namespace

int Skipping::number() const {
  const int64_t earlierOffsets = period * (period - 1) / 2 - 1;
  if (kind == FilterElements)
    return static_cast<int>(firstSampling + earlierOffsets + offset);
  return static_cast<int>(firstPerforation + 2 * earlierOffsets + (kind == Rows ? period : 0) + offset);
}

std::vector<Skipping> allSkippings() {
  std::vector<Skipping> all;
  for (const Skipping::Kind kind : {Skipping::Columns, Skipping::Rows, Skipping::FilterElements})
    for (int64_t period = shortestPeriod; period <= longestPeriod; ++period)
      for (int64_t offset = 0; offset < period; ++offset)
        all.push_back({kind, period, offset});
  std::ranges::sort(all, {}, &Skipping::number);
  return all;
}

std::optional<Skipping> skippingNumbered(int number) {
  for (const Skipping &skipping : allSkippings())
    if (skipping.number() == number)
      return skipping;
  return std::nullopt;
}

std::string nameOf(const Knobs &knobs) {
  const std::optional<Skipping> skipping = skippingNumbered(knobs.skipping);
  if (!skipping)
    return nameOf(knobs.precision);
  if (knobs.precision == Precision::Fp32)
    return nameOf(*skipping);
  return fmt::format("{}+{}", nameOf(knobs.precision), nameOf(*skipping));
}

Expected<Knobs> knobsNamed(std::string_view name) {
  const std::vector<Skipping> skippings = allSkippings();
  std::optional<Precision> precision;
  int number = 0;
  for (const llvm::StringRef part : llvm::split(name, '+')) {
    const std::string word = part.trim().lower();
    const auto skipping = llvm::find_if(skippings, [&](const Skipping &one) { return nameOf(one) == word; });
    if (!precision && precisionNamed(word))
      precision = precisionNamed(word);
    else if (number == 0 && skipping != skippings.end())
      number = skipping->number();
    else
      return badInput("'{}' is not a knob; write fp32, bf16, fp16 or int8, or one of perf121 to perf138 and "
                      "samp231 to samp239, or one of each joined by +",
                      name);
  }
  return Knobs{precision.value_or(Precision::Fp32), number};
}

} // namespace tenon
