#include "runtime/pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <latch>
#include <numeric>
#include <random>
#include <thread>

namespace {

class Pool : public testing::TestWithParam<int> {
protected:
  void SetUp() override { ASSERT_EQ(tenon_pool_create(GetParam(), &pool), nullptr); }
  void TearDown() override { tenon_pool_release(pool); }

  /// Each thread's scratch memory is its element of `tallies`.
  template <typename Body>
  void run(int64_t count, const Body &body) {
    auto kernel = [](const void *arguments, int64_t begin, int64_t end, void *scratch) {
      (*static_cast<const Body *>(arguments))(begin, end, *static_cast<int64_t *>(scratch));
    };
    tenon_loop loop{kernel, &body, count, reinterpret_cast<char *>(tallies.data()), sizeof(int64_t)};
    tenon_pool_run(pool, &loop);
  }

  tenon_pool *pool = nullptr;
  std::vector<int64_t> tallies = std::vector<int64_t>(GetParam());
};

TEST_P(Pool, DoesEachTaskExactlyOnce) {
  std::mt19937 random(GetParam());
  for (int round = 0; round < 3000; ++round) {
    std::vector<int> visits(round < 300 ? round : random() % 600);
    run(std::ssize(visits), [&](int64_t begin, int64_t end, int64_t &) {
      EXPECT_LT(begin, end);
      for (int64_t task = begin; task < end; ++task)
        ++visits[task];
    });
    ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits)) << round;
  }
}

TEST_P(Pool, SplitsTheLargestCount) {
  run(INT64_MAX, [](int64_t begin, int64_t end, int64_t &tally) { tally += end - begin; });
  EXPECT_EQ(std::accumulate(tallies.begin(), tallies.end(), int64_t{0}), INT64_MAX);
}

TEST_P(Pool, WakesSleepersAndGivesEachThreadItsOwnScratch) {
  constexpr std::chrono::milliseconds longerThanASpin(10);
  for (int round = 1; round <= 3; ++round) {
    std::this_thread::sleep_for(longerThanASpin);
    std::latch everyone(GetParam());
    run(GetParam(), [&](int64_t, int64_t, int64_t &tally) {
      everyone.arrive_and_wait();
      if (&tally != tallies.data())
        std::this_thread::sleep_for(longerThanASpin);
      ++tally;
    });
    EXPECT_EQ(tallies, std::vector<int64_t>(GetParam(), round));
  }
}

INSTANTIATE_TEST_SUITE_P(Threads, Pool, testing::Values(1, 2, 3, 9));

} // namespace
