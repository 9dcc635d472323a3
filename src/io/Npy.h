// NumPy's `.npy` format: a magic string, a version, a header that is a Python dictionary, then the elements.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <memory>
#include <string>
#include <string_view>

namespace tenon {

inline constexpr std::string_view npyMagic = "\x93NUMPY";

/// Reads versions 1 to 3. Borrows from `contents` unless the elements are big-endian or in Fortran order.
Expected<Tensor> decodeNpy(std::string_view contents, std::shared_ptr<const void> owner);

/// All that comes before the elements.
Expected<std::string> encodeNpyHeader(const Tensor &tensor);

} // namespace tenon
