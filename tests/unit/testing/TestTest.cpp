#include "Expecting.h"

#include <cmath>
#include <cstring>

namespace {

const std::vector<float> three{1, 2, 3};
const tt::Tensors justY{{"y", tensorOf({1, 2, 3}, {3})}};

tt::Test withY(const tt::View &y = {three, {3}}) {
  tt::Test test("test");
  test.result("y", y);
  return test;
}

TEST(Test, PassesWhatAgrees) {
  EXPECT_EQ(withY().against(answering(justY)).text(), "test: passed\n  ok    y: 3 elements agree exactly\n");
}

TEST(Test, ANameOnOneSideFails) {
  tt::Test test = withY();
  test.result("dx", {three, {3}});
  EXPECT_THAT(test.against(answering(justY)),
              failsWith("dx: only the test registers it; the reference has 'y'"));
  EXPECT_THAT(withY().against(answering({{"y", justY["y"]}, {"dw", justY["y"]}})),
              failsWith("dw: only the reference registers it"));
  tt::Test misspelt = withY();
  misspelt.tolerances["Y"].factor = 2;
  EXPECT_THAT(misspelt.against(answering(justY)),
              failsWith("Y: it has a tolerance, but there is no such result"));
}

TEST(Test, AnotherLengthShapeOrTypeFails) {
  EXPECT_THAT(withY({three.data(), {2}}).against(answering(justY)),
              failsWith("y: the length differs: it has 2"));
  EXPECT_THAT(withY({three, {1, 3}}).against(answering(justY)),
              failsWith("y: the shape differs: it is [1, 3]"));
  EXPECT_THAT(withY({std::vector{1, 2, 3}, {3}}).against(answering(justY)), failsWith("y: the type differs"));
}

TEST(Test, ANameRegisteredTwiceFails) {
  tt::Test results = withY();
  results.result("y", {three, {3}});
  EXPECT_THAT(results.against(answering(justY)), failsWith("y: the result is registered twice"));
  tt::Test inputs = withY();
  inputs.input("x", {1});
  inputs.input("x", {1});
  EXPECT_THAT(inputs.against(answering(justY)), failsWith("x: the input is registered twice"));
  EXPECT_THAT(withY().against(tt::together({answering(justY), answering(justY)})),
              failsWith("the reference failed: 'y' is registered twice"));
}

TEST(Test, ComparingNothingFails) {
  EXPECT_THAT(tt::Test("idle").against(answering({})),
              failsWith("idle: FAILED\n  WRONG the test: the test registers no result"));
  const tt::Tensor empty(tt::Type::Float32, {0, 3});
  EXPECT_THAT(withY(empty).against(answering({{"y", empty}})), failsWith("nothing was compared"));
  EXPECT_THAT(tt::compare("y", empty, empty), failsWith("nothing was compared"));
  EXPECT_FALSE(tt::Verdict());
}

TEST(Test, NanOnBothSidesFailsUnlessAllowed) {
  const tt::Tensor values = tensorOf({1, NAN, -INFINITY}, {3});
  tt::Test test = withY(values);
  EXPECT_THAT(test.against(answering({{"y", values}})), failsWith("1 of 3 elements are NaN on both sides"));
  test.tolerances["y"].allowsNan = true;
  TENON_EXPECT(test.against(answering({{"y", values}})));
}

TEST(Test, IntegersAreExactInAnyWidth) {
  const auto verdict = [](const std::vector<int8_t> &ours, const std::vector<int64_t> &theirs) {
    return tt::compare("y", {ours, {2}}, {theirs, {2}});
  };
  TENON_EXPECT(verdict({1, 127}, {1, 127}));
  EXPECT_THAT(verdict({1, 126}, {1, 127}), failsWith("[1] is 126, expected 127"));
  EXPECT_THAT(verdict({1, 127}, {1, 128}), failsWith("values that int8 cannot hold"));
}

TEST(Test, SmallGradientsAreNotZero) {
  const tt::Tensor small = tensorOf({1e-9, -2e-9, 3e-9}, {3});
  EXPECT_THAT(withY(tt::Tensor(tt::Type::Float32, {3})).against(answering({{"y", small}})),
              failsWith("all zero"));
}

TEST(Test, TolerancesAreOverriddenByTensor) {
  const std::vector<float> off{1, 2, 3.01F};
  tt::Test test = withY({off, {3}});
  EXPECT_FALSE(test.against(answering(justY)));
  test.tolerances.all.absolute = 0.02;
  TENON_EXPECT(test.against(answering(justY)));
  test.tolerances["y"] = tt::Tolerance::within(0, 0.003);
  EXPECT_THAT(test.against(answering(justY)), failsWith("expected 3 +- 0.009"));
  test.tolerances["y"].relative = INFINITY;
  EXPECT_THAT(test.against(answering(justY)), failsWith("y: its relative tolerance is inf"));
  test.tolerances["y"] = tt::Tolerance::within(10, 0);
  EXPECT_THAT(test.against(answering(justY)).text(), HasSubstr("Warning: zeros would pass for 'y' too"));
}

TEST(Test, TheToleranceFollowsTypeMagnitudeAndLength) {
  const auto allowed = [](tt::Type type, double magnitude, int64_t length) {
    tt::Test test("test");
    test.output("y", {}, type).fill(0);
    test.tolerances.all.reductionLength = length;
    const auto reference = [&](const tt::Request &) {
      return tt::Expectations{{"y", {tensorOf({0}, {}), {magnitude}}}};
    };
    return test.against(reference).checks.at(0).worst.allowed;
  };
  EXPECT_DOUBLE_EQ(allowed(tt::Type::Float32, 1, 1), 8 * 0x1p-24);
  EXPECT_DOUBLE_EQ(allowed(tt::Type::Float32, 3, 100), 3 * 44 * 0x1p-24);
  EXPECT_DOUBLE_EQ(allowed(tt::Type::Float64, 1, 100), 44 * 0x1p-53);
  EXPECT_DOUBLE_EQ(allowed(tt::Type::BFloat16, 1, 100), 4 * 0x1p-8 + 40 * 0x1p-24);
}

TEST(Test, BuffersLieInTheirOrder) {
  tt::Test test("test", tt::Order::ColumnMajor);
  const tt::Tensor values = tensorOf({1, 2, 3, 4, 5, 6}, {2, 3});
  const float *x = test.input("x", {2, 3}, tt::given(values));
  EXPECT_THAT(std::vector(x, x + 6), testing::ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(x) % 256, 0U);
  std::copy_n(x, 6, test.gradient("x").data<float>());
  TENON_EXPECT(test.against(answering({{"dx", values}})));
  EXPECT_REFUSED(test.gradient("w"), "no tensor named 'w'");
  EXPECT_REFUSED(test.output("h", {1}, tt::Type::Float16).data<float>(), "'h' holds float16");
}

TEST(Test, GuardZonesCatchStrayWritesInEachType) {
  for (const tt::Type type : {tt::Type::Float64, tt::Type::Float16, tt::Type::Int8}) {
    tt::Test test = withY();
    const int64_t width = tt::byteSizeOf(type);
    auto *bytes = static_cast<char *>(test.input("x", {40, 500}, tt::uniform(), type).data());
    std::fill_n(bytes - 2 * width, width, 0);
    std::fill_n(bytes + 47 * 500 * width, width, 0);
    const tt::Verdict verdict = test.against(answering(justY));
    EXPECT_THAT(
        verdict,
        failsWith("x: the kernel wrote before the start of its 20000 elements: at the flat index -2"));
    EXPECT_THAT(verdict, failsWith("past the end of its 20000 elements: at the flat index 23500"));
  }
}

TEST(Test, AnInPlaceKernelIsJudgedOnTheOriginalInput) {
  tt::Test test("test");
  float *x = test.inOut("x", {3}, tt::given({three, {3}}));
  x[1] = 5;
  TENON_EXPECT(test.against([](const tt::Request &request) {
    tt::Tensor result = request.inputs["x"];
    result.set(1, result.at(1) + 3);
    return tt::Expectations{{"x", {result}}};
  }));
}

TEST(Test, TrainingNamesTheFirstStepAndTensorThatPart) {
  const tt::Reference halving = tt::computed([](const tt::Request &request, tt::Type) {
    tt::Tensors results;
    for (const auto &[name, start] : request.inputs)
      for (int step = 1; step <= request.steps; ++step)
        results.add(tt::nameAfterStep(name, step), tensorOf({std::ldexp(start.at(0), -step)}, {}));
    return results;
  });
  const auto train = [&](int slipsAt) {
    tt::Test test("test");
    float *w = test.inOut("w", {}), *b = test.inOut("b", {});
    return test.train(
        12,
        [&](int step) {
          *w /= 2;
          *b /= step == slipsAt ? 2.001F : 2;
        },
        halving);
  };
  TENON_EXPECT(train(0));
  EXPECT_THAT(train(11), failsWith("The runs part at step 11 of 12, in 'b'."));
}

/// w loses 0.001% of itself in each step, and a sum could have 65,536 terms.
tt::Verdict decay(tt::Type type, float rate) {
  const tt::Reference reference = tt::computed([](const tt::Request &request, tt::Type) {
    tt::Tensors results;
    tt::Tensor w = request.inputs["w"];
    for (int step = 1; step <= request.steps; ++step) {
      for (int64_t index = 0; index < w.size(); ++index)
        w.set(index, w.at(index) * (1 - 1e-5));
      results.add(tt::nameAfterStep("w", step), w);
    }
    return results;
  });
  tt::Test test("test", type);
  test.input("x", {256, 256});
  const tt::Buffer w = test.inOut("w", {50});
  return test.train(
      5,
      [&](int) {
        std::vector<double> values = w.read().values();
        for (double &value : values)
          value -= rate * value;
        w.write({values, w.shape()});
      },
      reference);
}

TEST(Test, TrainingJudgesTheUpdateAndNotJustTheParameter) {
  TENON_EXPECT(decay(tt::Type::Float32, 1e-5F));
  EXPECT_THAT(decay(tt::Type::Float32, 0), failsWith("The runs part at step 1 of 5, in 'w'."));
  EXPECT_THAT(decay(tt::Type::Float32, 1.2e-5F), failsWith("The runs part"));
  EXPECT_THAT(decay(tt::Type::BFloat16, 0), failsWith("w after step 5: its starting values would pass too"));
  EXPECT_EQ(decay(tt::Type::BFloat16, 0).text().find("The runs part"), std::string::npos);
}

TEST(Test, ACopyFromOneGuardZoneToAnotherIsSeen) {
  for (const tt::Type type :
       {tt::Type::Float64, tt::Type::Float32, tt::Type::Float16, tt::Type::BFloat16, tt::Type::Int8}) {
    tt::Test test("test", type);
    const tt::Buffer x = test.input("x", {5}), y = test.output("y", {5});
    std::memcpy(y, x, 8 * tt::byteSizeOf(type));
    EXPECT_THAT(test.against(answering({{"y", x.read()}})), failsWith("y: the kernel wrote past the end"));
  }
}

TEST(Test, AMaskDoesNotWidenTheOthersTolerance) {
  for (const double mask : {-1e4, -1e9}) {
    const auto masked = [&](tt::Tensor values, double factor) {
      for (int64_t index = 0; index < values.size(); ++index)
        values.set(index, values.at(index) * factor +
                              (index % 5 < 3 ? mask * static_cast<double>(1 + index % 2) : 0));
      return values;
    };
    for (const double factor : {1.0, 1.001}) {
      tt::Test test("test");
      const tt::Tensor x = test.input("x", {20, 20}).read();
      test.result("y", masked(x, factor));
      const tt::Verdict probed = test.against(tt::computed([&](const tt::Request &request, tt::Type) {
        return tt::Tensors{{"y", masked(request.inputs["x"], 1)}};
      }));
      EXPECT_EQ(probed.passed(), factor == 1) << probed;
      EXPECT_EQ(tt::compare("y", masked(x, factor), masked(x, 1)).passed(), factor == 1);
    }
  }
}

TEST(Test, ATinyOverrideLeavesTheCheckForBias) {
  for (const double absolute : {0.0, 1e-30, 0.1}) {
    tt::Test test("test", tt::Type::BFloat16);
    std::vector<double> y = test.input("x", {400}).read().values();
    for (double &value : y)
      value *= 1.02;
    test.output("y", {400}).write({y, {y.size()}});
    test.tolerances.all.absolute = absolute;
    const tt::Verdict verdict = test.against(tt::computed(
        [](const tt::Request &request, tt::Type) { return tt::Tensors{{"y", request.inputs["x"]}}; }));
    EXPECT_EQ(verdict.passed(), absolute == 0.1) << verdict;
  }
}

TEST(Test, IntegersTakeOnlyTheirOwnTolerance) {
  tt::Test test = withY({std::vector<int8_t>{1, 2, 4}, {3}});
  const tt::Reference reference = answering({{"y", justY["y"].to(tt::Type::Int64)}});
  test.tolerances.all.absolute = 1;
  EXPECT_FALSE(test.against(reference));
  test.tolerances["y"].absolute = 1;
  TENON_EXPECT(test.against(reference));
}

TEST(Test, TakesWhatUsersWrite) {
  const size_t rows = three.size();
  const unsigned columns = 1;
  tt::Test test("test");
  const tt::Buffer x = test.input("x", {rows, columns}, tt::given(three)),
                   half = test.input("h", {2}, tt::Type::Float16);
  EXPECT_TRUE(x && half.data<int16_t>() && !tt::Buffer());
  TENON_EXPECT(tt::compare("x", x, {three, {rows, 1}}));
}

TEST(Verdict, NamesStayText) {
  tt::Test test("<b>\x1b[31m");
  EXPECT_THAT(test.against(answering({})).text(), HasSubstr("<b>\\x1b[31m"));
  EXPECT_REFUSED(tt::writeReport(testing::TempDir() + "/no such folder/page.html", {}),
                 "No such file or directory");
}

} // namespace
