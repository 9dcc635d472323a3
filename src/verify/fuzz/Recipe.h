// The table of what the fuzzer can draw. Each file in families/ lists its rows.
//
// To add an operator, write a function that adds a valid node which reads `x`, and give it a row.
#pragma once

#include "verify/fuzz/Sketch.h"

namespace tenon::fuzz {

using enum ElementType;

/// A set of element types, with a bit for each one's number.
using Types = uint32_t;

template <typename... Each>
constexpr Types typesOf(Each... each) {
  return ((Types{1} << static_cast<int>(each)) | ...);
}
constexpr bool holds(Types types, ElementType type) { return (types & typesOf(type)) != 0; }

inline constexpr Types single = typesOf(Float32);
inline constexpr Types singleOrHalf = typesOf(Float32, Float16);
inline constexpr Types ieeeFloats = singleOrHalf | typesOf(Float64);
inline constexpr Types floats = ieeeFloats | typesOf(BFloat16);
inline constexpr Types bytes = typesOf(Int8, UInt8);
inline constexpr Types signedIntegers = typesOf(Int8, Int16, Int32, Int64);
inline constexpr Types unsignedIntegers = typesOf(UInt8, UInt16, UInt32, UInt64);
inline constexpr Types integers = signedIntegers | unsignedIntegers;
inline constexpr Types wideNumbers = floats | typesOf(Int32, Int64, UInt32, UInt64);
inline constexpr Types numbers = floats | integers;
inline constexpr Types anyType = numbers | typesOf(Bool);

struct Recipe {
  /// The operator, or for a pattern of several a name in lower case.
  const char *name;
  void (*draw)(Sketch &s, const std::string &name, const Value &x);
  /// What `x` may be, in the newest opset.
  Types types;
  int64_t lowestRank = 0, highestRank = 5;
  int64_t firstOpset = 1;
  /// How often it is drawn, against the others.
  int64_t weight = 1;
  int64_t lastOpset = INT64_MAX;
};

using Recipes = std::vector<Recipe>;

Recipes classicalRecipes();
Recipes controlRecipes();
Recipes convolutionPatterns();
Recipes elementwiseRecipes();
Recipes indexingRecipes();
Recipes movementRecipes();
Recipes productRecipes();
Recipes quantizedRecipes();
Recipes reductionRecipes();
Recipes samplingRecipes();
Recipes tensorPatterns();
Recipes transformerRecipes();
Recipes windowRecipes();

} // namespace tenon::fuzz
