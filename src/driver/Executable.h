// Something that runs a model: an artefact, a loadable on the simulator, or the reference interpreter.
#pragma once

#include "artefact/LoadedArtefact.h"
#include "artefact/Signature.h"
#include "driver/Placement.h"

#include <tenon/compiler.hpp>

#include <chrono>

namespace tenon {

class Graph;
class SimulatedLoadable;

class Executable {
public:
  virtual ~Executable() = default;

  virtual Signature signature() const = 0;
  virtual Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs) = 0;
  /// Each is null for the other two kinds.
  virtual LoadedArtefact *artefact() { return nullptr; }
  virtual SimulatedLoadable *loadable() { return nullptr; }
  Placement placement() const;

  /// How long loading took, without compiling.
  std::chrono::duration<double> loadTime{};
  /// How it was compiled, as JSON text. Empty for the interpreter and for another compiler's loadable.
  std::string metadata;
};

/// Of an artefact or a loadable, without running it. Of the options, only `config` counts.
Expected<Signature> signatureOfCompiled(const std::string &path, const CompileOptions &options);

/// With `threads` 0, it uses every CPU that the process may.
Expected<std::unique_ptr<Executable>> prepare(Graph graph, const CompileOptions &options, int threads);
/// Loads an artefact as it is, and compiles any other model first.
Expected<std::unique_ptr<Executable>> prepare(const std::string &path, const CompileOptions &options,
                                              int threads);

} // namespace tenon
