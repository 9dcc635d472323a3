#include "targets/nvdla/plan/MemoryPlan.h"

#include <cmath>
#include <cstring>

namespace tenon::nvdla::compiler {
namespace {

constexpr int64_t alignment = 256, pixelLineAlignment = 32;

void setStrides(Place &place, const Map &map, const Hardware &hardware) {
  const Extent &extent = map.extent;
  place.lineStride = map.isImage
                         ? roundUp(extent.w * imageComponents * hardware.elementBytes(), pixelLineAlignment)
                         : extent.w * hardware.atomBytes();
  place.surfaceStride = extent.h * place.lineStride;
  place.imageStride = divideUp(extent.c, hardware.lanes()) * place.surfaceStride;
}

std::vector<uint8_t> packConstant(const Map &map, const Hardware &hardware) {
  std::vector<int16_t> stored;
  stored.reserve(map.constant.size());
  for (const double value : map.constant)
    stored.push_back(hardware.isInt8() ? static_cast<int16_t>(std::lrint(value / map.scale))
                                       : halfBits(value));
  return packAtoms(stored, map.extent, hardware.lanes(), hardware.elementBytes());
}

struct Tenant {
  MapId root;
  int64_t size, firstLayer, lastLayer, offset = 0;
};

std::vector<Tenant> tenantsOf(const Network &network, const std::vector<Place> &places) {
  std::vector<Tenant> tenants;
  std::vector<int> tenantOf(places.size(), -1);
  for (int64_t time = 0; time < std::ssize(network.layers); ++time) {
    std::vector<MapId> touched = network.layers[time].reads();
    touched.push_back(network.layers[time].output);
    for (const MapId map : touched) {
      const MapId root = places[map].root;
      if (places[root].slot != poolSlot)
        continue;
      if (tenantOf[root] < 0) {
        tenantOf[root] = static_cast<int>(tenants.size());
        tenants.push_back(
            {root, roundUp(network.extentOf(root).n * places[root].imageStride, alignment), time, time});
      }
      tenants[tenantOf[root]].lastLayer = time;
    }
  }
  return tenants;
}

/// The largest go first, each into the lowest gap that is free for as long as it lives.
void sharePool(std::vector<Tenant> tenants, MemoryPlan &plan) {
  std::ranges::stable_sort(tenants, std::greater(), &Tenant::size);
  std::vector<Tenant> placed;
  for (Tenant tenant : tenants) {
    for (const Tenant &other : placed)
      if (other.firstLayer <= tenant.lastLayer && tenant.firstLayer <= other.lastLayer &&
          other.offset < tenant.offset + tenant.size)
        tenant.offset = std::max(tenant.offset, other.offset + other.size);
    for (const Tenant &other : placed)
      if (other.offset < tenant.offset + tenant.size && tenant.offset < other.offset + other.size) {
        const bool isLater = tenant.firstLayer > other.lastLayer;
        plan.places[isLater ? tenant.root : other.root].predecessors.push_back(isLater ? other.root
                                                                                       : tenant.root);
      }
    placed.insert(std::ranges::upper_bound(placed, tenant.offset, {}, &Tenant::offset), tenant);
    plan.places[tenant.root].offset = tenant.offset;
    plan.poolSize = std::max(plan.poolSize, tenant.offset + tenant.size);
  }
}

} // namespace

int64_t Constants::add(const std::vector<uint8_t> &data) {
  const size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<const char *>(data.data()), data.size()});
  for (const auto &[known, offset] : offsetsByHash)
    if (known == hash && offset + data.size() <= bytes.size() &&
        std::equal(data.begin(), data.end(), bytes.begin() + offset))
      return offset;
  const int64_t offset = std::ssize(bytes);
  bytes.insert(bytes.end(), data.begin(), data.end());
  bytes.resize(roundUp(std::ssize(bytes), alignment));
  offsetsByHash.emplace_back(hash, offset);
  return offset;
}

MemoryPlan planMemory(const Network &network, Constants &constants) {
  MemoryPlan plan{std::vector<Place>(network.maps.size())};
  for (MapId id = 0; id < std::ssize(network.maps); ++id) {
    Place &place = plan.places[id];
    const Map &map = network.maps[id];
    for (place.root = id; network.maps[place.root].parent != noMap;)
      place.root = network.maps[place.root].parent;
    setStrides(place, map, network.hardware);
    place.slot = map.constant.empty() ? poolSlot : constantsSlot;
    if (!map.constant.empty())
      place.offset = constants.add(packConstant(map, network.hardware));
  }
  int16_t slot = firstPortSlot;
  for (const std::vector<MapId> *ports : {&network.inputs, &network.outputs})
    for (const MapId port : *ports)
      plan.places[port].slot = slot++;
  sharePool(tenantsOf(network, plan.places), plan);

  for (MapId id = 0; id < std::ssize(network.maps); ++id) {
    Place &place = plan.places[id];
    const Place &root = plan.places[place.root];
    place.slot = root.slot;
    place.imageStride = root.imageStride;
    place.offset = root.offset;
    for (MapId inner = id; inner != place.root; inner = network.maps[inner].parent)
      place.offset +=
          network.maps[inner].channelInParent / network.hardware.lanes() * plan.places[inner].surfaceStride;
  }
  return plan;
}

std::vector<uint8_t> packAtoms(const std::vector<int16_t> &elements, const Extent &extent, int64_t lanes,
                               int64_t bytes) {
  const int64_t surfaces = divideUp(extent.c, lanes);
  std::vector<uint8_t> packed(extent.n * surfaces * extent.plane() * lanes * bytes);
  const int16_t *element = elements.data();
  for (int64_t image = 0; image < extent.n; ++image)
    for (int64_t channel = 0; channel < extent.c; ++channel)
      for (int64_t pixel = 0; pixel < extent.plane(); ++pixel) {
        const int64_t atom = (image * surfaces + channel / lanes) * extent.plane() + pixel;
        std::memcpy(&packed[(atom * lanes + channel % lanes) * bytes], element++, bytes);
      }
  return packed;
}

} // namespace tenon::nvdla::compiler
