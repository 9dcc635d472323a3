#include "nvdla/simulator/Memory.h"

#include "runtime/nvdla_abi.h"

#include "nvdla/simulator/Arithmetic.h"

#include <unordered_map>

namespace tenon::nvdla {
namespace {

/// The same bytes, with the surfaces as the wider of the two steps, and no step that repeats bytes in place.
Footprint normalised(Footprint f) {
  if (f.lines == 1 || f.lineStride == 0)
    f.lines = 1, f.lineStride = 0;
  if (f.surfaces == 1 || f.surfaceStride == 0)
    f.surfaces = 1, f.surfaceStride = 0;
  if (f.lineStride > f.surfaceStride) {
    std::swap(f.lines, f.surfaces);
    std::swap(f.lineStride, f.surfaceStride);
  }
  return f;
}

struct Indices {
  uint64_t first, end;
};

/// Which of `count` runs of `length` bytes, `stride` apart from `start` on, reach into [from, to).
Indices runsWithin(uint64_t start, uint64_t length, uint64_t count, uint64_t stride, uint64_t from,
                   uint64_t to) {
  if (to <= start)
    return {0, 0};
  if (stride == 0)
    return {0, start + length > from ? 1U : 0U};
  return {start + length > from ? 0 : (from - start - length) / stride + 1,
          std::min(count, ceilDiv(to - start, stride))};
}

/// Whether `test` holds for the start of some line of `f` that reaches into [from, to).
template <typename Test>
bool anyLineWithin(const Footprint &f, uint64_t from, uint64_t to, Test test) {
  const uint64_t surfaceBytes = (f.lines - 1) * f.lineStride + f.lineBytes;
  const Indices surfaces = runsWithin(f.start, surfaceBytes, f.surfaces, f.surfaceStride, from, to);
  for (uint64_t surface = surfaces.first; surface < surfaces.end; ++surface) {
    const uint64_t start = f.start + surface * f.surfaceStride;
    const Indices lines = runsWithin(start, f.lineBytes, f.lines, f.lineStride, from, to);
    for (uint64_t line = lines.first; line < lines.end; ++line)
      if (test(start + line * f.lineStride))
        return true;
  }
  return false;
}

} // namespace

bool Footprint::overlaps(const Footprint &other) const {
  if (start >= other.end() || other.start >= end())
    return false;
  const Footprint theirs = normalised(other);
  return anyLineWithin(normalised(*this), other.start, other.end(), [&](uint64_t line) {
    return anyLineWithin(theirs, line, line + lineBytes, [](uint64_t /*start*/) { return true; });
  });
}

bool Footprint::overlapsItself() const {
  if ((lines > 1 && lineStride < lineBytes) || (surfaces > 1 && surfaceStride < lineBytes))
    return true;
  const Footprint f = normalised(*this);
  return f.surfaces > 1 && f.surfaceStride < (f.lines - 1) * f.lineStride + f.lineBytes;
}

Result<MemoryMap> MemoryMap::of(const Loadable &loadable) {
  // SDP fetches per-channel operands for whole atoms, and so may read a little past the end of a memory.
  constexpr uint64_t slack = 256;
  MemoryMap map;
  for (const Memory &memory : loadable.memories) {
    NVDLA_REQUIRE(memory.size <= limit && map.size + memory.size <= limit,
                  "memory {} of {} bytes takes the loadable past the simulator's 4 GiB", map.starts.size(),
                  memory.size);
    map.starts.push_back(map.size);
    map.size = roundUp(map.size + memory.size + slack, 256);
  }
  return map;
}

Result<Block> Block::allocate(uint64_t size) {
  Block block;
  block.bytes.reset(static_cast<uint8_t *>(std::calloc(size + 1, 1)));
  NVDLA_REQUIRE(block.bytes, "the {} bytes that the simulated device needs {}", size, TENON_NVDLA_SHORTAGE);
  return block;
}

Result<Block> loadMemory(const Loadable &loadable, const MemoryMap &map, uint64_t extra) {
  Block block = NVDLA_TRY(Block::allocate(map.size + extra));
  std::unordered_map<std::string_view, const Blob *> blobs;
  for (const Blob &blob : loadable.blobs)
    blobs.emplace(blob.name, &blob);
  for (size_t id = 0; id < loadable.memories.size(); ++id) {
    const Memory &memory = loadable.memories[id];
    if (!(memory.flags & Memory::set))
      continue;
    for (const Memory::Content &content : memory.contents) {
      const std::vector<uint8_t> &data = blobs[content.blob]->data;
      std::copy(data.begin(), data.end(), block.data() + map.starts[id] + content.offset);
    }
  }
  return block;
}

} // namespace tenon::nvdla
