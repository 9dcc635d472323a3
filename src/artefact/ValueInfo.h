// An input or output of an artefact, or a value that its partitions pass on.
//
// Inside the compiler all of these are tensors. A sequence or an optional is a few consecutive tensors with
// one name, each of which is one part of it.
#pragma once

#include "support/Dim.h"
#include "support/ElementType.h"

#include <string>

namespace tenon {

/// An optional is `Present` and then its payload. Artefacts store these numbers.
enum class Part : std::uint8_t {
  Whole = 0,    ///< A plain tensor.
  Present = 1,  ///< A scalar bool. When it is false the payload is empty, or zeros if its shape is static.
  Tensor = 2,   ///< The payload of an optional tensor.
  Shapes = 3,   ///< A sequence's int64 [count, rank], which `Elements` follows.
  Elements = 4, ///< A sequence's items, flattened and joined.
};

struct ValueInfo {
  std::string name;
  ElementType type;
  Shape shape;
  Part part = Part::Whole;
};

/// Only the symbols of the inputs have names. Any other takes its value in the middle of a run.
inline bool dependsOnData(const Dim &dim, llvm::ArrayRef<std::string> symbolNames) {
  return dim.symbolCount() > static_cast<int64_t>(symbolNames.size());
}

/// Like `formatShape`, with "?" for each dimension that depends on the data.
std::string formatBoundaryShape(llvm::ArrayRef<Dim> shape, llvm::ArrayRef<std::string> symbolNames);

} // namespace tenon
