// A tensor dimension: an integer, or an expression over the model's symbolic dimensions.
//
// Expressions are kept as polynomials in a canonical order, so that two ways of computing one size
// usually compare equal. `==` therefore means "provably equal". Symbols are never negative.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/Hashing.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

class Dim {
public:
  enum class Operator : std::uint8_t { Add, Multiply, FloorDivide, Min, Max };

  /// One step of the expression in postfix order, which is how it is stored and turned into code.
  struct Step {
    enum class Kind : std::uint8_t { Constant, Symbol, Apply } kind;
    int64_t value = 0; ///< The constant, or the symbol's number.
    Operator op = Operator::Add;
  };

  /// Arithmetic on constants saturates, so that an overflow fails a later size check.
  Dim(int64_t value = 0) : constant(value) {} // NOLINT(google-explicit-constructor)
  static Dim symbol(int64_t number);
  /// Reads what `str()` writes.
  static std::optional<Dim> parse(llvm::StringRef text);

  bool isStatic() const { return !terms; }
  /// The value of a static dimension.
  int64_t value() const { return constant; }
  /// The symbol's number, if this is one symbol alone.
  std::optional<int64_t> asSymbol() const;
  bool isKnownNonNegative() const;

  int64_t evaluate(llvm::ArrayRef<int64_t> symbols) const;
  /// Replaces symbol `n` by `replacements[n]`.
  Dim substitute(llvm::ArrayRef<Dim> replacements) const;
  /// One more than the highest symbol number used.
  int64_t symbolCount() const;
  std::vector<Step> postfix() const;
  /// Such as "2*s0 + floordiv(s1, 2) - 1"; with `names`, those stand for the symbols.
  std::string str(llvm::ArrayRef<std::string> names = {}) const;

  friend Dim operator+(const Dim &a, const Dim &b);
  friend Dim operator-(const Dim &a, const Dim &b) { return a + b * -1; }
  friend Dim operator*(const Dim &a, const Dim &b);
  /// Division by zero gives zero, but a symbolic divisor that cancels is taken not to be zero.
  friend Dim floorDiv(const Dim &a, const Dim &b);
  friend Dim min(const Dim &a, const Dim &b);
  friend Dim max(const Dim &a, const Dim &b);
  friend bool operator==(const Dim &a, const Dim &b) { return order(a, b) == 0; }
  friend llvm::hash_code hash_value(const Dim &dim); // NOLINT(readability-identifier-naming)

private:
  friend struct Polynomial;
  struct Term;

  static std::strong_ordering order(const Dim &a, const Dim &b);

  int64_t constant;
  std::shared_ptr<const std::vector<Term>> terms;
};

Dim floorDiv(const Dim &a, const Dim &b);
Dim min(const Dim &a, const Dim &b);
Dim max(const Dim &a, const Dim &b);
/// For a positive divisor.
inline Dim ceilDiv(const Dim &a, const Dim &b) { return floorDiv(a + b - 1, b); }
Dim apply(Dim::Operator op, const Dim &a, const Dim &b);

using Shape = llvm::SmallVector<Dim, 6>;

Dim product(llvm::ArrayRef<Dim> dims);
Shape toShape(llvm::ArrayRef<int64_t> extents);
/// The extents, if every dimension is static.
std::optional<llvm::SmallVector<int64_t, 6>> staticExtents(llvm::ArrayRef<Dim> dims);
/// "Nx3x224x224", or "scalar".
std::string formatShape(llvm::ArrayRef<Dim> dims, llvm::ArrayRef<std::string> names = {});

} // namespace tenon
