#include "ir/Constants.h"

#include "ir/Types.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/DialectResourceBlobManager.h>

#include <cstring>

namespace tenon::tn {
namespace {

/// Up to this size the elements are written in the IR, where equal constants are recognised as such.
constexpr int64_t maxInlineElements = 16;

ConstantOp definingConstant(mlir::Value value) {
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(value))
    if (auto fused = mlir::dyn_cast_or_null<FusedOp>(argument.getOwner()->getParentOp()))
      return definingConstant(fused.getOperand(argument.getArgNumber()));
  return value.getDefiningOp<ConstantOp>();
}

Tensor expandInline(mlir::DenseElementsAttr dense, ElementType type) {
  Tensor tensor(type, dense.getType().getShape());
  if (type == ElementType::Bool) {
    for (auto [index, value] : llvm::enumerate(dense.getValues<bool>()))
      tensor.setInteger(static_cast<int64_t>(index), value ? 1 : 0);
    return tensor;
  }
  // A splat stores one element.
  const llvm::ArrayRef<char> raw = dense.getRawData();
  for (size_t offset = 0; offset < tensor.byteSize(); offset += raw.size())
    std::memcpy(tensor.mutableBytes() + offset, raw.data(), raw.size());
  // MLIR leaves a byte's spare bits zero, where a tensor has copies of the sign.
  if (isStorageOnly(type) && isSignedInteger(type))
    for (int64_t index = 0; index < tensor.size(); ++index)
      tensor.setInteger(index, tensor.getInteger(index));
  return tensor;
}

} // namespace

mlir::ElementsAttr toAttribute(mlir::MLIRContext *context, const Tensor &tensor) {
  auto type = mlir::RankedTensorType::get(tensor.shape(), toMlir(context, tensor.type()));
  const llvm::ArrayRef<char> raw(reinterpret_cast<const char *>(tensor.bytes()), tensor.byteSize());
  if (tensor.size() > maxInlineElements) {
    auto &tensors = context->getOrLoadDialect<TnDialect>()->sharedTensors;
    auto resource =
        mlir::DenseResourceElementsAttr::get(type, fmt::format("weights{}", tensors.size()),
                                             mlir::UnmanagedAsmResourceBlob::allocateWithAlign(raw, 1));
    tensors[resource] = tensor;
    return resource;
  }
  if (tensor.type() == ElementType::Bool)
    return mlir::DenseElementsAttr::get(
        type, llvm::ArrayRef<bool>(llvm::SmallVector<bool>(raw.begin(), raw.end())));
  llvm::SmallVector<char> bytes(raw);
  if (const int width = bitWidthOf(tensor.type()); width < 8)
    for (char &byte : bytes)
      byte = static_cast<char>(byte & ((1 << width) - 1));
  return mlir::DenseElementsAttr::getFromRawBuffer(type, bytes);
}

std::optional<Tensor> constantValue(mlir::Value value) {
  ConstantOp constant = definingConstant(value);
  if (!constant)
    return std::nullopt;
  if (auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(constant.getValue())) {
    const auto &tensors = mlir::cast<TnDialect>(constant->getDialect())->sharedTensors;
    if (auto shared = tensors.find(resource); shared != tensors.end())
      return shared->second;
    // Data that was parsed from text belongs to the context.
    return Tensor::borrow(elementTypeOf(value), resource.getType().getShape(), resource.getData().data(), {});
  }
  return expandInline(mlir::cast<mlir::DenseElementsAttr>(constant.getValue()), elementTypeOf(value));
}

bool isConstant(mlir::Value value) { return static_cast<bool>(definingConstant(value)); }

std::optional<double> scalarValue(mlir::Value value) {
  if (product(shapeOf(value)) != 1)
    return std::nullopt;
  const std::optional<Tensor> tensor = constantValue(value);
  return tensor ? std::optional(tensor->getDouble(0)) : std::nullopt;
}

Error checkConstantData(mlir::Operation *root) {
  std::string missing;
  root->walk([&](ConstantOp constant) {
    auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(constant.getValue());
    if (resource && byteSizeOf(constant.getResult()) != static_cast<int64_t>(resource.getData().size()))
      missing = describe(constant.getResult());
  });
  if (!missing.empty())
    return badInput("the data of a {} constant is missing or has the wrong size", missing);
  return Error::success();
}

void eraseConstant(ConstantOp constant) {
  auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(constant.getValue());
  mlir::Operation *root = constant->getParentOfType<mlir::ModuleOp>();
  auto &tensors = mlir::cast<TnDialect>(constant->getDialect())->sharedTensors;
  constant.erase();
  // Finding the other users takes a walk, which only data that is large beside the graph repays.
  const size_t worthFreeing = std::max(size_t{256} << 10, size_t{64} * tensors.size());
  if (!resource || !tensors.contains(resource) || resource.getData().size() < worthFreeing)
    return;
  const mlir::WalkResult search = root->walk([&](ConstantOp other) {
    return other.getValue() == resource ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  });
  if (search.wasInterrupted())
    return;
  resource.getRawHandle().getResource()->setBlob({});
  tensors[resource] = Tensor();
}

} // namespace tenon::tn
