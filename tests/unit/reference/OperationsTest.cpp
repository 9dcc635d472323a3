#include "unit/reference/Evaluation.h"

#include <cmath>
#include <cstring>

namespace tenon::reference {
namespace {

using enum ElementType;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

TEST(Elementwise, RepeatsScalarsAndUnitAxes) {
  EXPECT_THAT(runOp("tn.binary sub %0, %1", {floats({2, 1}, {10, 20}), counting({1, 3})}, "2x3xf32").values(),
              ElementsAre(9, 8, 7, 19, 18, 17));
  EXPECT_THAT(runOp("tn.select %0, %1, %2", {vectorOf(Bool, {1, 0}), counting({2}), floats({}, {7})}, "2xf32")
                  .values(),
              ElementsAre(1, 7));
}

TEST(Elementwise, CoversLongRows) {
  const auto values =
      runOp("tn.binary mul %0, %1", {counting({2, 1100}), counting({2, 1})}, "2x1100xf32").values();
  for (int index = 0; index < 2200; ++index)
    ASSERT_EQ(values.at(index), (index + 1) * (index / 1100 + 1));
}

TEST(Elementwise, PropagatesNaN) {
  const Tensor a = floats({3}, {NAN, 1, 2}), b = floats({3}, {1, NAN, 3});
  EXPECT_THAT(runOp("tn.binary max %0, %1", {a, b}, "3xf32").values(), ElementsAre(IsNan(), IsNan(), 3));
  EXPECT_THAT(runOp("tn.binary min %0, %1", {a, b}, "3xf32").values(), ElementsAre(IsNan(), IsNan(), 2));
  EXPECT_THAT(runOp("tn.compare le %0, %1", {a, b}, "3xi1").values(), ElementsAre(0, 0, 1));
  EXPECT_THAT(runOp("tn.compare ne %0, %1", {a, a}, "3xi1").values(), ElementsAre(1, 0, 0));
}

TEST(Elementwise, KeepsIntegersExact) {
  EXPECT_THAT(runOp("tn.binary add %0, %1",
                    {vectorOf(Int64, {INT64_MAX - 2, INT64_MAX}), vectorOf(Int64, {1})}, "2xi64")
                  .integers(),
              ElementsAre(INT64_MAX - 1, INT64_MIN));
  EXPECT_THAT(runOp("tn.binary div %0, %1",
                    {vectorOf(Int64, {-7, 5, INT64_MIN}), vectorOf(Int64, {2, 0, -1})}, "3xi64")
                  .integers(),
              ElementsAre(-3, 0, INT64_MIN));
  EXPECT_THAT(
      runOp("tn.compare gt %0, %1", {vectorOf(UInt64, {-1}), vectorOf(UInt64, {1})}, "1xi1").integers(),
      ElementsAre(1));
  EXPECT_THAT(runOp("tn.unary not %0", {vectorOf(Bool, {0, 1})}, "2xi1").integers(), ElementsAre(1, 0));
  EXPECT_THAT(runOp("tn.unary not %0", {vectorOf(UInt8, {0, 1})}, "2xui8").integers(), ElementsAre(255, 254));
}

TEST(Elementwise, SurvivesLargeArguments) {
  const Tensor x = floats({3}, {-1000, 0, 1000});
  EXPECT_THAT(runOp("tn.unary sigmoid %0", {x}, "3xf32").values(), ElementsAre(0, 0.5, 1));
  EXPECT_THAT(runOp("tn.unary softplus %0", {x}, "3xf32").values(),
              ElementsAre(0, DoubleNear(0.693147, 1e-6), 1000));
}

TEST(Elementwise, ReadsUnalignedOperands) {
  alignas(float) std::array<std::byte, 9> bytes{};
  std::memcpy(&bytes[1], counting({2}).bytes(), 8);
  EXPECT_THAT(runOp("tn.unary neg %0", {Tensor::borrow(Float32, {2}, &bytes[1], {})}, "2xf32").values(),
              ElementsAre(-1, -2));
}

TEST(Cast, TruncatesSaturatesAndWraps) {
  const Tensor x = floats({4}, {-1.9, 300, NAN, 0});
  EXPECT_THAT(runOp("tn.cast %0 {to = i8}", {x}, "4xi8").values(), ElementsAre(-1, 127, 0, 0));
  EXPECT_THAT(runOp("tn.cast %0 {to = i1}", {x}, "4xi1").values(), ElementsAre(1, 1, 1, 0));
  EXPECT_THAT(runOp("tn.cast %0 {to = ui8}", {vectorOf(Int32, {-1, 300})}, "2xui8").values(),
              ElementsAre(255, 44));
}

TEST(Cast, RoundsOnceToNearestEven) {
  const Tensor x = floats({6}, {2049, 2051, 65519, 65520, 0x1p-25, 0x3p-25});
  EXPECT_THAT(runOp("tn.cast %0 {to = f16}", {x}, "6xf16").values(),
              ElementsAre(2048, 2052, 65504, INFINITY, 0, 0x1p-23));
  const int64_t justPastTie = (int64_t{257} << 52) + 1;
  EXPECT_THAT(runOp("tn.cast %0 {to = bf16}", {vectorOf(Int64, {justPastTie})}, "1xbf16").values(),
              ElementsAre(0x102p52));
}

TEST(Cast, RoundTripsEverySixteenBitFloat) {
  for (auto [type, name] : {std::pair(Float16, "f16"), std::pair(BFloat16, "bf16")}) {
    Tensor all(type, {65536});
    for (int bits = 0; bits < 65536; ++bits)
      all.mutableElements<uint16_t>()[bits] = bits;
    const Outcome wide = runOp("tn.cast %0 {to = f64}", {all}, "65536xf64");
    const auto values = wide.values();
    const auto back =
        runOp(std::string("tn.cast %0 {to = ") + name + "}", {wide.tensor}, std::string("65536x") + name)
            .values();
    for (int bits = 0; bits < 65536; ++bits) {
      const double expected = all.getDouble(bits);
      for (double actual : {values.at(bits), back.at(bits)})
        ASSERT_TRUE(actual == expected || (std::isnan(actual) && std::isnan(expected)))
            << name << " " << bits;
    }
  }
}

TEST(Movement, Rearranges) {
  const Tensor x = counting({2, 3});
  EXPECT_THAT(runOp("tn.transpose %0 {permutation = array<i64: 1, 0>}", {x}, "3x2xf32").values(),
              ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(
      runOp("tn.slice %0 {starts = #tn.dims<0, 2>, sizes = #tn.dims<2, 2>, steps = array<i64: 1, -2>}", {x},
            "2x2xf32")
          .values(),
      ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(runOp("tn.concat %0, %1 {axis = 1}", {x, floats({2, 1}, {8, 9})}, "2x4xf32").values(),
              ElementsAre(1, 2, 3, 8, 4, 5, 6, 9));
  EXPECT_THAT(runOp("tn.broadcast %0 {shape = #tn.dims<2, 2>}", {counting({2, 1})}, "2x2xf32").values(),
              ElementsAre(1, 1, 2, 2));
  EXPECT_EQ(runOp("tn.reshape %0 {shape = #tn.dims<6>}", {x}, "6xf32").tensor.bytes(), x.bytes());
}

TEST(Movement, PadsInEveryMode) {
  auto pad = [](const std::string &kind) {
    return runOp("tn.pad " + kind + " %0, %1 {low = #tn.dims<4>, high = #tn.dims<1>}",
                 {counting({3}), floats({}, {9})}, "8xf32")
        .values();
  };
  EXPECT_THAT(pad("constant"), ElementsAre(9, 9, 9, 9, 1, 2, 3, 9));
  EXPECT_THAT(pad("edge"), ElementsAre(1, 1, 1, 1, 1, 2, 3, 3));
  EXPECT_THAT(pad("reflect"), ElementsAre(1, 2, 3, 2, 1, 2, 3, 2));
  EXPECT_THAT(pad("wrap"), ElementsAre(3, 1, 2, 3, 1, 2, 3, 1));
}

TEST(Movement, GatherChecksItsIndices) {
  const std::string op = "tn.gather %0, %1 {axis = 1}";
  EXPECT_THAT(runOp(op, {counting({2, 3}), vectorOf(Int32, {-1, 0})}, "2x2xf32").values(),
              ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(runOp(op, {counting({2, 3}), vectorOf(Int32, {0, 3})}, "2x2xf32").error,
              HasSubstr("index 3 is outside"));
}

TEST(Movement, BlocksChannels) {
  const Outcome blocked = runOp("tn.block %0 {size = 2}", {counting({1, 3, 2})}, "1x2x2x2xf32");
  EXPECT_THAT(blocked.values(), ElementsAre(1, 3, 2, 4, 5, 0, 6, 0));
  EXPECT_THAT(runOp("tn.unblock %0 {channels = 3}", {blocked.tensor}, "1x3x2xf32").values(),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Conv, HonoursGroupsStridesDilationsAndPads) {
  const std::string op = "tn.conv %0, %1, %2 {strides = array<i64: 2>, dilations = array<i64: 2>, "
                         "pad_low = #tn.dims<1>, pad_high = #tn.dims<0>, groups = 2}";
  EXPECT_THAT(
      runOp(op, {counting({1, 2, 4}), floats({2, 1, 2}, {1, 10, -1, 1}), floats({2}, {0, 100})}, "1x2x2xf32")
          .values(),
      ElementsAre(20, 42, 106, 102));
}

TEST(Conv, IgnoresAndZeroesSpareLanes) {
  const std::string op = "tn.conv %0, %1 {strides = array<i64: 1>, dilations = array<i64: 1>, "
                         "pad_low = #tn.dims<0>, pad_high = #tn.dims<0>, output_block = 2}";
  EXPECT_THAT(
      runOp(op, {floats({1, 1, 2, 3}, {1, 2, NAN, 3, 4, NAN}), floats({1, 2, 1}, {1, 10})}, "1x1x2x2xf32")
          .values(),
      ElementsAre(21, 0, 43, 0));
}

TEST(Pool, CountsPaddingButNotOverhang) {
  const std::string window =
      " %0 {window = array<i64: 3>, strides = array<i64: 2>, dilations = array<i64: 1>, "
      "pad_low = #tn.dims<1>, pad_high = #tn.dims<0>, ceil_mode";
  const Tensor x = floats({1, 1, 3}, {-3, -6, -8});
  EXPECT_THAT(runOp("tn.pool max" + window + "}", {x}, "1x1x2xf32").values(), ElementsAre(-3, -6));
  EXPECT_THAT(runOp("tn.pool average" + window + "}", {x}, "1x1x2xf32").values(), ElementsAre(-4.5, -7));
  EXPECT_THAT(runOp("tn.pool average" + window + ", count_padding}", {x}, "1x1x2xf32").values(),
              ElementsAre(-3, -7));
  EXPECT_THAT(runOp("tn.pool max" + window + "}", {counting({1, 1, 3, 2})}, "1x1x2x2xf32").values(),
              ElementsAre(3, 4, 5, 6));
}

TEST(MatMul, RepeatsBatchesAndTransposes) {
  const Tensor lhs = counting({2, 1, 2}), rhs = counting({1, 2, 2});
  EXPECT_THAT(runOp("tn.matmul %0, %1", {lhs, rhs}, "2x1x2xf32").values(), ElementsAre(7, 10, 15, 22));
  EXPECT_THAT(runOp("tn.matmul %0, %1 {transpose_rhs}", {lhs, rhs}, "2x1x2xf32").values(),
              ElementsAre(5, 11, 11, 25));
  EXPECT_EQ(runOp("tn.matmul %0, %1 {transpose_rhs}", {counting({1, 2}), counting({70, 2})}, "1x70xf32")
                .values()
                .at(69),
            139 + 2 * 140);
}

TEST(Reduce, AccumulatesWidely) {
  EXPECT_THAT(
      runOp("tn.reduce sum %0 {axes = array<i64: 0>}", {floats({3}, {1e8, 1, -1e8})}, "1xf32").values(),
      ElementsAre(1));
  EXPECT_THAT(
      runOp("tn.reduce mean %0 {axes = array<i64: 0, 2>}", {counting({2, 2, 2})}, "1x2x1xf32").values(),
      ElementsAre(3.5, 5.5));
  EXPECT_THAT(
      runOp("tn.reduce mean %0 {axes = array<i64: 0>}", {vectorOf(Int8, {-100, -101})}, "1xi8").values(),
      ElementsAre(-100));
}

TEST(Reduce, GivesTheIdentityForNothing) {
  EXPECT_THAT(runOp("tn.reduce max %0 {axes = array<i64: 0>}", {Tensor(Float32, {0})}, "1xf32").values(),
              ElementsAre(-INFINITY));
  EXPECT_THAT(runOp("tn.reduce max %0 {axes = array<i64: 0>}", {Tensor(Int8, {0})}, "1xi8").values(),
              ElementsAre(-128));
  EXPECT_THAT(runOp("tn.reduce min %0 {axes = array<i64: 0>}", {Tensor(UInt16, {0})}, "1xui16").values(),
              ElementsAre(65535));
  EXPECT_THAT(runOp("tn.reduce prod %0 {axes = array<i64: 0>}", {Tensor(Int8, {0})}, "1xi8").values(),
              ElementsAre(1));
}

TEST(Softmax, NormalisesAnyAxisWithoutOverflow) {
  const Tensor x = floats({2, 2}, {1000, 0, 1000, 2000});
  EXPECT_THAT(runOp("tn.softmax %0 {axis = 0}", {x}, "2x2xf32").values(), ElementsAre(0.5, 0, 0.5, 1));
  EXPECT_THAT(runOp("tn.softmax %0 {axis = 1, log}", {x}, "2x2xf32").values(),
              ElementsAre(0, -1000, -1000, 0));
}

TEST(BatchNorm, UsesOneEntryForEachChannel) {
  const std::vector operands{counting({1, 2, 2}), floats({2}, {2, 8}), floats({2}, {0, 10}),
                             floats({2}, {1, 2}), floats({2}, {3, 15})};
  EXPECT_THAT(runOp("tn.batch_norm %0, %1, %2, %3, %4 {epsilon = 1.0}", operands, "1x2x2xf32").values(),
              ElementsAre(0, 1, 12, 14));
}

} // namespace
} // namespace tenon::reference
