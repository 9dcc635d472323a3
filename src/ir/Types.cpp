#include "ir/Types.h"

#include "support/Tensor.h"

namespace tenon::tn {

mlir::Type toMlir(mlir::MLIRContext *context, ElementType type) {
  mlir::Builder builder(context);
  switch (type) {
  case ElementType::Float16:
    return builder.getF16Type();
  case ElementType::BFloat16:
    return builder.getBF16Type();
  case ElementType::Float32:
    return builder.getF32Type();
  case ElementType::Float64:
    return builder.getF64Type();
  case ElementType::Bool:
    return builder.getI1Type();
  case ElementType::Float8E4M3FN:
    return mlir::Float8E4M3FNType::get(context);
  case ElementType::Float8E4M3FNUZ:
    return mlir::Float8E4M3FNUZType::get(context);
  case ElementType::Float8E5M2:
    return mlir::Float8E5M2Type::get(context);
  case ElementType::Float8E5M2FNUZ:
    return mlir::Float8E5M2FNUZType::get(context);
  case ElementType::Float8E8M0:
    return mlir::Float8E8M0FNUType::get(context);
  case ElementType::Float4E2M1:
    return mlir::Float4E2M1FNType::get(context);
  default:
    break;
  }
  const unsigned bits = bitWidthOf(type);
  return isSignedInteger(type) ? builder.getIntegerType(bits) : builder.getIntegerType(bits, false);
}

std::optional<ElementType> fromMlir(mlir::Type type) {
  using enum ElementType;
  if (type.isF32())
    return Float32;
  for (ElementType candidate :
       {Int64,      Bool,       Int32,  Int8,   UInt8,        Float16,        Float64,    BFloat16,
        Int16,      UInt16,     UInt32, UInt64, Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ,
        Float8E8M0, Float4E2M1, Int4,   UInt4,  Int2,         UInt2})
    if (toMlir(type.getContext(), candidate) == type)
      return candidate;
  return std::nullopt;
}

bool isWellFormed(mlir::Type type) {
  auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
  if (!tensor)
    return false;
  const std::optional<ElementType> element = fromMlir(tensor.getElementType());
  if (!element)
    return false;
  if (tensor.hasStaticShape())
    return !tensor.getEncoding() && checkedByteSize(*element, tensor.getShape());
  auto dims = mlir::dyn_cast_or_null<DimsAttr>(tensor.getEncoding());
  return dims && dims.getValues().size() == tensor.getNumDynamicDims() &&
         llvm::none_of(dims.getValues(), [](const Dim &dim) { return dim.isStatic(); });
}

mlir::RankedTensorType tensorType(llvm::ArrayRef<Dim> shape, mlir::Type element) {
  Extents extents;
  Shape symbolic;
  for (const Dim &dim : shape) {
    extents.push_back(dim.isStatic() ? dim.value() : mlir::ShapedType::kDynamic);
    if (!dim.isStatic())
      symbolic.push_back(dim);
  }
  const DimsAttr encoding = symbolic.empty() ? DimsAttr() : DimsAttr::get(element.getContext(), symbolic);
  return mlir::RankedTensorType::get(extents, element, encoding);
}

Expected<mlir::RankedTensorType> checkedTensorType(llvm::ArrayRef<Dim> shape, mlir::Type element) {
  const std::optional<ElementType> type = fromMlir(element);
  if (!type)
    return badInput("the element type is not supported");
  Extents known;
  for (const Dim &dim : shape)
    if (dim.isStatic())
      known.push_back(dim.value());
  if (!checkedByteSize(*type, known))
    return badInput("the result's shape {} is negative or too large", formatShape(shape));
  return tensorType(shape, element);
}

Shape shapeOf(mlir::Type type) {
  auto tensor = mlir::cast<mlir::RankedTensorType>(type);
  Shape shape;
  size_t nextSymbolic = 0;
  for (int64_t extent : tensor.getShape())
    if (mlir::ShapedType::isDynamic(extent))
      shape.push_back(mlir::cast<DimsAttr>(tensor.getEncoding()).getValues()[nextSymbolic++]);
    else
      shape.emplace_back(extent);
  return shape;
}

int64_t rankOf(mlir::Value value) { return mlir::cast<mlir::RankedTensorType>(value.getType()).getRank(); }

mlir::Type mlirElementOf(mlir::Value value) {
  return mlir::cast<mlir::RankedTensorType>(value.getType()).getElementType();
}

ElementType elementTypeOf(mlir::Value value) { return *fromMlir(mlirElementOf(value)); }

Dim byteSizeOf(mlir::Value value) {
  return product(shapeOf(value)) * static_cast<int64_t>(tenon::byteSizeOf(elementTypeOf(value)));
}

std::string describe(mlir::Value value, llvm::ArrayRef<std::string> symbolNames) {
  return fmt::format("{}[{}]", nameOf(elementTypeOf(value)), formatShape(shapeOf(value), symbolNames));
}

} // namespace tenon::tn
