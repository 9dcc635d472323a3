#include "artefact/ValueInfo.h"

namespace tenon {

std::string formatBoundaryShape(llvm::ArrayRef<Dim> shape, llvm::ArrayRef<std::string> symbolNames) {
  std::vector<std::string> names = symbolNames.vec();
  names.emplace_back("?");
  Shape shown(shape);
  for (Dim &dim : shown)
    if (dependsOnData(dim, symbolNames))
      dim = Dim::symbol(static_cast<int64_t>(symbolNames.size()));
  return formatShape(shown, names);
}

} // namespace tenon
