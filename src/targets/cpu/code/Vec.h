// A vector in the generated code, with operators, so that a formula reads like one.
#pragma once

#include "targets/cpu/code/Code.h"

#include <concepts>

namespace tenon::cpu {

/// Floats or integers. Integers are signed unless `asUnsigned()` says otherwise.
class Vec {
public:
  Vec(Code &code, Value value, bool isUnsigned = false)
      : owner(&code), vector(value), isUnsigned(isUnsigned) {}
  /// Every lane is `number`.
  static Vec filled(Code &code, mlir::Type element, int64_t lanes, double number);
  static Vec filledWithBits(Code &code, mlir::Type element, int64_t lanes, int64_t bits);
  static Vec repeated(Code &code, Value scalar, int64_t lanes);

  operator Value() const { return vector; } // NOLINT(google-explicit-constructor)
  Code &code() const { return *owner; }
  mlir::Type element() const;
  int64_t lanes() const;
  bool isFloat() const { return mlir::isa<mlir::FloatType>(element()); }
  bool isSigned() const { return !isUnsigned; }
  Vec asUnsigned() const { return {*owner, vector, true}; }

  /// Another vector of the same type.
  Vec with(Value other) const { return {*owner, other, isUnsigned}; }
  Vec like(const Vec &other) const { return other; }
  Vec like(std::floating_point auto number) const { return with(filled(*owner, element(), lanes(), number)); }
  Vec like(std::integral auto number) const {
    return isFloat() ? like(static_cast<double>(number))
                     : with(filledWithBits(*owner, element(), lanes(), number));
  }

  /// The same bits as another type of the same width.
  Vec bitcast(mlir::Type to) const;
  /// The same number as another type. A float must be in range of an integer type.
  Vec convert(mlir::Type to, bool toUnsigned = false) const;
  Value lane(int64_t index) const;
  /// Lanes [first, first + count); those past the end are undefined.
  Vec slice(int64_t first, int64_t count) const;

  Vec operator+(const auto &other) const { return apply(Operator::Add, like(other)); }
  Vec operator-(const auto &other) const { return apply(Operator::Subtract, like(other)); }
  Vec operator*(const auto &other) const { return apply(Operator::Multiply, like(other)); }
  Vec operator/(const auto &other) const { return apply(Operator::Divide, like(other)); }
  Vec operator%(const auto &other) const { return apply(Operator::Remainder, like(other)); }
  Vec operator&(const auto &other) const { return apply(Operator::And, like(other)); }
  Vec operator|(const auto &other) const { return apply(Operator::Or, like(other)); }
  Vec operator^(const auto &other) const { return apply(Operator::Xor, like(other)); }
  Vec operator<<(const auto &other) const { return apply(Operator::ShiftLeft, like(other)); }
  Vec operator>>(const auto &other) const { return apply(Operator::ShiftRight, like(other)); }
  Vec operator-() const;

  /// All are false for a NaN.
  Bool operator<(const auto &other) const { return compare(Relation::Less, like(other)); }
  Bool operator<=(const auto &other) const { return compare(Relation::LessOrEqual, like(other)); }
  Bool operator>(const auto &other) const { return like(other) < *this; }
  Bool operator>=(const auto &other) const { return like(other) <= *this; }
  Bool equals(const auto &other) const { return compare(Relation::Equal, like(other)); }
  Bool isNan() const { return isFloat() ? !equals(*this) : Bool(false); }

private:
  enum class Operator : std::uint8_t {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight
  };
  enum class Relation : std::uint8_t { Less, LessOrEqual, Equal };

  Vec apply(Operator op, const Vec &other) const;
  Bool compare(Relation relation, const Vec &other) const;

  Code *owner;
  Value vector;
  bool isUnsigned;
};

Vec select(const Bool &condition, const Vec &ifTrue, const Vec &ifFalse);
/// `a * b + c`, in one instruction where the processor has one.
Vec multiplyAdd(const Vec &a, const Vec &b, const Vec &c);
/// NaN if either is.
Vec maximum(const Vec &a, const Vec &b);
Vec minimum(const Vec &a, const Vec &b);
Vec abs(const Vec &a);

/// The same bytes as a vector of another element type, of any width.
Vec regroup(const Vec &vector, mlir::Type element);
/// Lanes of the two vectors, which are numbered through both.
Vec pick(const Vec &first, const Vec &second, llvm::ArrayRef<int64_t> lanes);
/// The lanes of `first`, then those of `second`.
Vec join(const Vec &first, const Vec &second);
/// Calls one of LLVM's intrinsics, which gives `lanes` of `element`.
Vec intrinsic(llvm::StringRef name, llvm::ArrayRef<Vec> operands, mlir::Type element, int64_t lanes);

} // namespace tenon::cpu
