// Dimensions as text:
//
//   sum     = ["-"] product {("+" | "-") product}
//   product = atom {"*" atom}
//   atom    = integer | "s" integer | "(" sum ")" | ("floordiv" | "min" | "max") "(" sum "," sum ")"
#include "support/Polynomial.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <array>

namespace tenon {
namespace {

using Factor = Polynomial::Factor;
using Term = Polynomial::Term;

struct Function {
  Dim::Operator op;
  const char *name;
};

constexpr auto functions = std::to_array<Function>(
    {{Dim::Operator::FloorDivide, "floordiv"}, {Dim::Operator::Min, "min"}, {Dim::Operator::Max, "max"}});

// Text can come from a file, so what it can ask for is bounded.
constexpr int nestingLimit = 64;
constexpr size_t sizeLimit = 1024;
constexpr uint64_t symbolLimit = 1 << 20;

size_t sizeOf(const Dim &dim) {
  size_t size = 1;
  for (const Term &term : Polynomial::termsOf(dim))
    size += term.factors.size();
  return size;
}

class Parser {
public:
  explicit Parser(llvm::StringRef text) : rest(text) {}

  std::optional<Dim> whole() {
    std::optional<Dim> result = sum(0);
    return rest.ltrim().empty() ? result : std::nullopt;
  }

private:
  bool take(llvm::StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  std::optional<Dim> sum(int depth) {
    Dim total;
    bool negative = take("-");
    do {
      std::optional<Dim> term = product(negative, depth);
      if (!term || sizeOf(total) > sizeLimit)
        return std::nullopt;
      total = total + *term;
      negative = take("-");
    } while (negative || take("+"));
    return total;
  }

  std::optional<Dim> product(bool negative, int depth) {
    Dim total = negative ? -1 : 1;
    // The magnitude of the smallest integer is not itself one.
    if (negative && take("9223372036854775808")) {
      total = INT64_MIN;
      if (!take("*"))
        return total;
    }
    do {
      std::optional<Dim> factor = atom(depth);
      if (!factor || sizeOf(total) * sizeOf(*factor) > sizeLimit)
        return std::nullopt;
      total = total * *factor;
    } while (take("*"));
    return total;
  }

  std::optional<Dim> atom(int depth) {
    if (depth > nestingLimit)
      return std::nullopt;
    if (take("("))
      return sumUpTo(")", depth);
    for (const Function &function : functions)
      if (take(function.name))
        return call(function.op, depth);
    bool isSymbol = take("s");
    uint64_t number = 0;
    if (rest.consumeInteger(10, number) || number > (isSymbol ? symbolLimit : uint64_t{INT64_MAX}))
      return std::nullopt;
    auto value = static_cast<int64_t>(number);
    return isSymbol ? Dim::symbol(value) : Dim(value);
  }

  std::optional<Dim> call(Dim::Operator op, int depth) {
    std::optional<Dim> left = take("(") ? sumUpTo(",", depth) : std::nullopt;
    std::optional<Dim> right = left ? sumUpTo(")", depth) : std::nullopt;
    return left && right ? std::optional(apply(op, *left, *right)) : std::nullopt;
  }

  std::optional<Dim> sumUpTo(llvm::StringRef closer, int depth) {
    std::optional<Dim> inner = sum(depth + 1);
    return inner && take(closer) ? inner : std::nullopt;
  }

  llvm::StringRef rest;
};

std::string formatFactor(const Factor &factor, llvm::ArrayRef<std::string> names) {
  if (!factor.symbol)
    return fmt::format("{}({}, {})", std::ranges::find(functions, factor.op, &Function::op)->name,
                       factor.left.str(names), factor.right.str(names));
  bool named = std::cmp_less(*factor.symbol, names.size()) && !names[*factor.symbol].empty();
  return named ? names[*factor.symbol] : fmt::format("s{}", *factor.symbol);
}

std::string formatMagnitude(const Term &term, llvm::ArrayRef<std::string> names) {
  auto bits = static_cast<uint64_t>(term.coefficient);
  uint64_t magnitude = term.coefficient < 0 ? -bits : bits;
  std::vector<std::string> parts;
  if (magnitude != 1 || term.factors.empty())
    parts.push_back(std::to_string(magnitude));
  for (const Factor &factor : term.factors)
    parts.push_back(formatFactor(factor, names));
  return llvm::join(parts, "*");
}

} // namespace

std::optional<Dim> Dim::parse(llvm::StringRef text) { return Parser(text).whole(); }

std::string Dim::str(llvm::ArrayRef<std::string> names) const {
  std::string text;
  for (const Term &term : Polynomial::allTermsOf(*this)) {
    if (term.coefficient < 0)
      text += text.empty() ? "-" : " - ";
    else if (!text.empty())
      text += " + ";
    text += formatMagnitude(term, names);
  }
  return text.empty() ? "0" : text;
}

std::string formatShape(llvm::ArrayRef<Dim> dims, llvm::ArrayRef<std::string> names) {
  std::vector<std::string> parts;
  for (const Dim &dim : dims)
    parts.push_back(dim.isStatic() || dim.asSymbol() ? dim.str(names) : "(" + dim.str(names) + ")");
  return parts.empty() ? "scalar" : llvm::join(parts, "x");
}

} // namespace tenon
