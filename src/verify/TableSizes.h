// Integer inputs such as tokens and bytes pick entries of a table. Seeded with only 0 and 1 they would leave
// most of it untested, and make activations so nearly constant that normalising them magnifies rounding.
#pragma once

#include <cstdint>
#include <vector>

namespace tenon {

class Graph;

/// For each part of the inputs, the entries of the smallest table that it picks from, by a gather or a
/// one-hot comparison. It is 0 if the input has any other use.
std::vector<int64_t> tableSizes(const Graph &graph);

} // namespace tenon
