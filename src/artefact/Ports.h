// Between the values that a user gives and gets, and the plain tensors that are their parts.
#pragma once

#include "artefact/ValueInfo.h"
#include "support/Error.h"
#include "support/ModelValue.h"

namespace tenon {

/// An input or output, and where its parts are in a list of values.
struct Port {
  std::string name;
  ValueKind kind;
  ElementType type = ElementType::Float32;
  /// For a sequence it has an item's rank, and dimensions that depend on the data.
  Shape shape;
  size_t first;

  /// The last part, which holds the elements. A sequence's shapes are just before it.
  size_t last() const { return first + (isOptional(kind) ? 1 : 0) + (isSequence(kind) ? 1 : 0); }
};

/// Fails unless the parts are in order, with the types and ranks that `Part` gives them.
Error checkParts(llvm::ArrayRef<ValueInfo> parts);
/// The parts must pass `checkParts`.
std::vector<Port> portsOf(llvm::ArrayRef<ValueInfo> parts);

/// One value for each port gives one tensor for each part.
Expected<std::vector<Tensor>> takeApart(llvm::ArrayRef<Port> ports, llvm::ArrayRef<ModelValue> values);
Expected<std::vector<ModelValue>> putTogether(llvm::ArrayRef<Port> ports, llvm::ArrayRef<Tensor> parts);

} // namespace tenon
