#include "targets/cpu/kernels/WinogradTransforms.h"

#include <bit>
#include <cstring>

namespace tenon::cpu {
namespace {

using Term = std::pair<double, Vec>;

Vec addTerm(const Vec &sum, double factor, const Vec &value) {
  if (std::abs(factor) == 1)
    return factor > 0 ? sum + value : sum - value;
  return multiplyAdd(value, value.like(factor), sum);
}

/// Starts from a term whose factor is 1, if there is one, which saves a multiplication.
Vec sumOf(llvm::SmallVector<Term> terms) {
  llvm::erase_if(terms, [](const Term &term) { return term.first == 0; });
  std::ranges::stable_partition(terms, [](const Term &term) { return term.first == 1; });
  Vec sum = terms[0].first == 1 ? terms[0].second : terms[0].second * terms[0].first;
  for (const auto &[factor, value] : llvm::drop_begin(terms))
    sum = addTerm(sum, factor, value);
  return sum;
}

Vec everyOtherTerm(llvm::ArrayRef<double> factors, const Line &values, size_t first, double divisor = 1) {
  llvm::SmallVector<Term> terms;
  for (size_t index = first; index < values.size(); index += 2)
    terms.emplace_back(factors[index] / divisor, values[index]);
  return sumOf(terms);
}

Error writeFilters(llvm::ArrayRef<float> filters, bool asIntegers, OutputFile &file) {
  if (!asIntegers)
    return file.write({reinterpret_cast<const char *>(filters.data()), filters.size() * sizeof(float)});
  std::vector<int16_t> narrow(filters.size());
  llvm::transform(filters, narrow.begin(), [](float filter) { return static_cast<int16_t>(filter); });
  return file.write({reinterpret_cast<const char *>(narrow.data()), narrow.size() * sizeof(int16_t)});
}

} // namespace

Line transformInputLine(const Winograd &winograd, const Line &patch) {
  Line result{everyOtherTerm(winograd.input.front(), patch, 0)};
  for (size_t pair = 1; pair + 1 < patch.size(); pair += 2) {
    const std::vector<double> &factors = winograd.input[pair];
    const double point = factors[patch.size() - 3];
    const Vec even = everyOtherTerm(factors, patch, 0);
    const Vec odd = everyOtherTerm(factors, patch, 1, point);
    result.append({addTerm(even, point, odd), addTerm(even, -point, odd)});
  }
  result.push_back(everyOtherTerm(winograd.input.back(), patch, 1));
  return result;
}

Line transformOutputLine(const Winograd &winograd, const Line &products) {
  // Even powers of two opposite points are equal, and odd ones are opposite.
  Line sumsAndDifferences;
  for (size_t pair = 1; pair + 1 < products.size(); pair += 2)
    sumsAndDifferences.append({products[pair] + products[pair + 1], products[pair] - products[pair + 1]});
  Line result;
  for (auto [power, factors] : llvm::enumerate(winograd.output)) {
    llvm::SmallVector<Term> terms{{factors.front(), products.front()}, {factors.back(), products.back()}};
    for (size_t pair = 1; pair + 1 < products.size(); pair += 2)
      terms.emplace_back(factors[pair], sumsAndDifferences[pair - 1 + power % 2]);
    result.push_back(sumOf(terms));
  }
  return result;
}

Packing packWinogradFilters(const Winograd &winograd, const FilterLayout &layout) {
  const int64_t perLane = winograd.channelsPerLane();
  const int64_t panelSize =
      llvm::divideCeilSigned(layout.inputChannels, perLane) * perLane * layout.panelWidth;
  // Positions that lie a power of two apart would all fall in one set of the cache while they are written.
  const int64_t positionSize = layout.panelsPerGroup * panelSize, positionStride = positionSize + 16;
  auto write = [=](const Tensor &weights, OutputFile &file) -> Error {
    std::array<float, Winograd::window * Winograd::window> taps{};
    const int64_t groupWidth = layout.panelsPerGroup * layout.panelWidth;
    std::vector<float> group;
    for (int64_t first = 0; first < layout.groups * groupWidth; first += groupWidth) {
      group.assign(winograd.positions() * positionStride, 0);
      for (int64_t channel = 0; channel < layout.inputChannels; ++channel)
        for (int64_t column = 0; column < std::min(groupWidth, layout.outputChannels - first); ++column) {
          std::memcpy(taps.data(),
                      weights.bytes() + ((first + column) * layout.inputChannels + channel) * sizeof taps,
                      sizeof taps);
          const int64_t place =
              column / layout.panelWidth * panelSize +
              (channel / perLane * layout.panelWidth + column % layout.panelWidth) * perLane +
              channel % perLane;
          if (winograd.isInteger())
            for (float &tap : taps)
              tap = static_cast<float>(std::bit_cast<int32_t>(tap));
          winograd.transformFilter(taps.data(), &group[place], positionStride);
        }
      for (int64_t position = 0; position < winograd.positions(); ++position)
        TENON_CHECK(writeFilters(llvm::ArrayRef(group).slice(position * positionStride, positionSize),
                                 winograd.isInteger(), file));
    }
    return Error::success();
  };
  return {layout.groups * winograd.positions() * positionSize * static_cast<int64_t>(sizeof(float)) / perLane,
          write};
}

} // namespace tenon::cpu
