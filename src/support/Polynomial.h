// The inside of a `Dim`, for the files that implement it.
//
// A dimension is a constant plus terms, and a term is a coefficient times factors. Factors are sorted
// within a term, and terms by falling degree and then by their factors, so each polynomial has one form.
#pragma once

#include "support/Dim.h"

namespace tenon {

struct Polynomial {
  /// A symbol, or a floor division, minimum or maximum that could not be simplified.
  struct Factor {
    std::optional<int64_t> symbol;
    Dim::Operator op = Dim::Operator::Add;
    Dim left, right;

    friend std::strong_ordering operator<=>(const Factor &a, const Factor &b) { return order(a, b); }
    friend bool operator==(const Factor &a, const Factor &b) { return order(a, b) == 0; }
  };
  using Term = Dim::Term;

  static std::strong_ordering order(const Factor &a, const Factor &b);
  /// The terms other than the constant.
  static llvm::ArrayRef<Term> termsOf(const Dim &dim);
  /// The terms, and then the constant, unless it is zero, as a term without factors.
  static std::vector<Term> allTermsOf(const Dim &dim);
  /// Sorts and merges terms whose own factors are sorted.
  static Dim sum(std::vector<Term> terms);
  static Dim opaque(Dim::Operator op, const Dim &left, const Dim &right);
};

struct Dim::Term {
  int64_t coefficient;
  std::vector<Polynomial::Factor> factors;

  /// The factor, if there is just one and it is opaque.
  const Polynomial::Factor *loneOpaqueFactor() const {
    return factors.size() == 1 && !factors[0].symbol ? factors.data() : nullptr;
  }
};

} // namespace tenon
