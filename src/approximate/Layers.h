// A model's layers, as calibration tables and tuning files count and name them.
//
// A layer is an input, or a source node that computes floats from the inputs. A node that only adds a bias to
// a convolution or a product is part of that layer. Layers inside loops and branches are not listed.
#pragma once

#include "ir/Model.h"

namespace tenon {

struct Layer {
  /// "input", "conv", "gemm", "relu", "pool", "add", "batchnorm", or another operator's name in lower case.
  std::string kind;
  /// HPVM's name: the kind and a count from 1, such as "conv2". The first input is "input". It is unique.
  std::string name;
  /// The source node, and the one that adds its bias if there is one. An input has its own name.
  std::vector<std::string> nodes;
  /// The source's name for the result.
  std::string tensor;

  /// In program order. These and the values last only until the graph is rewritten.
  std::vector<mlir::Operation *> operations;
  /// The float values that other layers read; nearly always one.
  std::vector<mlir::Value> results;
  /// For a "conv" or "gemm", its `tn.conv` or `tn.matmul`; otherwise null.
  mlir::Operation *product = nullptr;

  /// "layer conv2 (node 'features.3')".
  std::string describe() const;
};

/// The inputs, then the rest in program order. Call it on a graph as imported: folding merges layers.
std::vector<Layer> layersOf(mlir::func::FuncOp function);

/// Finds the layer of an operation by its location, so it still works after the graph has been rewritten. An
/// operation into which later layers were folded belongs to all of them.
class LayerIndex {
public:
  explicit LayerIndex(llvm::ArrayRef<Layer> layers);

  /// Places in the list of layers, in order; empty if the operation is part of none.
  llvm::SmallVector<size_t, 2> allOf(mlir::Operation *op) const;
  /// The input that `value` is, or the last layer of its operation.
  std::optional<size_t> of(mlir::Value value) const;

private:
  llvm::DenseMap<mlir::Location, size_t> byNode;
  llvm::DenseMap<mlir::Value, size_t> byInput;
};

} // namespace tenon
