// Inputs for a model when the user gives none. A seed gives the same values on every platform.
#pragma once

#include "artefact/Signature.h"
#include "support/Error.h"
#include "support/ModelValue.h"

#include <tenon/compiler.hpp>

namespace tenon {

/// Floats are uniform in [-1, 1). Integers are 0 or 1, which suits indices and masks alike, except that
/// 8-bit ones, which are usually pixels or quantised values, cover their range.
Tensor seededTensor(ElementType type, llvm::ArrayRef<int64_t> shape, uint64_t seed);

/// A symbolic dimension that `options.shapes` does not fix is 1 on an input's first axis, and otherwise 64.
/// An optional is present. A sequence has three items, whose shape is chosen as a tensor's is.
/// An input whose entry in `tableSizes` is above 2 has integers below that; see TableSizes.h.
Expected<std::vector<ModelValue>> seededInputs(const Signature &signature, const CompileOptions &options,
                                               uint64_t seed, llvm::ArrayRef<int64_t> tableSizes = {});

} // namespace tenon
