// What is done to a network between its recognition and its emission, in this order.
#pragma once

#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

/// Gives ranges to the maps that no table names, where they follow from those of their neighbours.
void inferRanges(Network &network);

/// Has an input stored as pixels, which only a convolution can read. `holdsPixels` says that its values are
/// those of an image file, from 0 to 1 or to 255.
Status useImageInput(Network &network, size_t input, bool holdsPixels);

/// Gives each output a map of its own that a layer writes.
void separateOutputs(Network &network);

/// Moves element-wise layers into the SDP operation of the layer before, as far as they fit.
void fuse(Network &network);

/// Chooses each map's scale, and which maps lie inside others. Fails if int8 needs a range that is missing.
Status assignScales(Network &network);

} // namespace tenon::nvdla::compiler
