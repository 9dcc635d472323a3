// Finds each layer's weights among a file's arrays.
#pragma once

#include "import/keras/Layer.h"

namespace tenon::keras {

/// For a model whose layers are all supported. A weight is named as its slot, after any holder and a slash.
Error assignWeights(const SavedFile &file, Layer &model);

} // namespace tenon::keras
