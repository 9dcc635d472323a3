// Files that hold one tensor: NumPy's `.npy` and ONNX's `.pb`.
#pragma once

#include "io/TensorProto.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon {

enum class TensorFormat : std::uint8_t { Npy, Pb };

/// The contents decide the format, not the file's name. The tensor is aligned, row-major and little-endian.
/// Its name is empty unless the file records one. An error begins with the path.
Expected<NamedTensor> readTensorFile(const std::string &path);

/// `.npy` records no name and has no bfloat16, which is refused.
Error writeTensorFile(const std::string &path, std::string_view name, const Tensor &tensor,
                      TensorFormat format);

} // namespace tenon
