// Turns groups of tn operations into layers.
//
// A tensor is the map with the same row-major elements: [N, C, H, W] as it is, [N, C] with one pixel,
// [N, C, L] with one row, and a vector or a scalar as channels. Further axes join the rows.
#pragma once

#include "targets/nvdla/layers/Builder.h"
#include "targets/nvdla/recognise/Groups.h"

namespace tenon::nvdla::compiler {

inline llvm::ArrayRef<int64_t> extentsOf(mlir::Value value) {
  return mlir::cast<mlir::RankedTensorType>(value.getType()).getShape();
}

/// Fails for a tensor that no map can hold.
Result<Extent> extentOf(mlir::Value value);
/// The elements of a constant.
std::vector<float> floatsOf(mlir::Value constant);

class Translator {
public:
  explicit Translator(Network &network) : builder{network} {}

  /// Adds a group's layers. A tensor that it reads and that has no map yet gets one that nothing writes.
  Result<MapId> translate(const Group &group);
  Result<MapId> mapOf(mlir::Value value);

  llvm::DenseMap<mlir::Value, MapId> maps;

private:
  Result<MapId> translateWhole(const Group &group);
  Result<MapId> translateSingle(mlir::Operation *op);

  // Elementwise.cpp
  Result<MapId> broadcastMap(mlir::Value value, mlir::Value like);
  /// Adds a step whose constants, or whose map, is `operand` repeated to the shape of `like`.
  Result<MapId> apply(MapId input, Step::Kind kind, mlir::Value operand, mlir::Value like,
                      const Function &change = {});
  Result<MapId> unary(tn::UnaryOp op);
  Result<MapId> binary(tn::BinaryOp op);
  Result<MapId> batchNorm(tn::BatchNormOp op);
  Result<MapId> leak(const Group &group);
  Result<MapId> formula(const Group &group);
  Result<MapId> quantisedPair(const Group &group);
  Result<MapId> responseNorm(const Group &group);

  // Windows.cpp
  Result<MapId> convolution(tn::ConvOp op);
  Result<MapId> product(const Group &group);
  Result<MapId> pool(tn::PoolOp op);
  Result<MapId> reduce(tn::ReduceOp op);
  Result<MapId> softmax(tn::SoftmaxOp op);

  // Movement.cpp
  /// What `moves` make of the elements of `input`.
  static Result<Arrangement> arrange(mlir::Value input, llvm::ArrayRef<mlir::Operation *> moves);
  Result<MapId> chain(const Group &group);
  Result<MapId> padWithNumber(tn::PadOp op);
  Result<MapId> concatenation(tn::ConcatOp op);

  Builder builder;
};

} // namespace tenon::nvdla::compiler
