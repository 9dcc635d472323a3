#include "data/DataSet.h"
#include "support/Files.h"

#include <gmock/gmock.h>
#include <llvm/Support/FileSystem.h>

namespace tenon {
namespace {

using Numbers = std::vector<int64_t>;

/// Images of one pixel, which is the sample's number. Half are of class 0, and a quarter each of 1 and 2.
class NumberedImages : public testing::Test {
protected:
  static constexpr int64_t count = 40;

  static int64_t labelOf(int64_t number) { return std::max<int64_t>(number / (count / 4) - 1, 0); }
  std::string imagePath(int64_t number) const { return folder->pathOf(fmt::format("{}.pgm", number)); }

  DataSet open() const {
    std::string list;
    for (int64_t number = 0; number < count; ++number) {
      llvm::cantFail(writeFile(imagePath(number), std::string("P5 1 1 255\n") + static_cast<char>(number)));
      list += fmt::format("{}.pgm,{}\n", number, labelOf(number));
    }
    llvm::cantFail(writeFile(folder->pathOf("list.csv"), list));
    const ValueInfo input{"x", ElementType::Float32, {1, 1, 1, 1}};
    return llvm::cantFail(
        DataSet::open({.data = {folder->pathOf("list.csv")}, .preprocessing = {.layout = "nchw"}}, input,
                      Labels::Required));
  }

  /// -1 for a sample that cannot be read.
  static Numbers numbersIn(const DataSet &set) {
    Numbers numbers;
    for (int64_t sample = 0; sample < set.size(); ++sample) {
      const auto inputs = llvm::expectedToOptional(set.inputsOf(sample));
      numbers.push_back(inputs ? static_cast<int64_t>(inputs->front().getDouble(0)) : -1);
    }
    return numbers;
  }

  void removeImages() const {
    for (int64_t number = 0; number < count; ++number)
      ASSERT_FALSE(llvm::sys::fs::remove(imagePath(number)));
  }

  std::unique_ptr<TemporaryFolder> folder = llvm::cantFail(TemporaryFolder::create());
};

TEST_F(NumberedImages, ASplitHoldsEachSampleOnceWithItsLabel) {
  const DataSet all = open();
  for (const int64_t wanted : Numbers{0, 13, count, count + 1}) {
    const auto [first, rest] = all.split(wanted, 1);
    EXPECT_EQ(first.size(), std::min(wanted, count));
    Numbers seen;
    for (const DataSet &part : {first, rest})
      for (const auto [sample, number] : llvm::enumerate(numbersIn(part))) {
        EXPECT_EQ(part.label(static_cast<int64_t>(sample)), labelOf(number));
        seen.push_back(number);
      }
    EXPECT_THAT(seen, testing::UnorderedElementsAreArray(numbersIn(all)));
  }
}

TEST_F(NumberedImages, EveryPrefixOfASplitKeepsTheProportions) {
  const auto [first, rest] = open().split(count / 2, 2);
  for (const DataSet &part : {first, rest}) {
    std::array<double, 3> held{};
    for (int64_t sample = 0; sample < part.size(); ++sample) {
      ++held[part.label(sample)];
      const auto quarter = static_cast<double>(sample + 1) / 4;
      EXPECT_THAT(held,
                  testing::Pointwise(testing::DoubleNear(1), std::array{2 * quarter, quarter, quarter}));
    }
  }
}

TEST_F(NumberedImages, TheSeedAloneDecidesASplit) {
  const DataSet all = open();
  EXPECT_EQ(numbersIn(all.split(20, 1).first), numbersIn(all.split(20, 1).first));
  EXPECT_THAT(numbersIn(all.split(20, 1).first),
              testing::Not(testing::UnorderedElementsAreArray(numbersIn(all.split(20, 2).first))));
}

TEST_F(NumberedImages, SubsetsShareACacheUntilItIsFull) {
  const DataSet all = open(), cached = all.cached(3 * sizeof(float));
  EXPECT_EQ(numbersIn(cached.subset({7, 5, 7, 9, 2})), (Numbers{7, 5, 7, 9, 2}));
  removeImages();
  EXPECT_EQ(numbersIn(cached.subset({2, 9, 5, 7}).subset({3, 2, 1, 0})), (Numbers{7, 5, 9, -1}));
  EXPECT_EQ(numbersIn(all.subset({7})), Numbers{-1});
}

} // namespace
} // namespace tenon
