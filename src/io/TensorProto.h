// ONNX's TensorProto message: how a model stores its weights, and the contents of a `.pb` tensor file.
#pragma once

#include "io/ExternalData.h"
#include "support/Error.h"
#include "support/Tensor.h"

#include <memory>
#include <string>
#include <string_view>

namespace tenon {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Raw and external data are borrowed, so the elements may be unaligned. `owner` keeps `message` alive.
/// Pass one `externalData` for all the tensors of a model, so that each of its files is mapped once.
Expected<NamedTensor> decodeTensorProto(std::string_view message, std::shared_ptr<const void> owner,
                                        ExternalData &externalData);

/// The same, for a lone tensor.
Expected<NamedTensor> decodeTensorProto(std::string_view message, std::shared_ptr<const void> owner,
                                        const std::string &origin);

std::string encodeTensorProto(std::string_view name, const Tensor &tensor);

/// The type with this TensorProto.DataType number, or an error that names it.
Expected<ElementType> elementTypeFromOnnx(int64_t number);

} // namespace tenon
