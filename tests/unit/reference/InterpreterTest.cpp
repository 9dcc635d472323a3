#include "unit/reference/Evaluation.h"

namespace tenon::reference {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char *symbolicModel = R"(
  !rows = tensor<?x2xf32, #tn.dims<"s0">>
  func.func @main(%a: !rows {tn.name = "a"}, %b: !rows {tn.name = "b"}) -> tensor<2xi64>
      attributes {tn.symbols = ["N"]} {
    tn.require #tn.dims<"s0 - 2"> {message = "too few rows"}
    %r = tn.dims <"2*s0 + 1", 5> -> tensor<2xi64>
    return %r : tensor<2xi64>
  })";

TEST(Interpreter, BindsSymbolsFromInputs) {
  EXPECT_THAT(runText(symbolicModel, {counting({3, 2}), counting({3, 2})}).values(), ElementsAre(7, 5));
}

TEST(Interpreter, HonoursRequirements) {
  EXPECT_EQ(runText(symbolicModel, {counting({1, 2}), counting({1, 2})}).error, "too few rows");
}

TEST(Interpreter, NamesTheInputThatIsWrong) {
  auto errorWith = [](const Tensor &second) {
    return runText(symbolicModel, {counting({3, 2}), second}).error;
  };
  EXPECT_EQ(errorWith(counting({4, 2})), "input 'b' must be float32[Nx2] with N = 3, but is float32[4x2]");
  EXPECT_EQ(errorWith(counting({3, 1})), "input 'b' must be float32[Nx2], but is float32[3x1]");
  EXPECT_EQ(errorWith(counting({3})), "input 'b' must be float32[Nx2], but is float32[3]");
  EXPECT_THAT(errorWith(Tensor(ElementType::Int32, {3, 2})), HasSubstr("but is int32[3x2]"));
  EXPECT_THAT(runText(symbolicModel, {}).error, HasSubstr("2 input(s) ('a', 'b'), but was given 0"));
}

TEST(Interpreter, RefusesAnUnguardedSliceOutsideItsInput) {
  const std::string text = R"(
    !any = tensor<?xf32, #tn.dims<"s0">>
    func.func @main(%x: !any) -> tensor<4xf32> {
      %r = tn.slice %x {starts = #tn.dims<0>, sizes = #tn.dims<4>, steps = array<i64: 1>} : (!any) -> tensor<4xf32> loc("cut")
      return %r : tensor<4xf32>
    })";
  EXPECT_EQ(runText(text, {counting({3})}).error, "node 'cut': index 3 is outside axis 0 of float32[3]");
}

TEST(Interpreter, RunsFusedRegionsAndKeepsValuesUntilTheirLastUse) {
  const std::string text = R"(
    !t = tensor<2xf32>
    func.func @main(%x: !t) -> !t {
      %c = tn.constant dense<[10.0, 20.0]> : !t -> !t
      %f = tn.fused %x, %c : (!t, !t) -> !t {
      ^bb0(%a: !t, %b: !t):
        %square = tn.binary mul %a, %a : (!t, !t) -> !t
        %sum = tn.binary add %square, %b : (!t, !t) -> !t
        tn.yield %sum : !t
      }
      %r = tn.binary sub %f, %x : (!t, !t) -> !t
      return %r : !t
    })";
  EXPECT_THAT(runText(text, {counting({2})}).values(), ElementsAre(10, 22));
}

} // namespace
} // namespace tenon::reference
