#include "support/Tensor.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

namespace tenon {
namespace {

TEST(Tensor, ChecksByteSizes) {
  EXPECT_EQ(checkedByteSize(ElementType::Float32, {2, 3}), 24);
  EXPECT_EQ(checkedByteSize(ElementType::Float32, {2, 0}), 0);
  EXPECT_EQ(checkedByteSize(ElementType::Float32, {-1}), std::nullopt);
  EXPECT_EQ(checkedByteSize(ElementType::Float32, {0, INT64_MAX}), std::nullopt);
}

TEST(Tensor, StartsAsZerosAndSharesWhenReshaped) {
  Tensor tensor(ElementType::Int32, {2, 3, 4});
  EXPECT_EQ(tensor.describe(), "int32[2x3x4]");
  EXPECT_EQ(tensor.getInteger(23), 0);
  EXPECT_EQ(rowMajorStrides(tensor.shape()), (Extents{12, 4, 1}));
  EXPECT_EQ(tensor.reshaped({24}).bytes(), tensor.bytes());
}

TEST(Tensor, DoublesSaturateAndIntegersWrap) {
  Tensor saturated = Tensor::fromDoubles(ElementType::Int8, {3}, {300, -1.9, NAN});
  EXPECT_EQ(saturated.getInteger(0), 127);
  EXPECT_EQ(saturated.getInteger(1), -1);
  EXPECT_EQ(saturated.getInteger(2), 0);
  EXPECT_EQ(Tensor::fromIntegers(ElementType::UInt8, {1}, {257}).getInteger(0), 1);
  EXPECT_EQ(Tensor::fromIntegers(ElementType::Bool, {1}, {256}).getInteger(0), 1);
  EXPECT_EQ(Tensor::fromIntegers(ElementType::Int64, {1}, {INT64_MAX - 1}).getInteger(0), INT64_MAX - 1);
}

TEST(Tensor, NarrowFloatsRoundToEven) {
  EXPECT_EQ(Tensor::fromDoubles(ElementType::Float16, {1}, {2049.0}).getDouble(0), 2048);
  EXPECT_EQ(Tensor::fromDoubles(ElementType::Float16, {1}, {2051.0}).getDouble(0), 2052);
  EXPECT_EQ(Tensor::fromDoubles(ElementType::BFloat16, {1}, {257.0}).getDouble(0), 256);
}

TEST(Tensor, CopiesMisalignedElementsOnRequest) {
  alignas(4) char bytes[5] = {};
  float value = 1.5F;
  std::memcpy(bytes + 1, &value, sizeof value);
  Tensor aligned = Tensor::borrow(ElementType::Float32, {1}, bytes + 1, nullptr).aligned();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(aligned.bytes()) % 4, 0U);
  EXPECT_EQ(aligned.elements<float>()[0], value);
}

} // namespace
} // namespace tenon
