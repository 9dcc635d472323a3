// Computes a few nodes with the importer and the interpreter, so that the generator knows every value.
#pragma once

#include "draft/Draft.h"
#include "support/Files.h"

namespace mlir {
class MLIRContext;
}

namespace tenon::fuzz {

using Tensors = std::vector<Tensor>;

class Probe {
public:
  /// With a `keptFolder`, each model is first saved there as a test case, so that the last survives a crash.
  static Expected<Probe> create(std::string keptFolder = "");
  Probe(Probe &&other) noexcept;
  ~Probe();

  /// The outputs for each set of inputs. Only the first set must be accepted; another gives no outputs if
  /// it is not.
  Expected<std::vector<Tensors>> run(const draft::Model &model, llvm::ArrayRef<Tensors> inputSets);

private:
  Probe(std::unique_ptr<TemporaryFolder> scratch, std::string keptFolder);

  std::unique_ptr<TemporaryFolder> scratch;
  std::string keptFolder;
  std::unique_ptr<mlir::MLIRContext> context;
};

std::vector<ModelValue> asModelValues(const Tensors &tensors);

} // namespace tenon::fuzz
