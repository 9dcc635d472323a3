// Floor division, minimum and maximum of dimensions, and the reasoning about signs that resolves them.
#include "support/Polynomial.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon {
namespace {

using Factor = Polynomial::Factor;
using Term = Polynomial::Term;
using Operator = Dim::Operator;

/// No tensor is longer, so a slice bound near an end of int64 is known to lie outside it.
constexpr long double largestSymbol = 0x1p56L;
/// Each level of the search for a sign can try every opaque term twice.
constexpr int signSearchDepth = 3;
/// Rewrites that scale an expression stay clear of saturation by keeping to numbers below this.
constexpr int64_t smallLimit = int64_t{1} << 31;
constexpr int longDivisionSteps = 256;

/// `long double` holds every int64 exactly, and products of bounds without overflow.
struct Range {
  long double low, high;
};

Range rangeOf(const Dim &dim);

Range rangeOf(const Factor &factor) {
  if (factor.symbol)
    return {0, largestSymbol};
  Range a = rangeOf(factor.left), b = rangeOf(factor.right);
  if (factor.op == Operator::Min)
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (factor.op == Operator::Max)
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (factor.right.isStatic())
    return {std::floor(a.low / b.low), std::floor(a.high / b.low)};
  long double magnitude = std::max(-a.low, a.high);
  return {a.low >= 0 && b.low >= 0 ? 0 : -magnitude, magnitude};
}

Range rangeOf(const Dim &dim) {
  auto constant = static_cast<long double>(dim.value());
  Range total{constant, constant};
  for (const Term &term : Polynomial::termsOf(dim)) {
    auto coefficient = static_cast<long double>(term.coefficient);
    Range range{coefficient, coefficient};
    for (const Factor &factor : term.factors) {
      Range by = rangeOf(factor);
      std::tie(range.low, range.high) =
          std::minmax({range.low * by.low, range.low * by.high, range.high * by.low, range.high * by.high});
    }
    total = {total.low + range.low, total.high + range.high};
  }
  return total;
}

bool isSmall(const Dim &dim) {
  return std::ranges::all_of(Polynomial::allTermsOf(dim), [](const Term &term) {
    return term.coefficient > -smallLimit && term.coefficient < smallLimit;
  });
}

bool provesNonNegative(const Dim &dim, int depth);

/// Whether `rest + scale*factor` is never negative, judging by the operands of the opaque factor.
bool provesByOperands(const Dim &rest, int64_t scale, const Factor &factor, int depth) {
  if (factor.op == Operator::FloorDivide) {
    if (!factor.right.isStatic() || !isSmall(factor.left) || !isSmall(factor.right) || !isSmall(rest))
      return false;
    // k*floordiv(a, k) lies in [a - slack, a], and a multiple of k that is at least -slack is at least 0.
    Dim slack = factor.right - 1;
    Dim bound = scale < 0 ? factor.left : factor.left - slack;
    return provesNonNegative(rest * factor.right + bound * scale + slack, depth);
  }
  auto holdsFor = [&](const Dim &operand) { return provesNonNegative(rest + operand * scale, depth); };
  bool takesLarger = (factor.op == Operator::Max) == (scale > 0);
  return takesLarger ? holdsFor(factor.left) || holdsFor(factor.right)
                     : holdsFor(factor.left) && holdsFor(factor.right);
}

bool provesNonNegative(const Dim &dim, int depth) {
  Range range = rangeOf(dim);
  if (range.low >= 0 || range.high < 0 || depth == 0)
    return range.low >= 0;
  return std::ranges::any_of(Polynomial::termsOf(dim), [&](const Term &term) {
    const Factor *factor = term.loneOpaqueFactor();
    return factor && isSmall(term.coefficient) &&
           provesByOperands(dim - Polynomial::sum({term}), term.coefficient, *factor, depth - 1);
  });
}

bool isKnownAtMost(const Dim &a, const Dim &b) {
  return a == INT64_MIN || b == INT64_MAX || (b - a).isKnownNonNegative();
}

int64_t floorDivide(int64_t a, int64_t b) {
  if (b == 0 || b == -1)
    return (Dim(a) * b).value();
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// The largest divisor of `start` and of every coefficient.
int64_t commonDivisor(llvm::ArrayRef<Term> terms, int64_t start) {
  for (const Term &term : terms)
    start = std::gcd(start, term.coefficient);
  return start;
}

Dim divideCoefficients(const Dim &dim, int64_t divisor) {
  std::vector<Term> terms = Polynomial::allTermsOf(dim);
  for (Term &term : terms)
    term.coefficient = floorDivide(term.coefficient, divisor);
  return Polynomial::sum(std::move(terms));
}

/// For a dividend whose coefficients all lie in [0, divisor).
Dim divideRemainder(const Dim &dividend, int64_t divisor) {
  if (rangeOf(dividend).low >= 0 && rangeOf(dividend).high < static_cast<long double>(divisor))
    return 0;
  if (int64_t common = commonDivisor(Polynomial::termsOf(dividend), divisor); common > 1)
    return floorDiv(divideCoefficients(dividend, common), divisor / common);
  for (const Term &term : Polynomial::termsOf(dividend)) {
    const Factor *inner = term.loneOpaqueFactor();
    if (term.coefficient == 1 && inner && inner->op == Operator::FloorDivide && inner->right.isStatic() &&
        isSmall(inner->right) && isSmall(divisor))
      return floorDiv((dividend - Polynomial::sum({term})) * inner->right + inner->left,
                      inner->right * divisor);
  }
  return Polynomial::opaque(Operator::FloorDivide, dividend, divisor);
}

/// For a positive divisor.
Dim divideByConstant(const Dim &dividend, int64_t divisor) {
  std::vector<Term> remainder = Polynomial::allTermsOf(dividend);
  for (Term &term : remainder) {
    term.coefficient %= divisor;
    term.coefficient += term.coefficient < 0 ? divisor : 0;
  }
  return divideCoefficients(dividend, divisor) +
         divideRemainder(Polynomial::sum(std::move(remainder)), divisor);
}

/// Long division of polynomials; nothing if it leaves a remainder.
std::optional<Dim> divideExactly(Dim rest, const Dim &divisor) {
  const Term &lead = Polynomial::termsOf(divisor).front();
  Dim quotient;
  for (int step = 0; step < longDivisionSteps && !rest.isStatic() && isSmall(rest); ++step) {
    const Term &top = Polynomial::termsOf(rest).front();
    if (top.coefficient % lead.coefficient != 0 || !std::ranges::includes(top.factors, lead.factors))
      return std::nullopt;
    Term term{top.coefficient / lead.coefficient, {}};
    std::ranges::set_difference(top.factors, lead.factors, std::back_inserter(term.factors));
    Dim part = Polynomial::sum({term});
    quotient = quotient + part;
    rest = rest - part * divisor;
  }
  return rest == 0 ? std::optional(quotient) : std::nullopt;
}

} // namespace

bool Dim::isKnownNonNegative() const {
  return isStatic() ? constant >= 0 : provesNonNegative(*this, signSearchDepth);
}

Dim floorDiv(const Dim &a, const Dim &b) {
  if (b == 0 || (a.isStatic() && b.isStatic()))
    return floorDivide(a.value(), b.value());
  if (b.isStatic())
    return b.value() > 0 ? divideByConstant(a, b.value()) : divideByConstant(a * -1, (b * -1).value());
  if (isSmall(b)) {
    int64_t common = commonDivisor(Polynomial::allTermsOf(b), 0);
    if (std::optional<Dim> quotient = divideExactly(a, divideCoefficients(b, common)))
      return floorDiv(*quotient, common);
  }
  return Polynomial::opaque(Operator::FloorDivide, a, b);
}

Dim min(const Dim &a, const Dim &b) {
  if (a.isStatic() && b.isStatic())
    return std::min(a.value(), b.value());
  if (isKnownAtMost(a, b))
    return a;
  return isKnownAtMost(b, a) ? b : Polynomial::opaque(Operator::Min, a, b);
}

Dim max(const Dim &a, const Dim &b) {
  if (a.isStatic() && b.isStatic())
    return std::max(a.value(), b.value());
  if (isKnownAtMost(a, b))
    return b;
  return isKnownAtMost(b, a) ? a : Polynomial::opaque(Operator::Max, a, b);
}

} // namespace tenon
