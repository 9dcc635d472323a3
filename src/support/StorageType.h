// The C++ type that holds one element of each element type.
#pragma once

#include "support/SmallFloat.h"

#include <llvm/Support/ErrorHandling.h>

namespace tenon {

template <ElementType Type>
struct SmallFloat {
  uint8_t bits = 0;

  SmallFloat() = default;
  explicit SmallFloat(double value) : bits(encodeSmallFloat(Type, value)) {}
  explicit operator double() const { return decodeSmallFloat(Type, bits); }
};

/// Calls `visit` with a value of the C++ type that stores `type`. The caller supplies the 16-bit floats:
/// the interpreter has quick ones, which the tests check against `Tensor`'s from LLVM.
template <typename Half, typename BFloat, typename Visitor>
auto withStorageType(ElementType type, Visitor visit) {
  switch (type) {
  case ElementType::Float32:
    return visit(float{});
  case ElementType::Float64:
    return visit(double{});
  case ElementType::Float16:
    return visit(Half{});
  case ElementType::BFloat16:
    return visit(BFloat{});
  case ElementType::Float8E4M3FN:
    return visit(SmallFloat<ElementType::Float8E4M3FN>{});
  case ElementType::Float8E4M3FNUZ:
    return visit(SmallFloat<ElementType::Float8E4M3FNUZ>{});
  case ElementType::Float8E5M2:
    return visit(SmallFloat<ElementType::Float8E5M2>{});
  case ElementType::Float8E5M2FNUZ:
    return visit(SmallFloat<ElementType::Float8E5M2FNUZ>{});
  case ElementType::Float8E8M0:
    return visit(SmallFloat<ElementType::Float8E8M0>{});
  case ElementType::Float4E2M1:
    return visit(SmallFloat<ElementType::Float4E2M1>{});
  case ElementType::Int2:
  case ElementType::Int4:
  case ElementType::Int8:
    return visit(int8_t{});
  case ElementType::Int16:
    return visit(int16_t{});
  case ElementType::Int32:
    return visit(int32_t{});
  case ElementType::Int64:
    return visit(int64_t{});
  case ElementType::Bool:
  case ElementType::UInt2:
  case ElementType::UInt4:
  case ElementType::UInt8:
    return visit(uint8_t{});
  case ElementType::UInt16:
    return visit(uint16_t{});
  case ElementType::UInt32:
    return visit(uint32_t{});
  case ElementType::UInt64:
    return visit(uint64_t{});
  }
  llvm_unreachable("unknown element type");
}

} // namespace tenon
