// How a Functional model's configuration says which tensors each layer is called on.
#pragma once

#include "import/keras/Layer.h"

namespace tenon::keras {

/// Sets the ports of `model` and the calls of its parts, which are those that `config` lists. Each reference
/// then names a call that exists; an input layer has one without arguments.
Error readConnections(const Json &config, const Version &version, Layer &model);

} // namespace tenon::keras
