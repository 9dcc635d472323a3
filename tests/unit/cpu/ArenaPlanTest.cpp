#include "targets/schedule/ArenaPlan.h"

#include <gtest/gtest.h>

#include <random>

namespace tenon::schedule {
namespace {

constexpr int64_t unit = 64;

/// Each buffer's offset and then the arena's size, as the generated code works them out.
std::vector<int64_t> offsetsAt(const ArenaPlan &plan, llvm::ArrayRef<int64_t> symbols = {}) {
  std::vector<int64_t> offsets;
  for (const Dim &offset : plan.offsets<Dim>([&](const Dim &size) { return size.evaluate(symbols); }))
    offsets.push_back(offset.value());
  return offsets;
}

testing::AssertionResult isSound(llvm::ArrayRef<BufferLife> buffers, const ArenaPlan &plan,
                                 llvm::ArrayRef<int64_t> symbols) {
  const std::vector<int64_t> starts = offsetsAt(plan, symbols);
  std::vector<int64_t> ends(buffers.size());
  for (size_t buffer = 0; buffer < buffers.size(); ++buffer)
    ends[buffer] = starts[buffer] + buffers[buffer].bytes.evaluate(symbols);
  for (size_t a = 0; a < buffers.size(); ++a) {
    if (starts[a] < 0 || starts[a] % unit != 0 || ends[a] > starts.back())
      return testing::AssertionFailure() << "buffer " << a << " is misplaced at " << starts[a];
    for (size_t b = 0; b < a; ++b)
      if (buffers[a].first <= buffers[b].last && buffers[b].first <= buffers[a].last &&
          std::max(starts[a], starts[b]) < std::min(ends[a], ends[b]))
        return testing::AssertionFailure() << "the live buffers " << a << " and " << b << " overlap";
  }
  return testing::AssertionSuccess();
}

class Drawer {
public:
  explicit Drawer(uint64_t seed) : engine(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(engine() % limit); }

  Dim size(bool symbolic) {
    const Dim factor = below(5) == 0 ? 0 : below(3000);
    const Dim a = Dim::symbol(0);
    const Dim b = Dim::symbol(1);
    const std::array forms{factor, factor * a, factor * b + 100, a * b * 4, ceilDiv(a, 3) * factor};
    return symbolic ? forms[below(forms.size())] : factor;
  }

  std::vector<BufferLife> buffers(bool symbolic) {
    std::vector<BufferLife> lives(below(40));
    for (BufferLife &life : lives) {
      life.bytes = size(symbolic);
      life.first = below(30);
      life.last = life.first + below(below(4) == 0 ? 30 : 3);
    }
    return lives;
  }

private:
  std::mt19937_64 engine;
};

int64_t peakLiveBytes(llvm::ArrayRef<BufferLife> buffers) {
  int64_t peak = 0;
  for (const BufferLife &newest : buffers) {
    int64_t live = 0;
    for (const BufferLife &buffer : buffers)
      if (buffer.first <= newest.first && newest.first <= buffer.last)
        live += ceilDiv(buffer.bytes, unit).value() * unit;
    peak = std::max(peak, live);
  }
  return peak;
}

TEST(ArenaPlan, LiveBuffersNeverOverlap) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const std::vector<BufferLife> buffers = Drawer(seed).buffers(false);
    ASSERT_TRUE(isSound(buffers, planArena(buffers, unit), {})) << "seed " << seed;
  }
}

TEST(ArenaPlan, OnePlanHoldsAtEveryValueOfTheSymbols) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const std::vector<BufferLife> buffers = Drawer(seed).buffers(true);
    const ArenaPlan plan = planArena(buffers, unit);
    for (const int64_t a : {0, 1, 7, 64, 100000})
      for (const int64_t b : {0, 1, 65, 5000})
        ASSERT_TRUE(isSound(buffers, plan, {a, b})) << "seed " << seed << " at " << a << ", " << b;
  }
}

TEST(ArenaPlan, StaysNearThePeakOfLiveBytes) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const std::vector<BufferLife> buffers = Drawer(seed).buffers(false);
    ASSERT_LE(offsetsAt(planArena(buffers, unit)).back(), peakLiveBytes(buffers) * 3 / 2) << "seed " << seed;
  }
}

TEST(ArenaPlan, AChainOfLayersAlternatesBetweenTwoPlaces) {
  std::vector<BufferLife> chain(20);
  for (size_t step = 0; step < chain.size(); ++step)
    chain[step] = {Dim::symbol(0) * unit, step, step + 1};
  const ArenaPlan plan = planArena(chain, unit);
  for (const int64_t batch : {0, 1, 1000})
    EXPECT_EQ(offsetsAt(plan, batch).back(), 2 * batch * unit);
}

TEST(ArenaPlan, SmallBuffersShareTheSpaceOfADeadLargeOne) {
  EXPECT_EQ(offsetsAt(planArena({{10 * unit, 0, 1}, {4 * unit, 2, 3}, {6 * unit, 2, 4}}, unit)).back(),
            10 * unit);
}

TEST(ArenaPlan, ThousandsOfBuffersAliveTogetherGetAShortPlan) {
  for (const bool symbolic : {false, true}) {
    Drawer drawer(1);
    std::vector<BufferLife> buffers(2500);
    for (BufferLife &life : buffers) {
      life.bytes = drawer.size(symbolic);
      life.first = drawer.below(1000);
      life.last = life.first + drawer.below(1500);
    }
    const ArenaPlan plan = planArena(buffers, unit);
    size_t supports = 0;
    for (const ArenaPlan::Placement &placement : plan.placements)
      supports += placement.restsOn.size();
    EXPECT_LE(supports, 3 * buffers.size());
    EXPECT_TRUE(isSound(buffers, plan, {7, 65}));
    if (!symbolic)
      EXPECT_LE(offsetsAt(plan).back(), peakLiveBytes(buffers) * 3 / 2);
  }
}

TEST(ArenaPlan, NoBuffersNeedNoSpace) { EXPECT_EQ(offsetsAt(planArena({}, unit)), std::vector<int64_t>{0}); }

} // namespace
} // namespace tenon::schedule
