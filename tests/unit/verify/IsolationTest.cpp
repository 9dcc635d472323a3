#include "verify/Isolation.h"

#include <gmock/gmock.h>

#include <csignal>
#include <unistd.h>

namespace tenon {
namespace {

using testing::HasSubstr;

Error misbehave(size_t number) {
  if (number == 0)
    (void)std::raise(SIGSEGV);
  if (number == 1)
    _exit(0);
  return number == 2 ? badInput("the reason") : Error::success();
}

TEST(Isolation, OneCheckCannotHarmAnother) {
  std::vector<IsolatedOutcome> outcomes(4);
  Error error =
      runIsolated(outcomes.size(), {.jobs = 2, .seconds = 600}, misbehave,
                  [&](size_t number, IsolatedOutcome outcome) { outcomes[number] = std::move(outcome); });
  ASSERT_FALSE(llvm::errorToBool(std::move(error)));
  EXPECT_THAT(outcomes[0].reason, HasSubstr("crashed"));
  EXPECT_EQ(outcomes[1].reason, "ended with status 0");
  EXPECT_EQ(outcomes[2].reason, "the reason");
  for (size_t number = 0; number < outcomes.size(); ++number) {
    EXPECT_EQ(outcomes[number].passed, number == 3);
    EXPECT_EQ(outcomes[number].lostProcess, number < 2);
  }
}

TEST(Isolation, ALostProcessIsKnownAtAnyDepthAndNotByItsWords) {
  for (size_t number = 0; number < 4; ++number) {
    const IsolatedOutcome outcome = llvm::cantFail(runIsolated(600, [&]() -> Error {
      TENON_CHECK(runIsolated(600, [&] { return misbehave(number); }).takeError());
      return badInput("the node 'crashed' is wrong");
    }));
    EXPECT_EQ(outcome.lostProcess, number < 2) << number;
  }
}

TEST(Isolation, ACheckCanSetASharedValue) {
  const std::shared_ptr<int> value = llvm::cantFail(share(1));
  llvm::cantFail(runIsolated(600, [&] {
    *value += 2;
    return misbehave(0);
  }));
  EXPECT_EQ(*value, 3);
}

} // namespace
} // namespace tenon
