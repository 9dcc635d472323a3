#include "targets/schedule/ArenaPlan.h"

#include "support/Planted.h"
#include "targets/schedule/Sizing.h"

#include <llvm/ADT/STLExtras.h>

#include <map>
#include <numeric>
#include <set>

namespace tenon::schedule {
namespace {

/// Sums of sizes up to this cannot overflow.
constexpr int64_t largestTypicalSize = int64_t{1} << 40;
/// The tighter method looks at each pair of buffers that are alive together, so it is for at most this many.
constexpr size_t freePairs = size_t{1} << 20, pairsPerBuffer = 32;

struct Buffer {
  uint64_t size;
  size_t first, last;
  uint64_t offset = UINT64_MAX;
};
using Buffers = std::vector<Buffer>;
using Numbers = std::vector<size_t>;

/// The buffers' numbers in rising order of `key`.
template <typename Key>
Numbers orderBy(const Buffers &buffers, Key key) {
  Numbers order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t number) { return std::pair(std::invoke(key, buffers[number]), number); });
  return order;
}

/// For each buffer, those alive at the same time. Nothing if there are too many.
std::optional<std::vector<Numbers>> findNeighbours(const Buffers &buffers) {
  std::vector<Numbers> neighbours(buffers.size());
  Numbers alive;
  size_t pairs = 0;
  for (const size_t buffer : orderBy(buffers, &Buffer::first)) {
    llvm::erase_if(alive, [&](size_t other) { return buffers[other].last < buffers[buffer].first; });
    pairs += alive.size();
    if (pairs > freePairs + pairsPerBuffer * buffers.size())
      return std::nullopt;
    neighbours[buffer] = alive;
    for (const size_t other : alive)
      neighbours[other].push_back(buffer);
    alive.push_back(buffer);
  }
  return neighbours;
}

/// Largest first, each into the lowest gap that holds it.
void placeBySize(Buffers &buffers, std::vector<Numbers> neighbours) {
  for (const size_t buffer : orderBy(buffers, [](const Buffer &each) { return ~each.size; })) {
    std::ranges::sort(neighbours[buffer], {}, [&](size_t other) { return buffers[other].offset; });
    uint64_t offset = 0;
    for (const size_t other : neighbours[buffer]) {
      if (buffers[other].offset >= offset + buffers[buffer].size)
        break;
      offset = std::max(offset, buffers[other].offset + buffers[other].size);
    }
    buffers[buffer].offset = offset;
  }
}

/// Free memory, as gaps that do not touch. The last has no end to speak of.
class Gaps {
public:
  Gaps() { add(0, UINT64_MAX); }

  /// From the smallest gap that holds `size`.
  uint64_t take(uint64_t size) {
    const auto [length, start] = *bySize.lower_bound({size, 0});
    remove(start);
    if (length > size)
      add(start + size, length - size);
    return start;
  }

  void giveBack(uint64_t start, uint64_t size) {
    if (byStart.contains(start + size))
      size += remove(start + size);
    if (const auto above = byStart.lower_bound(start); above != byStart.begin())
      if (const auto [below, length] = *std::prev(above); below + length == start) {
        start = below;
        size += remove(start);
      }
    add(start, size);
  }

private:
  void add(uint64_t start, uint64_t size) {
    byStart.emplace(start, size);
    bySize.emplace(size, start);
  }

  uint64_t remove(uint64_t start) {
    const uint64_t size = byStart.extract(start).mapped();
    bySize.erase({size, start});
    return size;
  }

  std::map<uint64_t, uint64_t> byStart;
  std::set<std::pair<uint64_t, uint64_t>> bySize;
};

/// As an allocator would during a run.
void placeByTime(Buffers &buffers) {
  Gaps gaps;
  const Numbers byEnd = orderBy(buffers, &Buffer::last);
  auto ended = byEnd.begin();
  for (const size_t buffer : orderBy(buffers, &Buffer::first)) {
    for (; buffers[*ended].last < buffers[buffer].first; ++ended)
      gaps.giveBack(buffers[*ended].offset, buffers[*ended].size);
    buffers[buffer].offset = gaps.take(buffers[buffer].size);
  }
}

/// Stacks the buffers from the lowest up. Each rests on those that are then on top during its life, and
/// through them on all the others below it.
std::vector<ArenaPlan::Placement> stack(const Buffers &buffers) {
  // From each step until the next that is listed.
  std::map<size_t, std::optional<size_t>> top{{0, std::nullopt}};
  auto splitAt = [&](size_t step) {
    return top.emplace(step, std::prev(top.upper_bound(step))->second).first;
  };
  std::vector<ArenaPlan::Placement> placements;
  for (const size_t buffer : orderBy(buffers, &Buffer::offset)) {
    const auto begin = splitAt(buffers[buffer].first), end = splitAt(buffers[buffer].last + 1);
    Numbers below;
    for (const auto &[step, highest] : llvm::make_range(begin, end))
      if (highest)
        below.push_back(*highest);
    begin->second = buffer;
    top.erase(std::next(begin), end);
    placements.push_back({buffer, std::move(below)});
  }
  return placements;
}

} // namespace

ArenaPlan planArena(llvm::ArrayRef<BufferLife> lives, int64_t alignment) {
  ArenaPlan plan;
  Buffers buffers;
  std::vector<int64_t> symbols;
  for (const BufferLife &life : lives) {
    const Dim &size = plan.sizes.emplace_back(ceilDiv(life.bytes, alignment) * alignment);
    symbols.resize(std::max<size_t>(symbols.size(), size.symbolCount()), typicalExtent);
    const bool endsEarly = planted("result-overlaps-operand") && life.last > life.first;
    buffers.push_back(
        {static_cast<uint64_t>(std::clamp<int64_t>(size.evaluate(symbols), 1, largestTypicalSize)),
         life.first, life.last - (endsEarly ? 1 : 0)});
  }
  if (std::optional<std::vector<Numbers>> neighbours = findNeighbours(buffers))
    placeBySize(buffers, std::move(*neighbours));
  else
    placeByTime(buffers);
  plan.placements = stack(buffers);
  return plan;
}

} // namespace tenon::schedule
