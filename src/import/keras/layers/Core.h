// What other families share with the core layers.
#pragma once

#include "import/keras/Call.h"

namespace tenon::keras {

/// x times a matrix, along the last axis, plus a bias that may be left out.
Value project(Builder &graph, const Value &x, const Value &matrix, const Value &bias);

/// The equation must name its output.
Expected<Value> einsum(Builder &graph, const std::string &equation, Values operands);

/// Settings that `checkSupported` has dealt with. A .keras file holds LoRA's weights merged into the others.
void ignoreWeightSettings(Call &call);

} // namespace tenon::keras
