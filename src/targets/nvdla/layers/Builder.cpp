#include "targets/nvdla/layers/Builder.h"

#include <cmath>

namespace tenon::nvdla::compiler {
namespace {

/// Whether a limit is beyond every number that the hardware holds.
bool limitsNothing(const Step &step, const Hardware &hardware) {
  const double largest = hardware.isInt8() ? std::numeric_limits<float>::max() : maxHalf;
  return step.isConstant() && ((step.kind == Step::Max && step.valueRange().high <= -largest) ||
                               (step.kind == Step::Min && step.valueRange().low >= largest));
}

} // namespace

Arrangement Builder::elementsOf(MapId map) const {
  const Extent extent = extentOf(map);
  return Arrangement::identity(std::array{extent.n, extent.c, extent.h, extent.w});
}

MapId Builder::add(Work work, MapId input, const Extent &result) {
  const MapId output = network.addMap(result, source);
  network.layers.push_back({std::move(work), input, output, {}, nodes});
  return output;
}

Status checkConstants(std::span<const float> values, const Hardware &hardware) {
  for (const float value : values) {
    NVDLA_REQUIRE(std::isfinite(value), "it has the constant {}, and NVDLA holds only finite numbers", value);
    NVDLA_REQUIRE(hardware.isInt8() || std::abs(value) <= maxHalf, "its constant {} is too large for fp16",
                  value);
  }
  return {};
}

Result<MapId> addConstant(Builder &builder, const Extent &extent, std::vector<float> values) {
  NVDLA_CHECK(checkConstants(values, builder.hardware()));
  const MapId map = builder.network.addMap(extent, "a constant");
  const auto [low, high] = std::ranges::minmax(values);
  builder.network.maps[map].range = Interval{low, high};
  builder.network.maps[map].constant = std::move(values);
  return map;
}

Result<MapId> addStep(Builder &builder, MapId input, Step step) {
  if (limitsNothing(step, builder.hardware()))
    return input;
  NVDLA_CHECK(checkConstants(step.values, builder.hardware()));
  if (step.isConstant() && step.valueRange().low == step.valueRange().high)
    step.values.resize(1);
  NVDLA_REQUIRE(step.kind != Step::Leak || step.valueRange().peak() <= INT16_MAX,
                "its slope of {} is too steep for SDP's multiplier", step.valueRange().peak());
  if (step.kind == Step::Curve && !builder.hardware().configuration.hasYStage)
    return builder.add(Lookup{step.curve}, input, builder.extentOf(input));
  const MapId output = builder.add(Pointwise{}, input, builder.extentOf(input));
  builder.network.layers.back().steps.push_back(std::move(step));
  return output;
}

Result<MapId> addQuantisation(Builder &builder, MapId input, const Interval &range, double scale) {
  // Saturation sets the limits that lie at the ends of int8.
  MapId limited = input;
  if (range.low > (INT8_MIN + 0.5) * scale)
    limited = NVDLA_TRY(addStep(builder, limited, {Step::Max, {static_cast<float>(range.low)}}));
  if (range.high < (INT8_MAX - 0.5) * scale)
    limited = NVDLA_TRY(addStep(builder, limited, {Step::Min, {static_cast<float>(range.high)}}));
  const MapId output = builder.add(Pointwise{}, limited, builder.extentOf(input));
  builder.network.maps[output].range = Interval{std::max(range.low, -INT8_MAX * scale), range.high};
  builder.network.maps[output].isPinned = true;
  return output;
}

Result<MapId> addResponseNorm(Builder &builder, MapId input, const ResponseNorm &norm) {
  NVDLA_REQUIRE(norm.size % 2 == 1 && norm.size >= 3 && norm.size <= 9,
                "it normalises over {} channels, and CDP takes 3, 5, 7 or 9", norm.size);
  NVDLA_REQUIRE(norm.bias > 0 && norm.factor >= 0 && norm.power >= 0 && std::isfinite(norm.factor) &&
                    std::pow(norm.bias, -norm.power) <= maxHalf,
                "CDP's table needs a positive bias, and an alpha and a beta that are not negative");
  const Extent extent = builder.extentOf(input);
  NVDLA_REQUIRE(extent.c <= maxExtent, "it has {} channels, and CDP takes {}", extent.c, maxExtent);
  return builder.add(norm, input, extent);
}

Result<MapId> addSoftmax(Builder &builder, MapId input, int64_t length, int64_t inner) {
  NVDLA_REQUIRE(length <= UINT16_MAX, "it has {} classes, and the host's softmax takes {}", length,
                UINT16_MAX);
  const Extent extent = builder.extentOf(input), rows{extent.size() / length, length};
  const int64_t outer = rows.n / inner;
  constexpr std::array<int64_t, 3> swap{0, 2, 1};
  const MapId scores = NVDLA_TRY(addMove(
      builder, input, rows, Arrangement::identity(std::array{outer, length, inner}).transposed(swap)));
  return addMove(builder, builder.add(Softmax{}, scores, rows), extent,
                 Arrangement::identity(std::array{outer, inner, length}).transposed(swap));
}

} // namespace tenon::nvdla::compiler
