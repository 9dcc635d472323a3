#include "verify/fuzz/Generator.h"

#include "verify/fuzz/Operands.h"

#include <fmt/ranges.h>

namespace tenon::fuzz {
namespace {

constexpr int attemptsPerStep = 12;

Recipes allRecipes() {
  Recipes recipes;
  for (auto family : {classicalRecipes, controlRecipes, convolutionPatterns, elementwiseRecipes,
                      indexingRecipes, movementRecipes, productRecipes, quantizedRecipes, reductionRecipes,
                      samplingRecipes, tensorPatterns, transformerRecipes, windowRecipes})
    llvm::append_range(recipes, family());
  return recipes;
}

bool existsIn(const Recipe &recipe, int64_t opset) {
  return recipe.firstOpset <= opset && opset <= recipe.lastOpset;
}

const Recipe &drawByWeight(Random &random, const Recipes &recipes) {
  std::vector<const Recipe *> tickets;
  for (const Recipe &recipe : recipes)
    tickets.insert(tickets.end(), recipe.weight, &recipe);
  return *random.oneOf(tickets);
}

/// Every other graph takes the next row of the table, so that a short run meets them all.
Recipe drawCentre(Random &random, int64_t number, llvm::ArrayRef<std::string> focus, Recipes recipes) {
  if (!focus.empty())
    std::erase_if(recipes, [&](const Recipe &recipe) { return !llvm::is_contained(focus, recipe.name); });
  return number % 2 == 0 ? recipes[number / 2 % std::ssize(recipes)] : drawByWeight(random, recipes);
}

Style drawStyle(Random &random, const Recipe &centre) {
  Style style;
  Ints opsets{9, 13, 13, 17, 17, 18, 18, 21, 21, 24, 25, 25, 26};
  std::erase_if(opsets, [&](int64_t opset) { return !existsIn(centre, opset); });
  style.opset = random.oneOf(opsets);
  if (random.chance(0.35))
    style.favouriteType = random.oneOf({Float16, Float16, BFloat16, BFloat16, Float64, Float64, Int8, UInt8,
                                        Int16, UInt16, Int32, UInt32, Int64, UInt64, Bool});
  if (random.chance(0.25))
    style.symbols = random.chance(0.6) ? Style::Symbols::BatchAndSpace : Style::Symbols::Any;
  style.runTimeWeights = random.oneOf({0.0, 0.0, 0.0, 0.3, 1.0});
  style.runTimeLists = random.chance(0.1) ? 0.3 : 0;
  // Only large tensors are shared among threads, or cut up to fit a cache.
  style.inputSize = random.chance(0.04) ? 24000 : 2000;
  return style;
}

/// `choose` is asked again whenever a step is taken back.
Error addStep(Sketch &s, llvm::function_ref<const Recipe &()> choose) {
  for (int attempt = 0; attempt < attemptsPerStep; ++attempt) {
    const Recipe &recipe = choose();
    if (TENON_TRY(s.attempt([&] { recipe.draw(s, recipe.name, operandFor(s, recipe)); })))
      break;
  }
  return Error::success();
}

} // namespace

Error checkFocus(llvm::ArrayRef<std::string> focus) {
  std::vector<std::string> names, patterns;
  for (const Recipe &recipe : allRecipes()) {
    names.emplace_back(recipe.name);
    if (llvm::none_of(names.back(), [](char letter) { return letter >= 'A' && letter <= 'Z'; }))
      patterns.push_back(names.back());
  }
  for (const std::string &name : focus)
    if (!llvm::is_contained(names, name))
      return badInput("the fuzzer cannot draw '{}'; name an operator, such as Conv or com.microsoft.Gelu, or "
                      "one of the patterns {}",
                      name, fmt::join(patterns, ", "));
  return Error::success();
}

Expected<Drawn> drawGraph(uint64_t seed, int64_t number, llvm::ArrayRef<std::string> focus, Probe &probe) {
  Random random(seed, number);
  Drawn drawn{.optimisationLevel = random.oneOf({0, 1, 2, 3, 3, 3, 3, 3}),
              .threads = random.oneOf({1, 1, 2, 3}),
              .tileFor = random.oneOf({"avx512", "avx2", "sse", "neon"})};
  Recipes recipes = allRecipes();
  const Recipe centre = drawCentre(random, number, focus, recipes);
  const Style style = drawStyle(random, centre);
  std::erase_if(recipes, [&](const Recipe &recipe) { return !existsIn(recipe, style.opset); });

  Sketch s(random, style, probe);
  auto any = [&]() -> const Recipe & { return drawByWeight(s, recipes); };
  const int64_t nodes = s.oneOf({1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 7, 12});
  if (nodes > 2 && s.chance(0.4))
    TENON_CHECK(addStep(s, any));
  TENON_CHECK(addStep(s, [&]() -> const Recipe & { return centre; }));
  while (s.nodeCount() < nodes)
    TENON_CHECK(addStep(s, any));
  std::tie(drawn.testCase, drawn.outputs) = s.finish();
  return drawn;
}

} // namespace tenon::fuzz
