#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

Interval Step::valueRange() const {
  const auto [low, high] = std::ranges::minmax(values);
  return {low, high};
}

std::vector<MapId> Layer::reads() const {
  std::vector<MapId> maps;
  if (const auto *join = std::get_if<Join>(&work))
    for (const Join::Part &part : join->parts)
      maps.push_back(part.map);
  else
    maps.push_back(input);
  for (const Step &step : steps)
    if (step.operand != noMap)
      maps.push_back(step.operand);
  return maps;
}

MapId Network::addMap(const Extent &extent, std::string source) {
  maps.push_back({.extent = extent, .source = std::move(source)});
  return static_cast<MapId>(maps.size() - 1);
}

View Network::whole(MapId map, int64_t image) const {
  const Extent extent = extentOf(map);
  return {map, image, 0, 0, extent.c, extent.h, extent.w, extent.w};
}

std::vector<int> Network::useCounts() const {
  std::vector<int> counts(maps.size());
  for (const Layer &layer : layers)
    for (const MapId map : layer.reads())
      ++counts[map];
  for (const MapId map : outputs)
    ++counts[map];
  return counts;
}

std::vector<int> Network::producers() const {
  std::vector<int> places(maps.size(), -1);
  for (int place = 0; place < std::ssize(layers); ++place)
    places[layers[place].output] = place;
  return places;
}

} // namespace tenon::nvdla::compiler
