#include "verify/localise/Elements.h"

#include "reference/Numbers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tenon::localise {
namespace {

constexpr size_t mostRuns = 4;

/// "index 3", or "indices 0 to 7, 9".
std::string describeIndices(const std::vector<bool> &marked) {
  std::vector<std::string> runs;
  for (auto first = std::ranges::find(marked, true); first != marked.end();) {
    const auto end = std::find(first, marked.end(), false);
    const int64_t from = first - marked.begin(), to = end - marked.begin() - 1;
    runs.push_back(from == to ? fmt::format("{}", from) : fmt::format("{} to {}", from, to));
    first = std::find(end, marked.end(), true);
  }
  const auto count = std::ranges::count(marked, true);
  if (runs.size() > mostRuns)
    return fmt::format("{} indices ({}, {}, ..., {})", count, runs[0], runs[1], runs.back());
  return fmt::format("{} {}", count == 1 ? "index" : "indices", fmt::join(runs, ", "));
}

std::vector<int64_t> findWrong(const Tensor &actual, const Tensor &expected,
                               const compare::Tolerance &limit) {
  const std::vector<double> got = reference::loadAll<double>(actual);
  const std::vector<double> wanted = reference::loadAll<double>(expected);
  double largest = 0;
  for (const double value : wanted)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const bool exact = !isFloat(actual.type()) || byteSizeOf(actual.type()) == 1;
  std::vector<int64_t> wrong;
  for (size_t index = 0; index < got.size(); ++index) {
    if (got[index] == wanted[index] || (std::isnan(got[index]) && std::isnan(wanted[index])))
      continue;
    const double error = std::abs(got[index] - wanted[index]);
    const double own = limit.magnitudes.empty() ? 0 : limit.magnitudes[index % limit.magnitudes.size()];
    if (exact || !std::isfinite(error) ||
        error > limit.absolute + limit.relative * std::abs(wanted[index]) + limit.ofLargest * largest +
                    limit.ofMagnitude * own)
      wrong.push_back(static_cast<int64_t>(index));
  }
  return wrong;
}

} // namespace

Tensor copyOf(const Tensor &tensor) {
  Tensor copy(tensor.type(), tensor.shape());
  std::copy_n(tensor.bytes(), tensor.byteSize(), copy.mutableBytes());
  return copy;
}

bool holds(const void *memory, const Tensor &tensor) {
  return tensor.size() == 0 || memory == tensor.bytes() ||
         std::memcmp(memory, tensor.bytes(), tensor.byteSize()) == 0;
}

bool areIdentical(const Tensor &a, const Tensor &b) {
  return a.type() == b.type() && a.shape() == b.shape() && holds(a.bytes(), b);
}

std::string locateWrongElements(const Tensor &actual, const Tensor &expected,
                                const compare::Tolerance &tolerance) {
  if (actual.type() != expected.type() || actual.shape() != expected.shape() || actual.size() < 2)
    return "";
  const std::vector<int64_t> wrong = findWrong(actual, expected, tolerance);
  if (wrong.empty())
    return "";
  const Extents strides = rowMajorStrides(actual.shape());
  std::vector<std::string> places;
  for (int64_t axis = 0; axis < actual.rank(); ++axis) {
    std::vector<bool> marked(actual.shape()[axis]);
    for (const int64_t index : wrong)
      marked[index / strides[axis] % actual.shape()[axis]] = true;
    if (std::ranges::find(marked, false) != marked.end())
      places.push_back(fmt::format("{} of axis {}", describeIndices(marked), axis));
  }
  if (places.empty())
    return "The wrong elements are spread over the whole tensor.";
  return fmt::format("The wrong elements lie at {}.", fmt::join(places, "; "));
}

} // namespace tenon::localise
