#include "compare/Compare.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace tenon::compare {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

template <typename T>
TensorView view(const std::vector<T> &values, Type type = Type::Float32) {
  return {type, {static_cast<int64_t>(values.size())}, values.data()};
}

Comparison endToEnd(const Floats &actual, const Floats &expected) {
  return compare(view(actual), view(expected), Tolerance::endToEnd(Type::Float32));
}

Floats scaled(Floats values, float factor) {
  for (float &value : values)
    value *= factor;
  return values;
}

Floats normalValues(size_t count) {
  std::mt19937 random(7);
  Floats values(count);
  std::generate(values.begin(), values.end(), [&] { return std::normal_distribution<float>()(random); });
  return values;
}

TEST(Compare, ReportsTheWorstElement) {
  Floats expected{1, 2, 3, 4, 5, 8};
  Floats actual{1, 2.5, 3, 6, 5, 8};
  Comparison result = compare({Type::Float32, {2, 3}, actual.data()},
                              {Type::Float32, {2, 3}, expected.data()}, Tolerance::endToEnd(Type::Float32));
  EXPECT_FALSE(result.passed);
  EXPECT_EQ(result.mismatches, 2);
  EXPECT_THAT(result.worst.value_or(Element{}).position, ElementsAre(1, 0));
  EXPECT_EQ(result.maxAbsoluteError, 2);
  EXPECT_EQ(result.maxRelativeError, 0.25);
  EXPECT_DOUBLE_EQ(result.rmsRelativeError, std::sqrt(4.25 / 119));
  EXPECT_EQ(result.describe(), "2 of 6 elements differ; the worst, [1, 0] is 6, expected 4 +- 0.0012");
}

TEST(Compare, ShapeAndTypeMustBeEqual) {
  Floats values{0, 0};
  EXPECT_EQ(compare({Type::Float32, {1, 2}, values.data()}, view(values), {}).describe(),
            "the shape differs: float32[1x2], expected float32[2]");
  EXPECT_THAT(compare(view(values, Type::Int32), view(values), {}).reason, HasSubstr("the type differs"));
}

TEST(Compare, NanAndInfinityMatchOnlyThemselves) {
  Floats specials{notANumber, infinity, -infinity, 1};
  for (size_t i = 0; i < specials.size(); ++i)
    for (size_t j = 0; j < specials.size(); ++j)
      EXPECT_EQ(endToEnd({specials[i], 2}, {specials[j], 2}).passed, i == j) << i << " " << j;
  EXPECT_FALSE(endToEnd({infinity, 3}, {infinity, 2}).passed) << "an infinity must not widen the tolerance";
}

TEST(Compare, IntegersAreExactWhateverTheTolerance) {
  std::vector<int64_t> expected{INT64_MAX, 1};
  std::vector<int64_t> actual{INT64_MAX - 1, 1};
  Tolerance loose = Tolerance::endToEnd(Type::BFloat16);
  EXPECT_TRUE(compare(view(expected, Type::Int64), view(expected, Type::Int64), loose).passed);
  Comparison result = compare(view(actual, Type::Int64), view(expected, Type::Int64), loose);
  EXPECT_FALSE(result.passed);
  EXPECT_THAT(result.describe(), HasSubstr("is 9223372036854775806, expected 9223372036854775807"));
}

TEST(Compare, DecodesSixteenBitFloats) {
  std::vector<uint16_t> bits{0x3c00, 0xfbff, 0x0001, 0x7c00, 0x7e00, 0xbfc0};
  TensorView half = view(bits, Type::Float16);
  EXPECT_EQ(half.valueAt(0), 1);
  EXPECT_EQ(half.valueAt(1), -65504);
  EXPECT_EQ(half.valueAt(2), 0x1p-24);
  EXPECT_EQ(half.valueAt(3), infinity);
  EXPECT_TRUE(std::isnan(half.valueAt(4)));
  EXPECT_EQ(view(bits, Type::BFloat16).valueAt(5), -1.5);
}

TEST(CompareAll, FailsWhenNothingIsCompared) {
  Floats none;
  Floats one{1};
  EXPECT_TRUE(endToEnd(none, none).passed);
  EXPECT_THAT(compareAll({}, {}).reason, HasSubstr("nothing was compared"));
  EXPECT_FALSE(compareAll({view(none)}, {view(none)}).passed);
  EXPECT_TRUE(compareAll({view(none), view(one)}, {view(none), view(one)}).passed);
}

TEST(CompareAll, FailsOnAnyResultOrCount) {
  Floats one{1};
  Floats two{2};
  EXPECT_THAT(compareAll({view(one), view(one)}, {view(one), view(two)}).describe(),
              HasSubstr("result 1: 1 of 1"));
  EXPECT_EQ(compareAll({view(one)}, {view(one), view(one)}).reason, "the number of results is 1, expected 2");
  EXPECT_FALSE(compareAll({view(one)}, {view(one)}, {}).passed);
}

TEST(EndToEnd, AcceptsRoundingAndCatchesOnePercentAtAnyScale) {
  for (float scale : {1e-30F, 1.0F, 1e30F}) {
    Floats expected = scaled(normalValues(1000), scale);
    EXPECT_TRUE(endToEnd(scaled(expected, 1.00001F), expected).passed);
    EXPECT_FALSE(endToEnd(scaled(expected, 1.01F), expected).passed);
  }
}

TEST(EndToEnd, CatchesOnePercentInAnySizeableElement) {
  Floats expected = normalValues(200);
  for (size_t index = 0; index < expected.size(); ++index) {
    if (std::abs(expected[index]) < 0.05)
      continue;
    Floats actual = expected;
    actual[index] *= 1.01F;
    EXPECT_EQ(endToEnd(actual, expected).mismatches, 1) << expected[index];
  }
}

TEST(EndToEnd, CatchesASmallErrorEverywhere) {
  Floats expected = normalValues(1000);
  Comparison result = endToEnd(scaled(expected, 1.0001F), expected);
  EXPECT_EQ(result.mismatches, 0);
  EXPECT_THAT(result.reason, HasSubstr("RMS error"));
}

TEST(EndToEnd, CatchesOnePercentInFloat16) {
  auto agreesWithOne = [](uint16_t bits) {
    uint16_t one = 0x3c00;
    return compare({Type::Float16, {}, &bits}, {Type::Float16, {}, &one}, Tolerance::endToEnd(Type::Float16))
        .passed;
  };
  EXPECT_TRUE(agreesWithOne(0x3c02));
  EXPECT_FALSE(agreesWithOne(0x3c0a));
}

TEST(EndToEnd, ZerosLeaveNoRoom) {
  EXPECT_TRUE(endToEnd({0, -0.0F}, {0, 0}).passed);
  EXPECT_FALSE(endToEnd({0, 1e-20F}, {0, 0}).passed);
}

/// Sums of random terms from [low, 1], added one by one in float and in double.
struct Sums {
  Sums(int64_t length, float low) {
    std::mt19937 random(3);
    std::vector<double> magnitudes;
    for (int sum = 0; sum < 200; ++sum) {
      float narrow = 0;
      double wide = 0;
      double magnitude = 0;
      for (int64_t index = 0; index < length; ++index) {
        float term = std::uniform_real_distribution<float>(low, 1)(random);
        narrow += term;
        wide += term;
        magnitude += std::abs(term);
      }
      actual.push_back(narrow);
      expected.push_back(static_cast<float>(wide));
      magnitudes.push_back(magnitude);
    }
    tolerance = Tolerance::forArithmetic(Type::Float32, magnitudes, length);
  }

  Comparison judge(const Floats &values) const { return compare(view(values), view(expected), tolerance); }

  Floats actual;
  Floats expected;
  Tolerance tolerance;
};

TEST(Arithmetic, AcceptsRealSumsAndCatchesOnePercent) {
  for (int64_t length : {1, 2, 9, 576, 4608}) {
    for (float low : {-1.0F, 0.0F}) {
      Sums sums(length, low);
      EXPECT_EQ(sums.judge(sums.actual).reason, "") << length;
      EXPECT_FALSE(sums.judge(scaled(sums.actual, 1.01F)).passed) << length;
    }
  }
}

TEST(Arithmetic, CatchesABiasThatEachElementWouldPass) {
  Sums sums(4096, 0);
  Comparison result = sums.judge(scaled(sums.expected, 1 + 0x1p-17F));
  EXPECT_EQ(result.mismatches, 0);
  EXPECT_THAT(result.reason, HasSubstr("mean error"));
}

TEST(Arithmetic, AllowsForCancellationOnlyWhereItHappens) {
  Tolerance tolerance = Tolerance::forArithmetic(Type::Float32, {1e6, 1}, 4);
  EXPECT_TRUE(compare(view(Floats{1.1F, 1}), view(Floats{1, 1}), tolerance).passed);
  EXPECT_FALSE(compare(view(Floats{1, 1.1F}), view(Floats{1, 1}), tolerance).passed);
  EXPECT_THAT(compare(view(Floats{1, 1, 1}), view(Floats{1, 1, 1}), tolerance).reason,
              HasSubstr("2 magnitudes"));
}

TEST(Arithmetic, AWideAccumulatorLeavesOnlyTheFinalRounding) {
  Tolerance tolerance = Tolerance::forArithmetic(Type::Float16, Type::Float32, {1}, 1000);
  uint16_t one = 0x3c00;
  for (uint16_t steps : {1, 2}) {
    uint16_t bits = one + steps;
    EXPECT_EQ(compare({Type::Float16, {}, &bits}, {Type::Float16, {}, &one}, tolerance).passed, steps == 1);
  }
}

} // namespace
} // namespace tenon::compare
