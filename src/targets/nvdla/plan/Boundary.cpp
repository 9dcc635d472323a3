#include "targets/nvdla/layers/Tiling.h"
#include "targets/nvdla/plan/Planning.h"

namespace tenon::nvdla::compiler {
namespace {

bool canReadPixels(const Network &network, const Layer &layer) {
  const auto *convolution = std::get_if<Convolution>(&layer.work);
  return convolution && convolution->groups == 1 && convolution->filtersPerAtom == 0 &&
         convolution->filters <= maxExtent && convolution->rows.dilation == 1 &&
         convolution->columns.dilation == 1 &&
         planBuffer({network.whole(layer.input, 0), network.whole(layer.output, 0), convolution->rows,
                     convolution->columns, /*isImage=*/true},
                    network.hardware);
}

/// NVIDIA's test program stores a pixel of 255 as 127, so a range that ends near full white is made to end
/// there.
void snapToWhite(Interval &range) {
  for (const double white : {1.0, 255.0})
    if (range.peak() > white / 2 && range.peak() < white * 2)
      range = {0, white};
}

} // namespace

Status useImageInput(Network &network, size_t input, bool holdsPixels) {
  const MapId features = network.inputs[input];
  const Extent extent = network.extentOf(features);
  NVDLA_REQUIRE(extent.c <= imageComponents,
                "{} has {} channels, and an image has at most {}; use --input-layout feature",
                network.maps[features].source, extent.c, imageComponents);
  if (holdsPixels && network.maps[features].range)
    snapToWhite(*network.maps[features].range);
  const auto readers = std::ranges::count_if(network.layers, [&](const Layer &layer) {
    return layer.input == features && canReadPixels(network, layer);
  });
  if (readers != network.useCounts()[features]) {
    network.maps.push_back(network.maps[features]);
    network.inputs[input] = static_cast<MapId>(network.maps.size() - 1);
    Convolution identity{.weights = std::vector<float>(extent.c * extent.c), .filters = extent.c};
    for (int64_t channel = 0; channel < extent.c; ++channel)
      identity.weights[channel * extent.c + channel] = 1;
    network.layers.insert(network.layers.begin(), {std::move(identity), network.inputs[input], features});
    NVDLA_REQUIRE(canReadPixels(network, network.layers.front()),
                  "a row of {} is too long for the convolution buffer; use --input-layout feature",
                  network.maps[features].source);
  }
  network.maps[network.inputs[input]].isImage = true;
  return {};
}

void separateOutputs(Network &network) {
  const std::vector<int> producers = network.producers();
  std::vector<bool> taken(network.maps.size());
  for (MapId &output : network.outputs) {
    const int producer = producers[output];
    if (producer >= 0 && !network.layers[producer].is<Alias>() && !taken[output]) {
      taken[output] = true;
      continue;
    }
    const MapId copy = network.addMap(network.extentOf(output), network.maps[output].source);
    network.maps[copy].range = network.maps[output].range;
    network.layers.push_back({Pointwise{},
                              output,
                              copy,
                              {},
                              producer < 0 ? std::vector<std::string>() : network.layers[producer].nodes});
    output = copy;
  }
}

} // namespace tenon::nvdla::compiler
