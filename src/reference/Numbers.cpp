#include "reference/Numbers.h"

#include "support/StorageType.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tenon::reference {
namespace {

double powerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

/// A 16-bit float with this many fraction bits.
template <int Fraction>
struct NarrowFloat {
  static constexpr int bias = (1 << (14 - Fraction)) - 1;
  static constexpr int signBit = 0x8000, one = 1 << Fraction, infinity = signBit - one;

  uint16_t bits = 0;

  static int roundMagnitude(double magnitude) {
    if (std::isnan(magnitude))
      return infinity + one / 2;
    const int exponent =
        std::max(static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023, 1 - bias);
    if (exponent > bias)
      return infinity;
    // The leading one, and any carry from rounding, spill into the exponent's field.
    return (exponent + bias - 1) * one +
           static_cast<int>(std::lrint(magnitude * powerOfTwo(Fraction - exponent)));
  }

  NarrowFloat() = default;
  explicit NarrowFloat(double value)
      : bits(static_cast<uint16_t>(roundMagnitude(std::fabs(value)) + (std::signbit(value) ? signBit : 0))) {}

  explicit operator double() const {
    const int magnitude = bits % signBit, field = std::max(magnitude / one, 1);
    double value = (magnitude - (field - 1) * one) * powerOfTwo(field - bias - Fraction);
    if (magnitude >= infinity)
      value = magnitude == infinity ? INFINITY : NAN;
    return bits >= signBit ? -value : value;
  }
};

/// The integer as a double whose last bit records whether any were lost, so that it can be rounded again.
template <typename Integer>
double roundedToOdd(Integer value) {
  constexpr Integer lost = 0x7ff;
  const bool exact = std::fabs(static_cast<double>(value)) < 0x1p53 || (value & lost) == 0;
  return static_cast<double>(exact ? value : (value & ~lost) | (lost + 1));
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_class_v<From>) {
    return convert<To>(static_cast<double>(value));
  } else if constexpr (std::is_class_v<To> && std::is_integral_v<From>) {
    return To(roundedToOdd(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value <= static_cast<From>(Limits::min()))
      return Limits::min();
    if (value >= static_cast<From>(Limits::max()))
      return Limits::max();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <typename Visitor>
void withStoredType(ElementType type, Visitor visit) {
  if (type == ElementType::Bool)
    return visit(bool{});
  withStorageType<NarrowFloat<10>, NarrowFloat<7>>(type, visit);
}

/// Integers of fewer than 8 bits have no C++ type to give them their range, so the tensor does.
template <typename Wide>
void storeSubByte(Tensor &tensor, int64_t offset, int64_t stride, std::span<Wide> values) {
  for (const Wide value : values) {
    if constexpr (std::is_floating_point_v<Wide>)
      tensor.setDouble(offset, value);
    else
      tensor.setInteger(offset, static_cast<int64_t>(value));
    offset += stride;
  }
}

} // namespace

template <typename Wide>
void load(const Tensor &tensor, int64_t offset, int64_t stride, std::span<Wide> values) {
  withStoredType(tensor.type(), [=, bytes = tensor.bytes()]<typename Stored>(Stored element) mutable {
    for (Wide &value : values) {
      std::memcpy(&element, bytes + offset * sizeof(Stored), sizeof(Stored));
      value = convert<Wide>(element);
      offset += stride;
    }
  });
}

template <typename Wide>
void store(Tensor &tensor, int64_t offset, int64_t stride, std::span<Wide> values) {
  if (isStorageOnly(tensor.type()) && !isFloat(tensor.type()))
    return storeSubByte(tensor, offset, stride, values);
  withStoredType(tensor.type(), [&]<typename Stored>(Stored) {
    Stored *elements = reinterpret_cast<Stored *>(tensor.mutableBytes()) + offset;
    for (size_t index = 0; index < values.size(); ++index)
      elements[index * stride] = convert<Stored>(values[index]);
  });
}

template void load(const Tensor &, int64_t, int64_t, std::span<double>);
template void load(const Tensor &, int64_t, int64_t, std::span<int64_t>);
template void load(const Tensor &, int64_t, int64_t, std::span<uint64_t>);
template void store(Tensor &, int64_t, int64_t, std::span<double>);
template void store(Tensor &, int64_t, int64_t, std::span<int64_t>);
template void store(Tensor &, int64_t, int64_t, std::span<uint64_t>);

} // namespace tenon::reference
