// PGM and PPM files, binary or plain, with at most 8 bits for a sample.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

namespace tenon::data {

bool isNetpbm(std::string_view contents);

/// uint8[height x width x 1 or 3], with the file's white as 255.
Expected<Tensor> decodeNetpbm(std::string_view contents);

} // namespace tenon::data
