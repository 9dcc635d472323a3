// Files that hold one input or output of any kind: a tensor file, or ONNX's SequenceProto or OptionalProto.
#pragma once

#include "io/TensorFile.h"
#include "support/ModelValue.h"

namespace tenon {

/// The messages cannot be told apart by their bytes, so `kind` says which is meant. An optional tensor may
/// also be a `.npy` file. An error begins with the path.
Expected<ModelValue> readValueFile(const std::string &path, ValueKind kind);

/// `format` is for a plain tensor; the other kinds are always written as protocol buffers.
Error writeValueFile(const std::string &path, std::string_view name, const ModelValue &value,
                     TensorFormat format);

} // namespace tenon
