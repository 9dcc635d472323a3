// How coarsely a model rounds on the way to each output, which can be far more than the output's type shows.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tenon {

class Graph;

/// From the finest to the coarsest. The last is int8 in which the judge does not round the weights as the
/// target does.
enum class InnerRounding : std::uint8_t { None, Float32, Float16, BFloat16, Quantised, Requantised };

const char *nameOf(InnerRounding rounding);
/// `None` for an unknown name.
InnerRounding innerRoundingNamed(std::string_view name);

/// For each part of the outputs of a graph as imported, when it is compiled with that `--precision`.
std::vector<InnerRounding> innerRoundings(const Graph &graph, std::string_view precision);

} // namespace tenon
