// Compiles groups with the program, by finding their operands in the host's code.
#pragma once

#include "driver/hpvm/Program.h"
#include "driver/hpvm/tensors/Recipe.h"
#include "driver/hpvm/tensors/WeightFiles.h"
#include "hpvm/tensors/Emitting.h"

#include <set>

namespace tenon {

class Embedder {
public:
  Embedder(Program &program, const ProgramOptions &options);

  /// Call it for a graph's groups in their order, since one's results may be another's operands.
  Expected<hpvm::EmbeddedGroup> compile(const hpvm::TensorGroup &group, const Recipe &recipe,
                                        const std::string &outputPath);

  /// Ask before any group has become a general leaf.
  bool onlyGroupsUseWeights();

  /// Fails if a `--shape` named no input.
  Error finish() const;

private:
  using Maker = hpvm::host::Maker;

  std::vector<Maker> makersOf(mlir::Value value, bool streams);
  Expected<Extents> inputShape(const std::string &name, llvm::ArrayRef<Maker> makers, bool isOnlyInput);
  Expected<WeightFile> readWeight(llvm::ArrayRef<Maker> makers);
  void recordResults(const hpvm::TensorGroup &group, hpvm::NodeOp node, const Graph &graph);

  Program &program;
  const ProgramOptions &options;
  hpvm::host::HostCode host;
  WeightFiles files;
  /// Of the outputs of the groups so far.
  llvm::DenseMap<mlir::Value, Extents> resultShapes;
  std::set<std::string> inputNames, usedShapes;
};

} // namespace tenon
