// Index arithmetic that is done now if it can be, and otherwise in the generated code.
//
// Generators are written once in terms of `Int` and `Bool`. With static shapes their tests and sizes
// fold away; with symbolic ones the same lines emit instructions.
#pragma once

#include <mlir/IR/Builders.h>

#include <cstdint>

namespace tenon::cpu {

/// A 64-bit integer, or a vector with one for each lane. Scalars mix freely with vectors.
class Int {
public:
  Int(int64_t constant = 0) : addend(constant) {} // NOLINT(google-explicit-constructor)
  Int(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : builder(&builder), base(value) {}

  bool isStatic() const { return !base; }
  bool is(int64_t constant) const { return isStatic() && addend == constant; }
  /// The value of a static integer.
  int64_t value() const { return addend; }
  bool variesByLane() const;
  /// As an `i64`, or with `lanes`, as a vector of them.
  mlir::Value emit(mlir::ImplicitLocOpBuilder &at, int64_t lanes = 0) const;

  friend Int operator+(const Int &a, const Int &b);
  friend Int operator*(const Int &a, const Int &b);
  friend class Operands;

private:
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value base;
  /// Kept apart from `base` so that it ends up in an instruction's displacement.
  int64_t addend = 0;
};

/// A condition, or a vector with one for each lane.
class Bool {
public:
  Bool(bool constant = true) : known(constant) {} // NOLINT(google-explicit-constructor)
  Bool(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : builder(&builder), condition(value) {}

  bool is(bool constant) const { return !condition && known == constant; }
  bool variesByLane() const;
  mlir::Value emit(mlir::ImplicitLocOpBuilder &at, int64_t lanes = 0) const;

  friend Bool operator&(const Bool &a, const Bool &b);
  friend Bool operator!(const Bool &a);
  friend Int select(const Bool &condition, const Int &ifTrue, const Int &ifFalse);

private:
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value condition;
  bool known = true;
};

inline Int operator-(const Int &a, const Int &b) { return a + b * -1; }
/// Neither operand may be negative. A divisor of zero counts as one, since it only arises in empty loops.
Int operator/(const Int &a, const Int &b);
Int operator%(const Int &a, const Int &b);
inline Int ceilDiv(const Int &a, const Int &b) { return (a + b - 1) / b; }
/// For any signs; zero for a divisor of zero.
Int floorDiv(const Int &a, const Int &b);
Int min(const Int &a, const Int &b);
Int max(const Int &a, const Int &b);
Int select(const Bool &condition, const Int &ifTrue, const Int &ifFalse);

Bool less(const Int &a, const Int &b);
Bool equal(const Int &a, const Int &b);
/// 0 <= index < extent.
Bool inRange(const Int &index, const Int &extent);

} // namespace tenon::cpu
