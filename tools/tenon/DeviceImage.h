// An image file as the input of another compiler's loadable, which has no scales to say what a pixel is.
#pragma once

#include "artefact/ValueInfo.h"
#include "data/DataOptions.h"
#include "support/Error.h"
#include "support/Tensor.h"

namespace tenon::cli {

/// As NVIDIA's runtime has it, a pixel is itself in 16 bits and 127/255 of itself in int8, unless `steps`
/// give a scale. Channels that the image lacks are zero.
Expected<Tensor> readDeviceImage(const std::string &path, const ValueInfo &input, Preprocessing steps);

} // namespace tenon::cli
