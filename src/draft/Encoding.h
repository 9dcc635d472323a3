// The messages of onnx.proto for a draft's parts.
#pragma once

#include "draft/Draft.h"

#include <string_view>

namespace tenon::draft {

/// A ModelProto.
std::string encode(const Model &model);

/// An attribute that holds a TypeProto.
EncodedAttribute typeAttribute(std::string_view name, const Declaration &type);

/// An attribute that holds a SparseTensorProto.
EncodedAttribute sparseAttribute(std::string_view name, const Tensor &values, const Tensor &indices,
                                 llvm::ArrayRef<int64_t> shape);

} // namespace tenon::draft
