// The canonical form of a dimension, its sums and products, and walks over it.
#include "support/Polynomial.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace tenon {
namespace {

using Factor = Polynomial::Factor;
using Term = Polynomial::Term;
using Kind = Dim::Step::Kind;

int64_t saturatingAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum))
    return a < 0 ? INT64_MIN : INT64_MAX;
  return sum;
}

int64_t saturatingMultiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product))
    return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
  return product;
}

/// Multiplying two terms by a third keeps this order, which long division relies on.
std::strong_ordering orderFactors(const Term &a, const Term &b) {
  if (a.factors.size() != b.factors.size())
    return b.factors.size() <=> a.factors.size();
  return a.factors <=> b.factors;
}

void appendPostfix(const Dim &dim, std::vector<Dim::Step> &steps);

void appendPostfix(const Factor &factor, std::vector<Dim::Step> &steps) {
  if (factor.symbol) {
    steps.push_back({Kind::Symbol, *factor.symbol});
    return;
  }
  appendPostfix(factor.left, steps);
  appendPostfix(factor.right, steps);
  steps.push_back({Kind::Apply, 0, factor.op});
}

void appendPostfix(const Term &term, std::vector<Dim::Step> &steps) {
  bool scaled = term.coefficient != 1 || term.factors.empty();
  if (scaled)
    steps.push_back({Kind::Constant, term.coefficient});
  for (auto [index, factor] : llvm::enumerate(term.factors)) {
    appendPostfix(factor, steps);
    if (scaled || index > 0)
      steps.push_back({Kind::Apply, 0, Dim::Operator::Multiply});
  }
}

void appendPostfix(const Dim &dim, std::vector<Dim::Step> &steps) {
  std::vector<Term> terms = Polynomial::allTermsOf(dim);
  if (terms.empty())
    steps.push_back({Kind::Constant, 0});
  for (auto [index, term] : llvm::enumerate(terms)) {
    appendPostfix(term, steps);
    if (index > 0)
      steps.push_back({Kind::Apply, 0, Dim::Operator::Add});
  }
}

} // namespace

std::strong_ordering Polynomial::order(const Factor &a, const Factor &b) {
  if (a.symbol && b.symbol)
    return *a.symbol <=> *b.symbol;
  if (a.op != b.op)
    return a.op <=> b.op;
  std::strong_ordering left = Dim::order(a.left, b.left);
  return left != 0 ? left : Dim::order(a.right, b.right);
}

llvm::ArrayRef<Term> Polynomial::termsOf(const Dim &dim) {
  return dim.terms ? llvm::ArrayRef<Term>(*dim.terms) : llvm::ArrayRef<Term>();
}

std::vector<Term> Polynomial::allTermsOf(const Dim &dim) {
  std::vector<Term> terms = termsOf(dim).vec();
  if (dim.constant != 0)
    terms.push_back({dim.constant, {}});
  return terms;
}

Dim Polynomial::sum(std::vector<Term> terms) {
  std::ranges::sort(terms, [](const Term &a, const Term &b) { return orderFactors(a, b) < 0; });
  Dim result;
  std::vector<Term> merged;
  for (Term &term : terms) {
    if (term.factors.empty())
      result.constant = saturatingAdd(result.constant, term.coefficient);
    else if (!merged.empty() && orderFactors(merged.back(), term) == 0)
      merged.back().coefficient = saturatingAdd(merged.back().coefficient, term.coefficient);
    else
      merged.push_back(std::move(term));
  }
  std::erase_if(merged, [](const Term &term) { return term.coefficient == 0; });
  if (!merged.empty())
    result.terms = std::make_shared<const std::vector<Term>>(std::move(merged));
  return result;
}

Dim Polynomial::opaque(Dim::Operator op, const Dim &left, const Dim &right) {
  bool swap = op != Dim::Operator::FloorDivide && Dim::order(right, left) < 0;
  return sum({{1, {Factor{std::nullopt, op, swap ? right : left, swap ? left : right}}}});
}

Dim Dim::symbol(int64_t number) { return Polynomial::sum({{1, {Factor{number}}}}); }

std::strong_ordering Dim::order(const Dim &a, const Dim &b) {
  if (a.terms == b.terms)
    return a.constant <=> b.constant;
  llvm::ArrayRef<Term> left = Polynomial::termsOf(a), right = Polynomial::termsOf(b);
  if (left.size() != right.size())
    return right.size() <=> left.size();
  for (auto [x, y] : llvm::zip(left, right)) {
    if (std::strong_ordering factors = orderFactors(x, y); factors != 0)
      return factors;
    if (x.coefficient != y.coefficient)
      return x.coefficient <=> y.coefficient;
  }
  return a.constant <=> b.constant;
}

std::optional<int64_t> Dim::asSymbol() const {
  if (constant != 0 || !terms || terms->size() != 1)
    return std::nullopt;
  const Term &term = terms->front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].symbol : std::nullopt;
}

int64_t Dim::evaluate(llvm::ArrayRef<int64_t> symbols) const {
  auto valueOf = [&](const Factor &factor) {
    if (!factor.symbol)
      return apply(factor.op, factor.left.evaluate(symbols), factor.right.evaluate(symbols)).value();
    return std::cmp_less(*factor.symbol, symbols.size()) ? symbols[*factor.symbol] : 0;
  };
  int64_t result = constant;
  for (const Term &term : Polynomial::termsOf(*this)) {
    int64_t value = term.coefficient;
    for (const Factor &factor : term.factors)
      value = saturatingMultiply(value, valueOf(factor));
    result = saturatingAdd(result, value);
  }
  return result;
}

Dim Dim::substitute(llvm::ArrayRef<Dim> replacements) const {
  auto replace = [&](const Factor &factor) {
    if (!factor.symbol)
      return apply(factor.op, factor.left.substitute(replacements), factor.right.substitute(replacements));
    return std::cmp_less(*factor.symbol, replacements.size()) ? replacements[*factor.symbol]
                                                              : symbol(*factor.symbol);
  };
  Dim result = constant;
  for (const Term &term : Polynomial::termsOf(*this)) {
    Dim value = term.coefficient;
    for (const Factor &factor : term.factors)
      value = value * replace(factor);
    result = result + value;
  }
  return result;
}

int64_t Dim::symbolCount() const {
  int64_t count = 0;
  for (const Term &term : Polynomial::termsOf(*this))
    for (const Factor &factor : term.factors)
      count = std::max(
          {count, factor.symbol.value_or(-1) + 1, factor.left.symbolCount(), factor.right.symbolCount()});
  return count;
}

std::vector<Dim::Step> Dim::postfix() const {
  std::vector<Step> steps;
  appendPostfix(*this, steps);
  return steps;
}

Dim operator+(const Dim &a, const Dim &b) {
  if (a.isStatic() || b.isStatic()) {
    Dim result = a.isStatic() ? b : a;
    result.constant = saturatingAdd(a.constant, b.constant);
    return result;
  }
  std::vector<Term> terms = Polynomial::allTermsOf(a);
  llvm::append_range(terms, Polynomial::allTermsOf(b));
  return Polynomial::sum(std::move(terms));
}

Dim operator*(const Dim &a, const Dim &b) {
  if (a.isStatic() && b.isStatic())
    return saturatingMultiply(a.constant, b.constant);
  std::vector<Term> terms, rightTerms = Polynomial::allTermsOf(b);
  for (const Term &left : Polynomial::allTermsOf(a))
    for (const Term &right : rightTerms) {
      Term &term = terms.emplace_back(Term{saturatingMultiply(left.coefficient, right.coefficient), {}});
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors));
    }
  return Polynomial::sum(std::move(terms));
}

llvm::hash_code hash_value(const Dim &dim) {
  llvm::hash_code hash = llvm::hash_value(dim.constant);
  for (const Term &term : Polynomial::termsOf(dim))
    for (const Factor &factor : term.factors)
      hash = llvm::hash_combine(hash, term.coefficient, factor.symbol.value_or(-1), factor.op, factor.left,
                                factor.right);
  return hash;
}

Dim apply(Dim::Operator op, const Dim &a, const Dim &b) {
  switch (op) {
  case Dim::Operator::Add:
    return a + b;
  case Dim::Operator::Multiply:
    return a * b;
  case Dim::Operator::FloorDivide:
    return floorDiv(a, b);
  case Dim::Operator::Min:
    return min(a, b);
  case Dim::Operator::Max:
    return max(a, b);
  }
  llvm_unreachable("unknown operator");
}

Dim product(llvm::ArrayRef<Dim> dims) {
  Dim result = 1;
  for (const Dim &dim : dims)
    result = result * dim;
  return result;
}

Shape toShape(llvm::ArrayRef<int64_t> extents) { return {extents.begin(), extents.end()}; }

std::optional<llvm::SmallVector<int64_t, 6>> staticExtents(llvm::ArrayRef<Dim> dims) {
  llvm::SmallVector<int64_t, 6> extents;
  for (const Dim &dim : dims) {
    if (!dim.isStatic())
      return std::nullopt;
    extents.push_back(dim.value());
  }
  return extents;
}

} // namespace tenon
