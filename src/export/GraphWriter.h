// Collects the nodes of an ONNX graph, and knows the tensor that stands for each tn value.
#pragma once

#include "draft/Draft.h"
#include "ir/Model.h"

#include <llvm/ADT/StringMap.h>

namespace tenon::exporting {

using Attributes = std::map<std::string, draft::Attribute>;

class GraphWriter {
public:
  explicit GraphWriter(mlir::func::FuncOp function);

  /// What follows is named after the source node of `op`.
  void begin(mlir::Operation *op);
  /// Each gives the name of the new tensor; of several results, the last.
  std::string node(std::string type, std::vector<std::string> inputs, Attributes attributes = {},
                   int results = 1);
  std::string constant(const Tensor &tensor);
  /// An int64 vector, which is computed from the inputs' shapes if it has to be.
  std::string vector(llvm::ArrayRef<Dim> dims);

  void define(mlir::Value value, std::string name) { names[value] = std::move(name); }
  std::string nameOf(mlir::Value value);

  /// Leaves out whatever no output needs.
  draft::Model finish() &&;

private:
  std::string computed(const Dim &dim);
  std::string symbol(int64_t number);
  std::string applied(Dim::Operator op, const std::string &a, const std::string &b);
  draft::Declaration declare(std::string name, mlir::Value value) const;
  void nameOutputs();
  void prune();

  mlir::func::FuncOp function;
  draft::Graph graph;
  llvm::DenseMap<mlir::Value, std::string> names;
  /// The names in use, and for each the last number that was put after it.
  llvm::StringMap<int64_t> tensorNames, nodeNames;
  std::string label, tensor;
};

/// The ONNX form of one operation, or the reason that there is none.
Expected<std::string> writeOperation(GraphWriter &writer, mlir::Operation *op);

/// For a convolution, a product, the addition of a product's bias, or the end of a quantisation or a
/// dequantisation. Empty for any other operation.
Expected<std::string> writeLayer(GraphWriter &writer, mlir::Operation *op);

} // namespace tenon::exporting
