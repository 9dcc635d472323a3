// The device's memory is one block in which the loadable's memories follow one another. Every address in the
// simulator is an offset in that block.
#pragma once

#include "nvdla/format/Loadable.h"

#include <cstdlib>
#include <memory>

namespace tenon::nvdla {

/// The bytes that an access touches: `surfaces` times `lines` runs of `lineBytes`.
struct Footprint {
  uint64_t start = 0, lineBytes = 0, lines = 1, lineStride = 0, surfaces = 1, surfaceStride = 0;

  uint64_t end() const {
    return start + (surfaces - 1) * surfaceStride + (lines - 1) * lineStride + lineBytes;
  }
  uint64_t bytes() const { return lineBytes * lines * surfaces; }
  bool overlaps(const Footprint &other) const;
  /// Whether neither the lines nor the surfaces are laid clear of one another.
  bool overlapsItself() const;
  bool operator==(const Footprint &other) const = default;
};

/// Where the elements of a cube lie. An atom holds one pixel's values for a surface of channels. Features,
/// images (one surface), planes (one channel to an atom) and SDP's operands are all of this form.
struct View {
  uint64_t start = 0;
  uint32_t width = 1, height = 1, channels = 1;
  Precision precision = Precision::Int8;
  uint32_t atomChannels = 1, elementStride = 1, pixelStride = 1;
  uint64_t lineStride = 0, surfaceStride = 0;

  uint64_t at(uint32_t channel, uint32_t y, uint32_t x) const {
    return start + channel / atomChannels * surfaceStride + y * lineStride + uint64_t{x} * pixelStride +
           uint64_t{channel % atomChannels} * elementStride;
  }
  uint32_t surfaces() const { return (channels + atomChannels - 1) / atomChannels; }
  /// With the filler that completes the last atom.
  uint32_t storedChannels() const { return surfaces() * atomChannels; }
  uint64_t pixels() const { return uint64_t{width} * height; }
  Footprint footprint() const {
    return {start, uint64_t{width} * pixelStride, height, lineStride, surfaces(), surfaceStride};
  }
};

struct MemoryMap {
  /// As much as 32-bit addresses reach. A damaged size cannot ask for more.
  static constexpr uint64_t limit = uint64_t{1} << 32;

  std::vector<uint64_t> starts; ///< By memory id.
  uint64_t size = 0;

  static Result<MemoryMap> of(const Loadable &loadable);
};

/// Zeroed bytes whose pages cost nothing until they are touched.
class Block {
public:
  static Result<Block> allocate(uint64_t size);
  uint8_t *data() const { return bytes.get(); }

private:
  struct Free {
    void operator()(uint8_t *pointer) const { std::free(pointer); }
  };
  std::unique_ptr<uint8_t, Free> bytes;
};

/// The device's memory as the runtime sets it up, with `extra` bytes after the map's end.
Result<Block> loadMemory(const Loadable &loadable, const MemoryMap &map, uint64_t extra = 0);

} // namespace tenon::nvdla
