#include "support/Dim.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

namespace tenon {

void PrintTo(const Dim &dim, std::ostream *stream) { *stream << dim.str(); } // NOLINT: GoogleTest's name.

namespace {

std::string simplified(const std::string &text) {
  std::optional<Dim> dim = Dim::parse(text);
  return dim ? dim->str() : "refused";
}

TEST(Dim, SimplifiesToOneForm) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"(s1 + s0)*(s0 - s1)", "s0*s0 - s1*s1"},
      {"s0 + 3 - s0", "3"},
      {"floordiv(12*s0*s1, 3*s0)", "4*s1"},
      {"floordiv(4*s0*s1, 8*s0)", "floordiv(s1, 2)"},
      {"floordiv(s0*s1 + s1, s0 + 1)", "s1"},
      {"floordiv(4*s0 + s1 + 9, 4)", "s0 + floordiv(s1 + 1, 4) + 2"},
      {"floordiv(floordiv(s0 - 1, 2), 2) + 1", "floordiv(s0 + 3, 4)"},
      {"floordiv(2*s0 + 1, 4)", "floordiv(s0, 2)"},
      {"floordiv(-7, 2)", "-4"},
      {"floordiv(s0, 0)", "0"},
      {"min(s0, s0 + s1)", "s0"},
      {"max(s0, 0)", "s0"},
      {"min(s0, 5) - min(5, s0)", "0"},
      {"min(min(s0, 5), s0)", "min(s0, 5)"},
      {"max(s0 - floordiv(s0, 2), 0)", "s0 - floordiv(s0, 2)"},
      {"min(s0*s1, 9223372036854775807)", "s0*s1"},
      {"max(s0 - s1, -9223372036854775808)", "s0 - s1"},
      {"max(s0 - 9223372036854775807, -1)", "-1"},
      {"s0 - 9223372036854775808", "s0 - 9223372036854775808"},
  };
  for (const auto &[text, expected] : cases)
    EXPECT_EQ(simplified(text), expected) << text;
}

TEST(Dim, ConstantsSaturate) {
  EXPECT_EQ(Dim(INT64_MAX) + 1, INT64_MAX);
  EXPECT_EQ(Dim(INT64_MAX) * -2, INT64_MIN);
  EXPECT_EQ(floorDiv(INT64_MIN, -1), INT64_MAX);
}

TEST(Dim, RefusesMalformedAndUnboundedText) {
  std::string explosive = "1";
  for (int i = 0; i < 40; ++i)
    explosive += "*(s0 + s1 + s2 + s3 + s4 + s5)";
  for (const std::string &text :
       std::vector<std::string>{"", "s", "1 +", "min(1)", "(1", "1)", "n", "9223372036854775808",
                                "s99999999999", std::string(100000, '('), explosive})
    EXPECT_EQ(simplified(text), "refused") << text.substr(0, 40);
}

TEST(Dim, NamesAndReplacesSymbols) {
  Dim n = Dim::symbol(0), h = Dim::symbol(2);
  EXPECT_EQ(formatShape({n, 3, h + 1}, {"N"}), "Nx3x(s2 + 1)");
  EXPECT_EQ(formatShape({}), "scalar");
  EXPECT_EQ(h.asSymbol(), 2);
  EXPECT_EQ((h * 2).asSymbol(), std::nullopt);
  EXPECT_EQ(min(n, h).symbolCount(), 3);
  EXPECT_EQ(floorDiv(n, 2).substitute({h * 4}), h * 2);
}

using Symbols = std::array<int64_t, 3>;

int64_t applyPlainly(Dim::Operator op, int64_t a, int64_t b) {
  switch (op) {
  case Dim::Operator::Add:
    return a + b;
  case Dim::Operator::Multiply:
    return a * b;
  case Dim::Operator::Min:
    return std::min(a, b);
  case Dim::Operator::Max:
    return std::max(a, b);
  default:
    return b == 0 ? 0 : static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
  }
}

/// A random expression, with the value that it has when nothing is simplified.
std::pair<Dim, int64_t> draw(std::mt19937 &random, const Symbols &symbols, int depth) {
  if (depth == 0 || random() % 5 == 0) {
    auto number = static_cast<int64_t>(random() % 15);
    if (random() % 2 == 0)
      return {number - 5, number - 5};
    return {Dim::symbol(number % 3), symbols[number % 3]};
  }
  auto op = static_cast<Dim::Operator>(random() % 5);
  auto [left, a] = draw(random, symbols, depth - 1);
  auto [right, b] = draw(random, symbols, depth - 1);
  if (op == Dim::Operator::FloorDivide && b == 0)
    op = Dim::Operator::Add;
  return {apply(op, left, right), applyPlainly(op, a, b)};
}

int64_t runPostfix(const Dim &dim, const Symbols &symbols) {
  llvm::SmallVector<int64_t> stack;
  for (const Dim::Step &step : dim.postfix()) {
    if (step.kind == Dim::Step::Kind::Apply) {
      int64_t right = stack.pop_back_val();
      stack.back() = applyPlainly(step.op, stack.back(), right);
    } else {
      stack.push_back(step.kind == Dim::Step::Kind::Symbol ? symbols[step.value] : step.value);
    }
  }
  return stack.back();
}

TEST(Dim, RandomExpressionsKeepTheirValueSignAndText) {
  for (unsigned seed = 0; seed < 20000; ++seed) {
    std::mt19937 random(seed);
    Symbols symbols;
    for (int64_t &symbol : symbols)
      symbol = static_cast<int64_t>(random() % 12);
    auto [dim, value] = draw(random, symbols, 4);
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + dim.str());
    ASSERT_EQ(dim.evaluate(symbols), value);
    ASSERT_EQ(runPostfix(dim, symbols), value);
    ASSERT_TRUE(value >= 0 || !dim.isKnownNonNegative());
    Dim reread = Dim::parse(dim.str()).value_or(dim + 1);
    ASSERT_EQ(reread, dim);
    ASSERT_EQ(hash_value(reread), hash_value(dim));
  }
}

} // namespace
} // namespace tenon
