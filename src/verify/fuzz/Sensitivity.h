// Keeps rounding from growing into a mismatch.
//
// Beside each computed value the generator carries two twins, moved in opposite directions by about what
// another correct implementation might differ. A node whose twins end far from its value, as after a
// comparison of near-equal numbers or a cancellation, is taken back.
#pragma once

#include "support/Tensor.h"
#include "verify/fuzz/Random.h"

#include <array>

namespace tenon::fuzz {

using Twins = std::array<Tensor, 2>;

/// Whether the operator's result may depend on how it is computed.
bool rounds(std::string_view operatorType, const Tensor &result);
/// Adds one operator's rounding.
Twins shaken(const Twins &twins, Random &random);
/// Whether a twin would pass for the value at a model's output, with room to spare.
bool isClose(const Tensor &twin, const Tensor &value);
/// Finite, and not so large that the next few nodes are likely to overflow.
bool isModerate(const Tensor &value);

} // namespace tenon::fuzz
