// Something that runs a model: an artefact, or the reference interpreter.
#pragma once

#include "artefact/LoadedArtefact.h"
#include "artefact/Signature.h"

#include <tenon/compiler.hpp>

#include <chrono>

namespace tenon {

class Graph;

class Executable {
public:
  virtual ~Executable() = default;

  virtual Signature signature() const = 0;
  virtual Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs) = 0;
  /// Null for the interpreter.
  virtual LoadedArtefact *artefact() { return nullptr; }

  /// How long loading took, without compiling.
  std::chrono::duration<double> loadTime{};
};

/// With `threads` 0, it uses every CPU that the process may.
Expected<std::unique_ptr<Executable>> prepare(Graph graph, const CompileOptions &options, int threads);
/// Loads an artefact as it is, and compiles any other model first.
Expected<std::unique_ptr<Executable>> prepare(const std::string &path, const CompileOptions &options,
                                              int threads);

} // namespace tenon
