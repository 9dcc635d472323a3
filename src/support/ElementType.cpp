#include "support/ElementType.h"

#include <algorithm>
#include <array>

namespace tenon {
namespace {

enum class Family : std::uint8_t { Float, Signed, Unsigned, Bool };

struct Traits {
  ElementType type;
  std::string_view name;
  size_t bytes;
  Family family;
};

constexpr auto allTraits = std::to_array<Traits>({
    {ElementType::Float32, "float32", 4, Family::Float},
    {ElementType::Int64, "int64", 8, Family::Signed},
    {ElementType::Int32, "int32", 4, Family::Signed},
    {ElementType::Bool, "bool", 1, Family::Bool},
    {ElementType::UInt8, "uint8", 1, Family::Unsigned},
    {ElementType::Int8, "int8", 1, Family::Signed},
    {ElementType::Float16, "float16", 2, Family::Float},
    {ElementType::Float64, "float64", 8, Family::Float},
    {ElementType::BFloat16, "bfloat16", 2, Family::Float},
    {ElementType::UInt16, "uint16", 2, Family::Unsigned},
    {ElementType::Int16, "int16", 2, Family::Signed},
    {ElementType::UInt32, "uint32", 4, Family::Unsigned},
    {ElementType::UInt64, "uint64", 8, Family::Unsigned},
});

const Traits &traitsOf(ElementType type) { return *std::ranges::find(allTraits, type, &Traits::type); }

} // namespace

std::optional<ElementType> elementTypeFromNumber(int64_t number) {
  for (const Traits &traits : allTraits)
    if (static_cast<int64_t>(traits.type) == number)
      return traits.type;
  return std::nullopt;
}

std::string_view nameOf(ElementType type) { return traitsOf(type).name; }
size_t byteSizeOf(ElementType type) { return traitsOf(type).bytes; }
bool isFloat(ElementType type) { return traitsOf(type).family == Family::Float; }
bool isSignedInteger(ElementType type) { return traitsOf(type).family == Family::Signed; }

} // namespace tenon
