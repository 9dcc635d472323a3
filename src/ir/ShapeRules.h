// Checks that several shape functions share.
#pragma once

#include "ir/Types.h"

namespace tenon::tn {

inline bool isNegativeNumber(const Dim &dim) { return dim.isStatic() && dim.value() < 0; }

inline Error checkSameElements(mlir::Value a, mlir::Value b) {
  if (mlirElementOf(a) != mlirElementOf(b))
    return badInput("the element types of {} and {} differ", describe(a), describe(b));
  return Error::success();
}

inline Error checkComputable(mlir::Value value) {
  if (isStorageOnly(elementTypeOf(value)))
    return badInput("cannot compute on {}; cast it to a wider type", describe(value));
  return Error::success();
}

inline Error checkFloat(mlir::Value value) {
  if (!isFloat(elementTypeOf(value)))
    return badInput("needs floats, not {}", describe(value));
  return checkComputable(value);
}

inline Error checkNumeric(mlir::Value value) {
  if (elementTypeOf(value) == ElementType::Bool)
    return badInput("needs numbers, not {}", describe(value));
  return checkComputable(value);
}

inline Error checkAxis(int64_t axis, mlir::Value value) {
  if (axis < 0 || axis >= rankOf(value))
    return badInput("{} has no axis {}", describe(value), axis);
  return Error::success();
}

inline Error checkCount(std::string_view what, size_t count, size_t expected) {
  if (count != expected)
    return badInput("{} has {} entries, but needs {}", what, count, expected);
  return Error::success();
}

/// The extent that both broadcast to, if one is 1 or they are provably equal.
inline std::optional<Dim> broadcastExtent(const Dim &a, const Dim &b) {
  if (a == b || b == 1)
    return a;
  return a == 1 ? std::optional(b) : std::nullopt;
}

} // namespace tenon::tn
