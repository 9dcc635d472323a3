// What one import has spent of the limits on a model. It listens to the builder, so whatever builds an
// operation is counted, and whatever has the builder can find it.
#pragma once

#include "ir/Builder.h"
#include "reference/FoldingBudget.h"

namespace tenon::onnx {

class Spending : public mlir::OpBuilder::Listener {
public:
  explicit Spending(tn::Builder &builder) : builder(builder) { builder.setListener(this); }
  Spending(const Spending &) = delete;
  Spending &operator=(const Spending &) = delete;
  ~Spending() override { builder.setListener(nullptr); }

  /// Null outside an import. Nothing else listens to an importer's builder.
  static Spending *of(tn::Builder &builder) { return static_cast<Spending *>(builder.getListener()); }

  void notifyOperationInserted(mlir::Operation * /*op*/, mlir::OpBuilder::InsertPoint /*previous*/) override {
    ++operations;
  }

  /// Those that were folded or abandoned count too, since they stay until the import ends.
  int64_t operations = 0;
  int64_t sparseBytes = 0;
  /// Apart, so that folding many weights cannot leave a later shape unknown.
  reference::FoldingBudget foldingWeights, foldingIndices;

private:
  tn::Builder &builder;
};

} // namespace tenon::onnx
