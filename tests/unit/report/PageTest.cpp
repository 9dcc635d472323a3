#include "report/Report.h"
#include "report/Text.h"

#include <gmock/gmock.h>

#include <cmath>

namespace tenon::report {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Text, StrayBytesAndControlsBecomeEscapes) {
  EXPECT_EQ(visible("größe\n层"), "größe\n层");
  EXPECT_EQ(visible(std::string_view("\xff\0\x1b\xe2\x82", 5)), R"(\xff\x00\x1b\xe2\x82)");
  EXPECT_EQ(visible("\xed\xa0\x80\xc0\xbc"), R"(\xed\xa0\x80\xc0\xbc)");
}

TEST(Text, IsCutBetweenCharacters) {
  EXPECT_EQ(lastCharacters("aöü层", 4), "aöü层");
  EXPECT_EQ(lastCharacters("aöü层", 3), "…ü层");
}

TEST(Page, EveryStringStaysText) {
  const std::string name = "</script><!--<hostile a=\"'>{data}";
  const Report report{.command = name,
                      .subject = name,
                      .reason = name,
                      .facts = {{name, name}},
                      .finding = Finding{name, name, name, {name}, 0},
                      .layers = {{{name}, {name}, name, name}},
                      .outputs = {{name, true, 0, name}},
                      .passes = {{name, true, 0, name}},
                      .cases = {{name, Case::Status::Failed, name}},
                      .notes = {name}};
  const std::string page = renderPage(report);
  EXPECT_THAT(page, Not(HasSubstr("<hostile")));
  EXPECT_THAT(page, Not(HasSubstr("<!--")));
  EXPECT_THAT(page, HasSubstr("&#60;hostile a=&#34;&#39;&#62;{data}"));
  EXPECT_THAT(page, HasSubstr("\\u003chostile"));
}

TEST(Page, KeepsErrorsThatAreNotFinite) {
  const std::string page = renderPage({.layers = {{.shareOfBound = INFINITY, .accumulatedError = NAN}}});
  EXPECT_THAT(page, HasSubstr(R"("share_of_bound":"Infinity")"));
  EXPECT_THAT(page, HasSubstr(R"("accumulated_error":"NaN")"));
}

} // namespace
} // namespace tenon::report
