// Recognises the files that people mistake for ONNX models.
#pragma once

#include <optional>
#include <string_view>

namespace tenon::onnx {

/// What a file that failed to parse is, and what to do about it.
std::optional<std::string_view> describeForeignFile(std::string_view contents);

} // namespace tenon::onnx
