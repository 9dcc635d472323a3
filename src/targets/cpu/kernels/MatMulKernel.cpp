// A batch of matrix products, as a `Product`.

#include "targets/cpu/kernels/Product.h"

namespace tenon::cpu {
namespace {

/// The depth is contiguous, so its blocks only set how far the inner loop is unrolled.
constexpr int64_t depthBlock = 8;

/// Which of an operand's matrices a batch of the result uses.
Int matrixIndex(const Int &batch, llvm::ArrayRef<Int> resultBatch, llvm::ArrayRef<Int> operandBatch) {
  Ints coordinates = unflatten(batch, resultBatch);
  for (auto [coordinate, extent] : llvm::zip(coordinates, operandBatch))
    if (extent.is(1))
      coordinate = 0;
  return dot(coordinates, rowMajorStrides(operandBatch));
}

} // namespace

void generateMatMul(Kernel &kernel, tn::MatMulOp matmul) {
  Code &code = kernel.code;
  const Shape shape = tn::shapeOf(matmul.getResult());
  const Shape rightShape = tn::shapeOf(matmul.getRhs());
  const Ints output = code.dims(shape);
  const Ints left = code.dims(tn::shapeOf(matmul.getLhs()));
  const Ints right = code.dims(rightShape);
  const size_t columnAxis = shape.size() - 1;
  // The innermost batch axes that share one right matrix are just more rows.
  size_t rowAxis = columnAxis - 1;
  while (rowAxis > 0 && rightShape[rowAxis - 1] == 1)
    --rowAxis;
  auto batchOf = [&](const Ints &extents) { return llvm::ArrayRef(extents).take_front(rowAxis); };

  Product product{.left = matmul.getLhs(),
                  .right = matmul.getRhs(),
                  .result = matmul.getResult(),
                  .batches = tenon::product(llvm::ArrayRef(shape).take_front(rowAxis)),
                  .rows = tenon::product(llvm::ArrayRef(shape).drop_front(rowAxis).drop_back()),
                  .columns = shape.back(),
                  .depth = tn::shapeOf(matmul.getLhs()).back()};
  product.depthBlock = depthBlock;
  product.blockStride = depthBlock;
  product.leftOffset = [&](const Int &batch) {
    return matrixIndex(batch, batchOf(output), batchOf(left)) * code.dim(product.rows * product.depth);
  };
  product.rowOffset = [&](const Int &row) { return row * left.back(); };

  product.rightCount = tenon::product(llvm::ArrayRef(rightShape).take_front(rowAxis));
  product.columnStride = matmul.getTransposeRhs() ? left.back() : 1;
  product.depthStride = matmul.getTransposeRhs() ? 1 : output.back();
  product.rightIndex = [&](const Int &batch) { return matrixIndex(batch, batchOf(output), batchOf(right)); };

  const int64_t lanes = kernel.lanes(kernel.buffer(matmul.getRhs()).element);
  const bool rowsMerge = axesMerge(kernel.root(), rowAxis, columnAxis);
  product.coordinates = [&](const Int &batch, const Int &row, const Int &vector) {
    Coordinates at(shape.size());
    setFlatIndex(at, output, 0, rowAxis, {batch}, false);
    setFlatIndex(at, output, rowAxis, columnAxis, {row}, rowsMerge);
    at.back() = {vector * lanes, 1};
    return at;
  };
  generateProduct(kernel, product);
}

} // namespace tenon::cpu
