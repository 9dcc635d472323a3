#include "report/Layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tenon::report {
namespace {

using Sources = std::vector<std::vector<int64_t>>;

Sources randomGraph(unsigned seed) {
  std::mt19937 random(seed);
  Sources sources(60);
  const size_t reach = 1 + seed % 30;
  for (size_t node = 1; node < sources.size(); ++node)
    for (unsigned count = random() % 4; count > 0; --count)
      sources[node].push_back(static_cast<int64_t>(node - 1 - random() % std::min(node, reach)));
  return sources;
}

TEST(Layout, EdgesGoDownAndNothingOverlaps) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Layout layout = layOut(randomGraph(seed));
    for (const auto [from, to] : layout.edges) {
      const int rows = layout.boxes[to].row - layout.boxes[from].row;
      ASSERT_TRUE(rows == 1 || (rows > 1 && layout.boxes[from].trunkX));
    }
    for (const Box &box : layout.boxes) {
      ASSERT_TRUE(box.trunkX.value_or(box.x) > 0 && box.x + boxWidth < layout.width);
      ASSERT_TRUE(box.y > 0 && box.y + boxHeight < layout.height);
      for (const Box &other : layout.boxes) {
        ASSERT_TRUE(&box == &other || box.row != other.row || std::abs(box.x - other.x) > boxWidth);
        ASSERT_TRUE(!box.trunkX || *box.trunkX < other.x || *box.trunkX > other.x + boxWidth);
      }
    }
  }
}

TEST(Layout, AShortcutSitsBesideTheLongestPath) {
  const std::vector<Box> boxes = layOut({{}, {0}, {0}, {2}, {1, 3}}).boxes;
  for (const int node : {2, 3, 4})
    EXPECT_EQ(boxes[node].x, boxes[0].x);
  EXPECT_GT(boxes[1].x, boxes[0].x);
  EXPECT_EQ(boxes[1].row, boxes[3].row);
}

TEST(Layout, NestedResidualsDoNotCross) {
  const std::vector<Box> boxes = layOut({{}, {0}, {1}, {1, 2}, {0, 3}}).boxes;
  ASSERT_TRUE(boxes[0].trunkX && boxes[1].trunkX);
  EXPECT_LT(boxes[0].trunkX, boxes[1].trunkX);
}

TEST(Layout, ManyBranchesWrap) {
  Sources sources(2000, {0});
  EXPECT_LT(layOut(sources).width, 6 * boxWidth);
}

TEST(Layout, OnlyEarlierNodesAreSources) {
  const Layout layout = layOut({{0, 1, -1}, {0, 0, 7}});
  ASSERT_EQ(layout.edges.size(), 1U);
  EXPECT_EQ(layout.edges[0].from, 0U);
  EXPECT_EQ(layout.edges[0].to, 1U);
}

} // namespace
} // namespace tenon::report
