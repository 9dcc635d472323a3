#include "support/ElementType.h"

#include <algorithm>
#include <array>

namespace tenon {
namespace {

enum class Family : std::uint8_t { Float, Signed, Unsigned, Bool };

struct Traits {
  ElementType type;
  std::string_view name;
  int bits;
  Family family;
};

constexpr auto allTraits = std::to_array<Traits>({
    {ElementType::Float32, "float32", 32, Family::Float},
    {ElementType::Int64, "int64", 64, Family::Signed},
    {ElementType::Int32, "int32", 32, Family::Signed},
    {ElementType::Bool, "bool", 8, Family::Bool},
    {ElementType::UInt8, "uint8", 8, Family::Unsigned},
    {ElementType::Int8, "int8", 8, Family::Signed},
    {ElementType::Float16, "float16", 16, Family::Float},
    {ElementType::Float64, "float64", 64, Family::Float},
    {ElementType::BFloat16, "bfloat16", 16, Family::Float},
    {ElementType::UInt16, "uint16", 16, Family::Unsigned},
    {ElementType::Int16, "int16", 16, Family::Signed},
    {ElementType::UInt32, "uint32", 32, Family::Unsigned},
    {ElementType::UInt64, "uint64", 64, Family::Unsigned},
    {ElementType::Float8E4M3FN, "float8_e4m3fn", 8, Family::Float},
    {ElementType::Float8E4M3FNUZ, "float8_e4m3fnuz", 8, Family::Float},
    {ElementType::Float8E5M2, "float8_e5m2", 8, Family::Float},
    {ElementType::Float8E5M2FNUZ, "float8_e5m2fnuz", 8, Family::Float},
    {ElementType::Float8E8M0, "float8_e8m0fnu", 8, Family::Float},
    {ElementType::Float4E2M1, "float4_e2m1fn", 4, Family::Float},
    {ElementType::Int4, "int4", 4, Family::Signed},
    {ElementType::UInt4, "uint4", 4, Family::Unsigned},
    {ElementType::Int2, "int2", 2, Family::Signed},
    {ElementType::UInt2, "uint2", 2, Family::Unsigned},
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
size_t byteSizeOf(ElementType type) { return (bitWidthOf(type) + 7) / 8; }
int bitWidthOf(ElementType type) { return traitsOf(type).bits; }
bool isStorageOnly(ElementType type) { return bitWidthOf(type) < (isFloat(type) ? 16 : 8); }
bool isFloat(ElementType type) { return traitsOf(type).family == Family::Float; }
bool isSignedInteger(ElementType type) { return traitsOf(type).family == Family::Signed; }

} // namespace tenon
