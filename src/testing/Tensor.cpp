#include "testing/Cuda.h"
#include "testing/Elements.h"
#include "testing/Words.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

namespace tenon::testing {
namespace {

// `toCore` casts.
#define SAME_NUMBER(name) static_assert(static_cast<int>(Type::name) == static_cast<int>(core::Type::name))
SAME_NUMBER(Float32);
SAME_NUMBER(UInt8);
SAME_NUMBER(Int8);
SAME_NUMBER(UInt16);
SAME_NUMBER(Int16);
SAME_NUMBER(Int32);
SAME_NUMBER(Int64);
SAME_NUMBER(Bool);
SAME_NUMBER(Float16);
SAME_NUMBER(Float64);
SAME_NUMBER(UInt32);
SAME_NUMBER(UInt64);
SAME_NUMBER(BFloat16);
#undef SAME_NUMBER

/// Rounds once, to nearest even, into a 16-bit format.
uint16_t narrow(double value, int fractionBits) {
  const int infinity = 0x7fff >> fractionBits << fractionBits, bias = infinity >> (fractionBits + 1);
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value))
    return sign | infinity | (std::isnan(value) ? 1 << (fractionBits - 1) : 0);
  const int exponent = std::ilogb(std::max(std::abs(value), std::ldexp(1, 1 - bias)));
  // The leading one, and any carry from rounding, spill into the exponent's field.
  const int64_t magnitude = (int64_t{exponent + bias - 1} << fractionBits) +
                            std::llrint(std::ldexp(std::abs(value), fractionBits - exponent));
  return sign | std::min<int64_t>(magnitude, infinity);
}

template <typename T>
T saturated(double value) {
  using Limits = std::numeric_limits<T>;
  if (value >= static_cast<double>(Limits::max()))
    return Limits::max();
  return value > static_cast<double>(Limits::min()) ? static_cast<T>(std::nearbyint(value))
         : std::isnan(value)                        ? 0
                                                    : Limits::min();
}

/// The lowest and the highest offset of an element, for a view that has some.
std::pair<int64_t, int64_t> reachOf(const View &view) {
  std::pair<int64_t, int64_t> reach;
  for (size_t axis = 0; axis < view.shape.size(); ++axis)
    (view.strides[axis] < 0 ? reach.first : reach.second) += view.strides[axis] * (view.shape[axis] - 1);
  return reach;
}

} // namespace

const char *nameOf(Type type) { return core::nameOf(toCore(type)); }
size_t byteSizeOf(Type type) { return core::byteSizeOf(toCore(type)); }
bool isFloat(Type type) { return core::isFloat(toCore(type)); }
bool isKnown(Type type) { return type <= Type::BFloat16 && byteSizeOf(type) > 0; }

int64_t countOf(const Shape &shape) {
  constexpr int64_t limit = int64_t{1} << 48;
  int64_t count = 1;
  for (const int64_t extent : shape)
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count) || count > limit)
      throw Error(joined("no tensor has the shape ", textOf(shape)));
  return count;
}

Shape stridesOf(const Shape &shape, Order order) {
  std::vector<size_t> innermostFirst(shape.size());
  std::iota(innermostFirst.rbegin(), innermostFirst.rend(), 0);
  if (order == Order::ColumnMajor)
    std::reverse(innermostFirst.begin(), innermostFirst.end());
  else if (order == Order::ChannelsLast && shape.size() >= 4)
    std::rotate(innermostFirst.begin(), innermostFirst.end() - 2, innermostFirst.end() - 1);
  Shape strides(shape.size());
  int64_t stride = countOf(shape) > 0 ? 1 : 0;
  for (const size_t axis : innermostFirst) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

bool isDenseOnHost(const View &view) {
  return view.memory == Memory::Host && view.strides == stridesOf(view.shape, Order::RowMajor);
}

void detail::refuseElementType(const std::string &what, Type held, const char *wanted) {
  throw Error(joined(what, " holds ", nameOf(held), ", and cannot be used as ", wanted));
}

void detail::refuseUnknownName(const std::string &name, const std::vector<std::string> &known) {
  throw Error(joined("there is no tensor named '", name, "'; the names are ", quoted(known)));
}

View::View(const void *data, Type type, Shape shape)
    : data(data), type(type), shape(std::move(shape)), strides(stridesOf(this->shape, Order::RowMajor)) {
  if (!data && countOf(this->shape) > 0)
    throw Error(joined("the pointer to a tensor of the shape ", textOf(this->shape), " is null"));
}

void View::requireSize(size_t count) const {
  if (countOf(shape) != static_cast<int64_t>(count))
    throw Error(joined("a vector of ", count, " elements does not have the shape ", textOf(shape)));
}

View View::in(Order order) const { return withStrides(stridesOf(shape, order)); }

View View::withStrides(Shape strides) const {
  if (strides.size() != shape.size())
    throw Error(joined("the strides ", textOf(strides), " do not suit the shape ", textOf(shape)));
  View view = *this;
  view.strides = std::move(strides);
  return view;
}

View View::on(Memory memory) const {
  View view = *this;
  view.memory = memory;
  return view;
}

Tensor::Tensor(Type type, Shape shape) : elementType(type), extents(std::move(shape)) {
  if (!isKnown(type))
    throw Error(joined("the kit has no element type ", static_cast<int>(type)));
  bytes.resize(countOf(extents) * byteSizeOf(type));
}

Tensor::Tensor(const View &view) : Tensor(view.type, view.shape) {
  if (bytes.empty())
    return;
  const auto width = static_cast<int64_t>(byteSizeOf(elementType));
  const auto *source = static_cast<const unsigned char *>(view.data);
  std::vector<unsigned char> downloaded;
  if (view.memory == Memory::Cuda) {
    const auto [lowest, highest] = reachOf(view);
    downloaded.resize((highest - lowest + 1) * width);
    cuda::download(downloaded.data(), source + lowest * width, downloaded.size());
    source = downloaded.data() - lowest * width;
  }
  if (isDenseOnHost(view.on(Memory::Host))) {
    std::memcpy(bytes.data(), source, bytes.size());
    return;
  }
  unsigned char *next = bytes.data();
  walk(view.shape, view.strides, 0, [&](int64_t offset) {
    next = std::copy_n(source + offset * width, width, next);
    return true;
  });
}

double Tensor::at(int64_t index) const {
  if (index < 0 || index >= size())
    throw Error(joined("a tensor of the shape ", textOf(extents), " has no element ", index));
  return core::TensorView{toCore(elementType), {}, bytes.data()}.valueAt(index);
}

void Tensor::set(int64_t index, double value) {
  if (index < 0 || index >= size())
    throw Error(joined("a tensor of the shape ", textOf(extents), " has no element ", index));
  const auto store = [&](auto element) {
    std::memcpy(&bytes[index * sizeof element], &element, sizeof element);
  };
  switch (elementType) {
  case Type::Float64:
    return store(value);
  case Type::Float32:
    return store(static_cast<float>(value));
  case Type::Float16:
    return store(narrow(value, 10));
  case Type::BFloat16:
    return store(narrow(value, 7));
  case Type::Bool:
    return store(value != 0);
  case Type::Int8:
    return store(saturated<int8_t>(value));
  case Type::Int16:
    return store(saturated<int16_t>(value));
  case Type::Int32:
    return store(saturated<int32_t>(value));
  case Type::Int64:
    return store(saturated<int64_t>(value));
  case Type::UInt8:
    return store(saturated<uint8_t>(value));
  case Type::UInt16:
    return store(saturated<uint16_t>(value));
  case Type::UInt32:
    return store(saturated<uint32_t>(value));
  case Type::UInt64:
    return store(saturated<uint64_t>(value));
  }
}

std::vector<double> Tensor::values() const {
  const core::TensorView view = toCore(*this);
  std::vector<double> all(size());
  for (size_t index = 0; index < all.size(); ++index)
    all[index] = view.valueAt(index);
  return all;
}

Tensor Tensor::to(Type type) const {
  if (type == elementType)
    return *this;
  Tensor converted(type, extents);
  const core::TensorView view = toCore(*this);
  const bool areWideIntegers =
      !isFloat(type) && !isFloat(elementType) && converted.byteSize() == byteSize() && byteSizeOf(type) == 8;
  for (int64_t index = 0, count = size(); index < count; ++index) {
    const double value = view.valueAt(index);
    // A double would lose the last bits of one that both types hold.
    if (areWideIntegers && value >= 0 && value < 0x1p63)
      std::copy_n(&bytes[index * 8], 8, &converted.bytes[index * 8]);
    else
      converted.set(index, value);
  }
  return converted;
}

bool Tensor::operator==(const Tensor &other) const {
  return elementType == other.elementType && extents == other.extents && bytes == other.bytes;
}

} // namespace tenon::testing
