// A dense convolution without padding, as a `Product` for each image and group.

#include "targets/cpu/kernels/Product.h"

namespace tenon::cpu {

void generateConv(Kernel &kernel, tn::ConvOp conv) {
  Code &code = kernel.code;
  const Shape outputShape = tn::shapeOf(conv.getResult());
  const Ints output = code.dims(outputShape);
  const Ints input = code.dims(tn::shapeOf(conv.getInput()));
  const Ints inputStrides = rowMajorStrides(input);
  const size_t spatialRank = conv.window().size();
  const int64_t groups = conv.groupCount();
  const int64_t depth = conv.weightShape()[1];
  const int64_t columns = conv.outputChannels() / groups;
  const int64_t lanes = kernel.lanes(kernel.buffer(conv.getWeights()).element);

  Product product{.left = conv.getInput(),
                  .right = conv.getWeights(),
                  .result = conv.getResult(),
                  .bias = conv.getBias(),
                  .batches = outputShape[0] * groups,
                  .rows = tenon::product(llvm::ArrayRef(outputShape).slice(2, spatialRank)),
                  .columns = columns,
                  .depth = depth,
                  .zeroPoint = static_cast<int64_t>(conv.getZeroPoint())};
  product.depthBlock = std::max<int64_t>(conv.inputBlock(), 1);
  product.blockStride = inputStrides[1];
  Ints pixelStrides;
  // Pixels that follow one another in the result do so in the input too: the pointwise case.
  bool evenlySpaced = true;
  for (size_t axis = 0; axis < spatialRank; ++axis) {
    product.taps.push_back({conv.window()[axis], inputStrides[axis + 2] * conv.getDilations()[axis]});
    pixelStrides.push_back(inputStrides[axis + 2] * conv.getStrides()[axis]);
    evenlySpaced &= axis == 0 ? spatialRank == 1 || conv.getStrides()[0] == 1
                              : conv.window()[axis] == 1 && conv.getStrides()[axis] == 1;
  }
  product.leftOffset = [&](const Int &batch) {
    return batch / groups * inputStrides[0] + batch % groups * (depth / product.depthBlock) * inputStrides[1];
  };
  product.rowOffset = [&](const Int &pixel) {
    return evenlySpaced ? pixel * pixelStrides.back()
                        : dot(unflatten(pixel, llvm::ArrayRef(output).slice(2, spatialRank)), pixelStrides);
  };

  product.rightCount = groups;
  product.depthStride = product.tapCount();
  product.columnStride = product.depthStride * depth;
  product.rightIndex = [&](const Int &batch) { return batch % groups; };

  product.wholeVectors = conv.getOutputBlock() != 0;
  const bool pixelsMerge = axesMerge(kernel.root(), 2, 2 + spatialRank);
  product.coordinates = [&](const Int &batch, const Int &pixel, const Int &vector) {
    Coordinates at(output.size());
    at[0] = {batch / groups};
    setFlatIndex(at, output, 2, 2 + spatialRank, {pixel}, pixelsMerge);
    if (product.wholeVectors) {
      at[1] = {batch % groups * (columns / lanes) + vector};
      at.back() = {0, 1};
    } else {
      at[1] = {batch % groups * columns + vector * lanes, 1};
    }
    return at;
  };
  generateProduct(kernel, product);
}

} // namespace tenon::cpu
