#include "ir/Size.h"

#include "support/ModelLimits.h"
#include "support/Polynomial.h"

namespace tenon::tn {
namespace {

/// The verifier is left to refuse a type that is not well formed.
Error checkTypes(mlir::TypeRange types) {
  for (const mlir::Type type : types)
    if (isWellFormed(type))
      TENON_CHECK(checkTensorSize(type));
  return Error::success();
}

Error checkShapes(mlir::Operation *op) {
  TENON_CHECK(checkTypes(op->getResultTypes()));
  for (mlir::Region &region : op->getRegions())
    for (mlir::Block &block : region)
      TENON_CHECK(checkTypes(block.getArgumentTypes()));
  // The verifier multiplies these out before it compares them with the result's type.
  for (const char *name : {"shape", "sizes"})
    if (auto dims = op->getAttrOfType<DimsAttr>(name))
      TENON_CHECK(checkTractable(dims.getValues()));
  return Error::success();
}

/// Of a constant that is written as one value for all its elements.
int64_t repeatedBytes(mlir::Operation *op) {
  auto repeated = op->getAttrOfType<mlir::SplatElementsAttr>("value");
  return repeated && op->getNumResults() == 1 && isWellFormed(op->getResult(0).getType())
             ? byteSizeOf(op->getResult(0)).value()
             : 0;
}

} // namespace

bool isTractable(const Dim &dim) {
  return dim.isStatic() || (Polynomial::termsOf(dim).size() < limits::dimensionTerms &&
                            dim.postfix().size() <= limits::dimensionSteps);
}

Error checkTractable(llvm::ArrayRef<Dim> shape) {
  if (shape.size() > limits::rank)
    return badInput("a tensor has {} axes, and the limit is {}", shape.size(), limits::rank);
  size_t terms = 1;
  for (const Dim &dim : shape) {
    if (!isTractable(dim))
      return badInput("a symbolic dimension has grown too complex, to the limit of {} terms or {} steps; fix "
                      "the input shapes with --shape",
                      limits::dimensionTerms, limits::dimensionSteps);
    terms *= dim.isStatic() ? 1 : Polynomial::allTermsOf(dim).size();
    if (terms > limits::shapeTerms)
      return badInput("the symbolic shape has grown too complex, past the limit of {} terms; fix the input "
                      "shapes with --shape",
                      limits::shapeTerms);
  }
  return Error::success();
}

Error checkTensorSize(mlir::Type type) {
  const Shape shape = shapeOf(type);
  TENON_CHECK(checkTractable(shape));
  const ElementType element = *fromMlir(mlir::cast<mlir::RankedTensorType>(type).getElementType());
  Dim bytes = static_cast<int64_t>(tenon::byteSizeOf(element));
  for (const Dim &dim : shape)
    if (dim.isStatic())
      bytes = bytes * dim;
  if (bytes.value() > limits::tensorBytes)
    return badInput("the tensor {}[{}] is too large: the limit is {} TiB", nameOf(element),
                    formatShape(shape), limits::tensorBytes >> 40);
  return Error::success();
}

Error checkOperationCount(int64_t operations) {
  if (operations > limits::operations)
    return badInput("the model comes to more than the limit of {} operations", limits::operations);
  return Error::success();
}

Error checkDescribedBytes(int64_t bytes) {
  if (bytes > limits::describedBytes)
    return badInput("the model's sparse and repeated constants expand past the limit of {} GiB; store them "
                    "whole, or broadcast a scalar",
                    limits::describedBytes >> 30);
  return Error::success();
}

Error checkSize(mlir::Operation *root) {
  std::vector<mlir::Operation *> operations;
  root->walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation *op) { operations.push_back(op); });
  TENON_CHECK(checkOperationCount(std::ssize(operations)));
  int64_t described = 0;
  for (mlir::Operation *op : operations) {
    Error error = checkShapes(op);
    if (!error)
      error = checkDescribedBytes(described += repeatedBytes(op));
    if (!error)
      continue;
    auto place = op->getLoc()->findInstanceOf<mlir::FileLineColLoc>();
    return withContext(std::move(error),
                       place ? fmt::format("line {}", place.getLine()) : op->getName().getStringRef().str());
  }
  return Error::success();
}

} // namespace tenon::tn
