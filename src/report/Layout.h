// Places a graph in rows, from top to bottom.
//
// Boxes sit on a grid, with the longest path down the left. An edge to the next row goes straight there.
// All longer edges from one box share a trunk, which runs in a lane of the gutter left of its column. So no
// edge passes behind a box, and a mask that feeds every block of a transformer is one line.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace tenon::report {

constexpr int boxWidth = 216, boxHeight = 38, rowGap = 22;

struct Box {
  int row = 0;
  /// Of the top left corner.
  int x = 0, y = 0;
  std::optional<int> trunkX;
};

struct Edge {
  size_t from, to;
};

struct Layout {
  std::vector<Box> boxes;
  std::vector<Edge> edges;
  int width = 0, height = 0;
};

/// `sources[n]` lists the nodes that feed node `n`. Only earlier nodes count, so a loop has no edge back.
Layout layOut(const std::vector<std::vector<int64_t>> &sources);

} // namespace tenon::report
