#include "targets/cpu/machine/Machine.h"

#include <gmock/gmock.h>

namespace tenon::cpu {
namespace {

using testing::HasSubstr;

Machine named(const std::string &name) { return llvm::cantFail(Machine::named(name)); }

TEST(Machine, ANameGivesTheArchitectureAndTheVectorUnit) {
  const std::vector<std::array<std::string, 3>> cases{{"x86-64", "x86_64", "sse"},
                                                      {"x86-64-v2", "x86_64", "sse"},
                                                      {"x86-64-v3", "x86_64", "avx2"},
                                                      {"x86-64-v4", "x86_64", "avx512"},
                                                      {"znver3", "x86_64", "avx2"},
                                                      {"znver4", "x86_64", "avx512"},
                                                      {"sapphirerapids", "x86_64", "avx512"},
                                                      {"armv8-a", "aarch64", "neon"},
                                                      {"neoverse-n1", "aarch64", "neon"}};
  for (const auto &[name, architecture, unit] : cases) {
    EXPECT_EQ(named(name).architecture, architecture) << name;
    EXPECT_EQ(named(name).vectors.name, unit) << name;
  }
}

TEST(Machine, EachLevelHasItsOwnFeaturesAndNoLaterOnes) {
  EXPECT_THAT(named("x86-64").features, testing::IsEmpty());
  EXPECT_TRUE(named("x86-64-v2").has("sse4.2"));
  EXPECT_FALSE(named("x86-64-v2").has("avx"));
  EXPECT_THAT(named("x86-64-v3").features, testing::IsSupersetOf({"sse4.2", "avx2", "fma", "f16c"}));
  EXPECT_FALSE(named("x86-64-v3").has("avx512f"));
  EXPECT_THAT(named("x86-64-v4").features, testing::IsSupersetOf(named("x86-64-v3").features));
  EXPECT_TRUE(named("x86-64-v4").has("avx512f"));
}

TEST(Machine, NativeIsTheProcessorThatRunsThis) {
  const Machine host = named("native");
#ifdef __x86_64__
  EXPECT_EQ(host.architecture, "x86_64");
  EXPECT_EQ(host.has("avx2"), __builtin_cpu_supports("avx2") != 0);
  EXPECT_EQ(host.has("avx512f"), __builtin_cpu_supports("avx512f") != 0);
#else
  EXPECT_EQ(host.architecture, "aarch64");
  EXPECT_EQ(host.vectors.name, "neon");
#endif
}

TEST(Machine, AnUnknownNameIsRefusedWithTheChoices) {
  for (const std::string name : {"", "pentium9", "i386", "X86-64-V3"}) {
    Expected<Machine> machine = Machine::named(name);
    ASSERT_FALSE(machine) << name;
    const Failure failure = takeFailure(machine.takeError());
    EXPECT_EQ(failure.blame, Blame::Input);
    EXPECT_THAT(failure.message, testing::AllOf(HasSubstr("'" + name + "'"), HasSubstr("x86-64-v3")));
  }
}

TEST(VectorUnit, HasTheRegistersOfItsInstructionSet) {
  auto lanesAndRegisters = [](const std::string &name) {
    const VectorUnit unit = llvm::cantFail(VectorUnit::named(name));
    return std::pair<int, int>(unit.lanes(sizeof(float)), unit.registers);
  };
  EXPECT_EQ(lanesAndRegisters("avx512"), std::pair(16, 32));
  EXPECT_EQ(lanesAndRegisters("avx2"), std::pair(8, 16));
  EXPECT_EQ(lanesAndRegisters("sse"), std::pair(4, 16));
  EXPECT_EQ(lanesAndRegisters("neon"), std::pair(4, 32));
  EXPECT_THAT(llvm::toString(VectorUnit::named("mmx").takeError()), HasSubstr("unknown vector unit 'mmx'"));
}

} // namespace
} // namespace tenon::cpu
