// Runs the fuzzer's harnesses without libFuzzer.

#include "draft/Encoding.h"
#include "fuzz/formats/Models.h"
#include "tenon/compiler.hpp"
#include "unit/parsers/Outcome.h"

#include <gmock/gmock.h>
#include <llvm/ADT/StringExtras.h>

namespace tenon::parsers {
namespace {

unsigned testSeed() { return std::hash<std::string_view>()(llvm::StringRef(std::getenv("TENON_TEST_SEED"))); }

/// Stands in for libFuzzer's.
size_t invertOneByte(uint8_t *bytes, size_t size, size_t /*room*/) {
  if (size > 0)
    bytes[(bytes[0] + size / 2) % size] ^= 0xff;
  return size;
}

/// Cuts the payload at each place, and changes each byte to one of the values that `flips` give. A short run
/// takes `sampled` places.
void expectDamageIsHandled(const Format &format, const std::string &whole, size_t sampled,
                           llvm::ArrayRef<uint8_t> flips) {
  const size_t step = isFullRun() ? 1 : (whole.size() / sampled) | 1;
  for (size_t place = testSeed() % step; place < whole.size(); place += step) {
    ASSERT_EQ(faultOf(format, whole.substr(0, place)), "") << "cut to " << place << " bytes";
    for (const uint8_t flip : flips) {
      std::string changed = whole;
      changed[place] = static_cast<char>(changed[place] ^ flip);
      ASSERT_EQ(faultOf(format, changed), "") << "byte " << place << " ^ " << int{flip};
    }
  }
}

class Parsers : public testing::TestWithParam<std::string> {
protected:
  const Format &format = *splitInput(GetParam())->format;
};

TEST_P(Parsers, ReadTheirSeedsAndCopeWithMutationsOfThem) {
  const Payloads seeds = format.seeds(isFullRun() ? Seeds::All : Seeds::Few);
  ASSERT_FALSE(seeds.empty());
  for (const auto [number, seed] : llvm::enumerate(seeds))
    EXPECT_EQ(outcomeOf(format.read(seed)), "read") << "seed " << number;

  Mutation mutation(0, invertOneByte);
  int changes = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const std::string &seed = mutation.oneOf(seeds);
    std::string payload = seed;
    format.mutate(payload, mutation);
    changes += payload != seed ? 1 : 0;
    EXPECT_EQ(faultOf(format, payload), "") << "trial " << trial;
  }
  EXPECT_GT(changes, 10);
}

TEST_P(Parsers, ReadOrRefuseEveryCutAndEveryChangedByte) {
  const std::string whole = format.seeds(Seeds::Few).front();
  if (whole.size() < 2000)
    expectDamageIsHandled(format, whole, 100, {0x01, 0x10, 0x80, 0xff});
  else
    expectDamageIsHandled(format, whole, 60, {0xff});
}

std::vector<std::string> formatNames() {
  std::vector<std::string> names;
  for (const Parser &parser : allParsers())
    for (const Format &format : parser.formats)
      names.push_back(format.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Each, Parsers, testing::ValuesIn(formatNames()), [](const auto &info) {
  std::string name = info.param;
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  return name;
});

TEST(DamagedModel, CompilesOrIsRefused) {
  const auto compileBytes = [](std::string_view bytes) -> Error {
    const auto error = compile(scratchFile("model.onnx", bytes), scratchFile("model.so", ""));
    return error ? makeError(error->isInternal ? Blame::Tenon : Blame::Input, error->message)
                 : Error::success();
  };
  const std::string whole = draft::encode(smallNetwork());
  ASSERT_EQ(outcomeOf(compileBytes(whole)), "read");
  expectDamageIsHandled({"compile", compileBytes}, whole, 20, {0x01});
}

TEST(Harness, TellsFaultsFromRefusals) {
  const auto faultWhen = [](Error (*read)(std::string_view)) { return faultOf({"test", read}, ""); };
  EXPECT_EQ(faultWhen([](std::string_view) { return badInput("no"); }), "");
  EXPECT_EQ(faultWhen([](std::string_view) { return badInput(""); }), "the refusal has no message");
  EXPECT_EQ(faultWhen([](std::string_view) { return internalFault("oh"); }), "Tenon blames itself: oh");
  EXPECT_EQ(faultWhen([](std::string_view) -> Error { throw std::length_error("oh"); }),
            "an exception escaped: oh");
}

} // namespace
} // namespace tenon::parsers
