#include "targets/nvdla/plan/Planning.h"

#include <cmath>
#include <ranges>

namespace tenon::nvdla::compiler {
namespace {

bool keepsScale(const Layer &layer) { return layer.is<Pooling, Move, Alias>(); }

Status takeScaleFromRange(Map &map) {
  NVDLA_REQUIRE(map.range,
                "int8 needs the range of {}, and there is none; give --calibration a table that has it "
                "(tenon calibrate writes one), or use a model that quantises it",
                map.source);
  NVDLA_REQUIRE(map.range->peak() <= std::numeric_limits<float>::max(), "the range of {} is not finite",
                map.source);
  // Only zeros lie in an empty range, and any scale holds them.
  map.scale = std::max<double>(map.range->peak(), std::numeric_limits<float>::min()) / INT8_MAX;
  return {};
}

bool canTakeScale(const Map &part, const Layer &producer, int uses, double scale) {
  if (part.isPinned || keepsScale(producer))
    return std::abs(part.scale / scale - 1) < 1e-6;
  // Other readers lose at most one bit.
  return uses == 1 || (scale >= part.scale && scale <= 2 * part.scale);
}

/// Lets producers write the parts of channel concatenations in place. Outer ones go first, since they decide
/// the scale.
void placeParts(Network &network) {
  const std::vector<int> uses = network.useCounts(), producers = network.producers();
  for (const Layer &layer : std::views::reverse(network.layers)) {
    const auto *join = std::get_if<Join>(&layer.work);
    if (!join)
      continue;
    const Map &whole = network.maps[layer.output];
    for (const auto &[id, corner] : join->parts) {
      Map &part = network.maps[id];
      if (part.extent.n != whole.extent.n || part.extent.plane() != whole.extent.plane() ||
          producers[id] < 0 || part.parent != noMap || std::ranges::count(network.outputs, id) != 0 ||
          !canTakeScale(part, network.layers[producers[id]], uses[id], whole.scale))
        continue;
      part.parent = layer.output;
      part.channelInParent = corner.c;
      part.scale = whole.scale;
    }
  }
}

/// Passes scales on through the layers that cannot change them. A map whose scale thereby leaves its
/// concatenation's is copied into that after all.
void passScalesOn(Network &network) {
  for (const Layer &layer : network.layers) {
    if (!keepsScale(layer))
      continue;
    Map &map = network.maps[layer.output];
    map.scale = network.maps[layer.input].scale;
    if (layer.is<Alias>())
      map.parent = layer.input;
    else if (map.parent != noMap && std::abs(network.maps[map.parent].scale / map.scale - 1) > 1e-6)
      map.parent = noMap;
  }
}

} // namespace

Status assignScales(Network &network) {
  if (network.hardware.isInt8()) {
    const std::vector<int> uses = network.useCounts();
    for (MapId map = 0; map < std::ssize(network.maps); ++map)
      if (!network.maps[map].constant.empty() ||
          (uses[map] > 0 && std::ranges::count(network.inputs, map) != 0))
        NVDLA_CHECK(takeScaleFromRange(network.maps[map]));
    for (const Layer &layer : network.layers)
      if (!keepsScale(layer))
        NVDLA_CHECK(takeScaleFromRange(network.maps[layer.output]));
  }
  passScalesOn(network);
  placeParts(network);
  passScalesOn(network);
  return {};
}

} // namespace tenon::nvdla::compiler
