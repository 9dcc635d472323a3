// The shapes of a model's inputs, from what the file declares and what the user fixes.
#pragma once

#include "import/onnx/Model.h"
#include "support/Dim.h"
#include "support/Tensor.h"

namespace tenon::onnx {

struct Signature {
  struct Input {
    Name name;
    ElementType type;
    Shape shape;
  };

  std::vector<Input> inputs;
  std::vector<std::string> symbolNames;
};

/// `shapes` is as in `ImportOptions`.
Expected<Signature> resolveSignature(llvm::ArrayRef<DeclaredValue> inputs,
                                     const std::map<std::string, Extents> &shapes);

} // namespace tenon::onnx
