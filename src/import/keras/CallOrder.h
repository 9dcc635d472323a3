// The order in which Keras runs the calls of a Functional model.
//
// It can change the result, because an attention layer takes the masks off its inputs.
#pragma once

#include "import/keras/Layer.h"

namespace tenon::keras {

/// A layer, and the number of one of its calls.
using CallSite = std::pair<const Layer *, int64_t>;

/// The calls that the outputs need, those furthest from an output first. Input layers are among them.
Expected<std::vector<CallSite>> callOrder(const Layer &model);

} // namespace tenon::keras
