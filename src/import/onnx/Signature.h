// The shapes of a model's inputs, from what the file declares and what the user fixes.
#pragma once

#include "import/onnx/Importer.h"
#include "import/onnx/Model.h"
#include "support/Dim.h"
#include "support/Tensor.h"

namespace tenon::onnx {

struct Signature {
  struct Input {
    Name name;
    ElementType type;
    Shape shape;
    /// Which tensor of a sequence or optional this is; see Boundary.h.
    Name part;
  };

  std::vector<Input> inputs;
  std::vector<std::string> symbolNames;
};

/// Leaves out the inputs that `options` makes constant.
Expected<Signature> resolveSignature(llvm::ArrayRef<DeclaredValue> inputs, const ImportOptions &options);

} // namespace tenon::onnx
