#include "targets/cuda/code/Packing.h"
#include "basics/Halves.h"

#include <fmt/ranges.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace tenon::cuda {
namespace {

using Kind = Packing::Step::Kind;

/// One axis of a copy, with its strides in bytes.
struct Axis {
  int64_t extent, from, to;
};

/// Copies the last two axes in squares that stay in the cache, whichever of them is contiguous.
template <size_t Bytes>
void copyPlane(const Axis &rows, const Axis &columns, const std::byte *from, std::byte *to) {
  constexpr int64_t side = 32;
  for (int64_t top = 0; top < rows.extent; top += side)
    for (int64_t left = 0; left < columns.extent; left += side)
      for (int64_t row = top; row < std::min(top + side, rows.extent); ++row)
        for (int64_t column = left; column < std::min(left + side, columns.extent); ++column)
          std::memcpy(to + row * rows.to + column * columns.to,
                      from + row * rows.from + column * columns.from, Bytes);
}

void copy(llvm::ArrayRef<Axis> axes, int64_t runBytes, const std::byte *from, std::byte *to) {
  if (axes.empty())
    std::memcpy(to, from, runBytes);
  else if (axes.size() == 2 && runBytes == 1)
    copyPlane<1>(axes[0], axes[1], from, to);
  else if (axes.size() == 2 && runBytes == 2)
    copyPlane<2>(axes[0], axes[1], from, to);
  else if (axes.size() == 2 && runBytes == 4)
    copyPlane<4>(axes[0], axes[1], from, to);
  else
    for (int64_t index = 0; index < axes[0].extent; ++index)
      copy(axes.drop_front(), runBytes, from + index * axes[0].from, to + index * axes[0].to);
}

/// Axis `i` of `input` goes to the start of the axis of `result` whose entry in `permutation` is `i`.
void copyInto(Tensor &result, const Tensor &input, llvm::ArrayRef<int64_t> permutation) {
  if (input.size() == 0)
    return;
  auto runBytes = static_cast<int64_t>(byteSizeOf(input.type()));
  const Extents from = rowMajorStrides(input.shape()), to = rowMajorStrides(result.shape());
  llvm::SmallVector<Axis, 6> axes;
  for (auto [source, stride] : llvm::zip(permutation, to)) {
    const Axis axis{input.shape()[source], from[source] * runBytes, stride * runBytes};
    if (!axes.empty() && axes.back().from == axis.from * axis.extent &&
        axes.back().to == axis.to * axis.extent)
      axes.back() = {axes.back().extent * axis.extent, axis.from, axis.to};
    else if (axis.extent != 1)
      axes.push_back(axis);
  }
  if (!axes.empty() && axes.back().from == runBytes && axes.back().to == runBytes)
    runBytes *= axes.pop_back_val().extent;
  // The axis along which the input is nearest to contiguous goes second to last.
  if (axes.size() > 2)
    std::swap(*std::ranges::min_element(axes.begin(), axes.end() - 1, {}, &Axis::from), axes.end()[-2]);
  copy(axes, runBytes, input.bytes(), result.mutableBytes());
}

template <typename To, typename From, typename Function>
void convertEach(Tensor &result, const Tensor &input, Function function) {
  const std::byte *bytes = input.bytes();
  for (To &element : result.mutableElements<To>()) {
    From value;
    std::memcpy(&value, bytes, sizeof value);
    bytes += sizeof value;
    element = function(value);
  }
}

/// The conversions that weights need have loops of their own.
void convertInto(Tensor &result, const Tensor &input) {
  using enum ElementType;
  if (input.type() == Float32 && result.type() == Float16)
    convertEach<uint16_t, float>(result, input, [](float value) { return roundToHalf(value); });
  else if (input.type() == Float32 && result.type() == BFloat16)
    convertEach<uint16_t, float>(result, input, [](float value) { return roundToBFloat16(value); });
  else if (input.type() == Int32 && (result.type() == Int8 || result.type() == UInt8))
    convertEach<uint8_t, int32_t>(result, input, [](int32_t value) { return static_cast<uint8_t>(value); });
  else if (isFloat(input.type()))
    for (int64_t index = 0; index < input.size(); ++index)
      result.setDouble(index, input.getDouble(index));
  else
    for (int64_t index = 0; index < input.size(); ++index)
      result.setInteger(index, input.getInteger(index));
}

Extents shapeAfter(const Packing::Step &step, llvm::ArrayRef<int64_t> shape) {
  if (step.kind == Kind::Transpose)
    return llvm::map_to_vector<6>(step.values, [&](int64_t axis) { return shape[axis]; });
  return step.kind == Kind::Convert ? Extents(shape) : step.values;
}

Tensor applyStep(const Packing::Step &step, const Tensor &input) {
  const Extents shape = shapeAfter(step, input.shape());
  const bool isIdle = step.kind == Kind::Convert ? step.type == input.type()
                      : step.kind == Kind::Pad   ? input.shape().equals(shape)
                                                 : step.kind == Kind::Reshape || llvm::is_sorted(step.values);
  if (isIdle)
    return input.reshaped(shape);
  Tensor result(step.kind == Kind::Convert ? step.type : input.type(), shape);
  if (step.kind == Kind::Convert)
    convertInto(result, input);
  else
    copyInto(result, input,
             step.kind == Kind::Pad ? llvm::to_vector<6>(llvm::seq(input.rank())) : step.values);
  return result;
}

} // namespace

Packing &Packing::reshape(llvm::ArrayRef<int64_t> shape) {
  steps.push_back({Kind::Reshape, Extents(shape)});
  return *this;
}

Packing &Packing::padTo(llvm::ArrayRef<int64_t> shape) {
  steps.push_back({Kind::Pad, Extents(shape)});
  return *this;
}

Packing &Packing::transpose(llvm::ArrayRef<int64_t> permutation) {
  steps.push_back({Kind::Transpose, Extents(permutation)});
  return *this;
}

Packing &Packing::convert(ElementType type) {
  steps.push_back({Kind::Convert, {}, type});
  return *this;
}

ElementType Packing::resultType(ElementType input) const {
  for (const Step &step : steps)
    if (step.kind == Kind::Convert)
      input = step.type;
  return input;
}

Extents Packing::resultShape(llvm::ArrayRef<int64_t> input) const {
  Extents shape(input);
  for (const Step &step : steps)
    shape = shapeAfter(step, shape);
  return shape;
}

Tensor Packing::apply(const Tensor &input) const {
  Tensor result = input;
  for (const Step &step : steps)
    result = applyStep(step, result);
  return result;
}

std::string Packing::json() const {
  std::vector<std::string> objects;
  for (const Step &step : steps) {
    const char *key = step.kind == Kind::Reshape ? "reshape"
                      : step.kind == Kind::Pad   ? "pad_to"
                                                 : "transpose";
    objects.push_back(step.kind == Kind::Convert
                          ? fmt::format(R"({{"convert":"{}"}})", nameOf(step.type))
                          : fmt::format(R"({{"{}":[{}]}})", key, fmt::join(step.values, ",")));
  }
  return fmt::format("[{}]", fmt::join(objects, ","));
}

} // namespace tenon::cuda
