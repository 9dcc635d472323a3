#include "targets/nvdla/plan/Planning.h"

#include <cmath>
#include <ranges>

namespace tenon::nvdla::compiler {
namespace {

bool keepsScale(const Layer &layer) { return layer.is<Pooling, Move, Alias>(); }

bool isSameScale(double first, double second) { return std::abs(first / second - 1) < 1e-6; }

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
    return isSameScale(part.scale, scale);
  // Other readers lose at most one bit.
  return uses == 1 || (scale >= part.scale && scale <= 2 * part.scale);
}

/// The maps whose images are read as one, and so must follow each other in memory.
std::vector<bool> packedMaps(const Network &network) {
  std::vector<bool> packed(network.maps.size());
  for (const Layer &layer : std::views::reverse(network.layers))
    if (layer.is<Alias>() &&
        (packed[layer.output] || network.extentOf(layer.input).n != network.extentOf(layer.output).n))
      packed[layer.input] = true;
  return packed;
}

/// Such as the quantisation of an input that is stored at that scale anyway.
void dropIdleCopies(Network &network) {
  for (Layer &layer : network.layers)
    if (layer.is<Pointwise>() && layer.steps.empty() &&
        std::ranges::count(network.outputs, layer.output) == 0 &&
        isSameScale(network.maps[layer.input].scale, network.maps[layer.output].scale)) {
      layer.work = Alias{};
      network.maps[layer.input].isPinned = true;
    }
}

/// Lets producers write the parts of channel concatenations in place. Outer ones go first, since they decide
/// the scale.
void placeParts(Network &network) {
  const std::vector<int> uses = network.useCounts(), producers = network.producers();
  const std::vector<bool> packed = packedMaps(network);
  for (const Layer &layer : std::views::reverse(network.layers)) {
    const auto *join = std::get_if<Join>(&layer.work);
    if (!join)
      continue;
    const Map &whole = network.maps[layer.output];
    for (const auto &[id, corner] : join->parts) {
      Map &part = network.maps[id];
      if (part.extent.n != whole.extent.n || part.extent.plane() != whole.extent.plane() ||
          producers[id] < 0 || part.parent != noMap || packed[id] ||
          std::ranges::count(network.outputs, id) != 0 ||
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
    else if (map.parent != noMap && !isSameScale(network.maps[map.parent].scale, map.scale))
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
  dropIdleCopies(network);
  passScalesOn(network);
  placeParts(network);
  passScalesOn(network);
  return {};
}

} // namespace tenon::nvdla::compiler
