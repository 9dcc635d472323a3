// Between MLIR's tensor types and Tenon's element types and symbolic shapes.
#pragma once

#include "ir/Dialect.h"
#include "support/ElementType.h"

namespace tenon::tn {

mlir::Type toMlir(mlir::MLIRContext *context, ElementType type);
std::optional<ElementType> fromMlir(mlir::Type type);

mlir::RankedTensorType tensorType(llvm::ArrayRef<Dim> shape, mlir::Type element);
/// Like `tensorType`, but refuses a negative extent or a size past 2^63 bytes.
Expected<mlir::RankedTensorType> checkedTensorType(llvm::ArrayRef<Dim> shape, mlir::Type element);

Shape shapeOf(mlir::Type type);
inline Shape shapeOf(mlir::Value value) { return shapeOf(value.getType()); }
int64_t rankOf(mlir::Value value);
mlir::Type mlirElementOf(mlir::Value value);
ElementType elementTypeOf(mlir::Value value);
Dim byteSizeOf(mlir::Value value);

/// "float32[s0x3x224x224]".
std::string describe(mlir::Value value, llvm::ArrayRef<std::string> symbolNames = {});

} // namespace tenon::tn
