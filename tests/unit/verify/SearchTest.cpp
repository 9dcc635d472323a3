#include "verify/numerical/Search.h"

#include <gmock/gmock.h>

#include <set>

namespace tenon::numerical {
namespace {

using testing::HasSubstr;
using enum Verdict::Kind;

struct Box {
  explicit Box(Choices &choose)
      : width(choose.size("width", 1, 100)), height(choose.integer("height", width, width + 50)),
        colour(choose.word("colour", {"red", "red", "green", "blue"})),
        shade(colour == "red" ? 0 : choose.integer("shade", 0, 9)) {}

  int64_t width, height;
  std::string colour;
  int64_t shade;
};

Search overBoxes(const std::function<Verdict::Kind(const Box &)> &judge, int count = 100) {
  return {.ask = [](Choices &choices) { (void)Box(choices); },
          .judge =
              [judge](const std::string &text) {
                Choices choices(text);
                return Verdict{judge(Box(choices)), "box " + text};
              },
          .count = count};
}

std::string outcomeOf(const Search &search) {
  auto found = findCounterexample(search);
  if (!found)
    return "error: " + takeFailure(found.takeError()).message;
  return *found ? (*found)->choices + "; " + (*found)->reason : "holds";
}

std::string refusalOf(const std::string &text) {
  Choices choices(text);
  (void)Box(choices);
  return llvm::toString(choices.checkAllTaken());
}

TEST(Search, ShrinksEachChoiceToTheEdgeOfTheFailure) {
  Search search = overBoxes([](const Box &box) { return box.width > 16 && box.shade > 2 ? Failed : Passed; });
  for (search.seed = 0; search.seed < 10; ++search.seed)
    EXPECT_EQ(outcomeOf(search), "width=17,colour=green,shade=3; box width=17,colour=green,shade=3");
}

TEST(Search, WithoutTimeToShrinkGivesTheFirstFailure) {
  int calls = 0;
  Search search = overBoxes([&](const Box & /*box*/) { return ++calls > 3 ? Failed : Passed; });
  search.secondsToShrink = 0;
  EXPECT_THAT(outcomeOf(search), HasSubstr("; box "));
  EXPECT_EQ(calls, 4);
}

TEST(Search, DrawsWithinTheRangesAndReachesTileEdges) {
  std::set<int64_t> widths;
  auto judge = [&](const Box &box) {
    widths.insert(box.width);
    return box.height >= box.width ? Passed : Failed;
  };
  EXPECT_EQ(outcomeOf(overBoxes(judge, 1000)), "holds");
  EXPECT_THAT(widths, testing::IsSupersetOf({1, 15, 16, 17, 63, 64, 65, 100}));
  EXPECT_EQ(*widths.rbegin(), 100);
}

TEST(Search, TheSeedDecidesTheModels) {
  auto drawn = [](uint64_t seed) {
    std::vector<int64_t> widths;
    Search search = overBoxes([&](const Box &box) {
      widths.push_back(box.width);
      return Passed;
    });
    search.seed = seed;
    EXPECT_EQ(outcomeOf(search), "holds");
    return widths;
  };
  EXPECT_EQ(drawn(1), drawn(1));
  EXPECT_NE(drawn(1), drawn(2));
}

TEST(Search, DiscardsMustBeRare) {
  auto discardingOneIn = [](int period) {
    int calls = 0;
    return outcomeOf(
        overBoxes([&](const Box & /*box*/) { return ++calls % period == 0 ? Discarded : Passed; }));
  };
  EXPECT_EQ(discardingOneIn(50), "holds");
  EXPECT_THAT(discardingOneIn(4), HasSubstr("models were discarded"));
}

TEST(Search, APropertyThatCheckedNothingFails) {
  EXPECT_THAT(outcomeOf(overBoxes([](const Box & /*box*/) { return Discarded; }, 1)), HasSubstr("error: "));
  EXPECT_THAT(outcomeOf(overBoxes([](const Box & /*box*/) { return Passed; }, 0)), HasSubstr("checked 0"));
}

TEST(Choices, AnEntryThatIsNotTakenIsNamed) {
  EXPECT_EQ(refusalOf("width=3,colour=blue,shade=0"), "");
  EXPECT_THAT(refusalOf("shade=1"), HasSubstr("no parameter 'shade'"));
  EXPECT_THAT(refusalOf("width=9,height=8"), HasSubstr("'height' cannot be '8'"));
  EXPECT_THAT(refusalOf("colour=1"), HasSubstr("'colour' cannot be '1'"));
  EXPECT_THAT(refusalOf("width"), HasSubstr("'width' cannot be ''"));
}

} // namespace
} // namespace tenon::numerical
