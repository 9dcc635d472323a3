// The activations that other layers have as a setting.
#pragma once

#include "import/keras/Call.h"

namespace tenon::keras {

/// Applies the function or the layer that the setting gives.
Expected<Value> activate(Call &call, const Value &x, std::string_view key = "activation");

/// The softmax over all of `axes` together.
Value softmax(Builder &graph, const Value &x, llvm::ArrayRef<int64_t> axes);
/// Replaces the scores that a mask hides by a number that a softmax makes zero.
Value hideScores(Builder &graph, const Value &scores, const Value &mask);

} // namespace tenon::keras
