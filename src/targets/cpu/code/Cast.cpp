#include "targets/cpu/code/Cast.h"

#include "support/Planted.h"
#include "targets/cpu/code/SmallFloats.h"

#include <cmath>

namespace tenon::cpu {
namespace {

// The 16-bit floats are converted with integer operations where the processor has no instruction, since
// LLVM would call a support library that artefacts do not link.

bool convertsHalves(const Code &code) { return code.machine().has("f16c") || code.machine().has("neon"); }

Vec fromFloat16(const Vec &half) {
  Code &code = half.code();
  if (convertsHalves(code))
    return half.bitcast(code.getF16Type()).convert(code.getF32Type());
  const Vec bits = half.asUnsigned().convert(code.getI32Type(), true);
  const Vec size = bits & 0x7fff;
  const Vec subnormal = (size.convert(code.getF32Type()) * 0x1p-24).bitcast(code.getI32Type());
  const Vec rebias = select(size >= 0x7c00, size.like(0x70000000), size.like(0x38000000));
  return (select(size < 0x400, subnormal, (size << 13) + rebias) | ((bits & 0x8000) << 16))
      .bitcast(code.getF32Type());
}

Vec toFloat16(const Vec &x) {
  Code &code = x.code();
  if (convertsHalves(code))
    return x.convert(code.getF16Type()).bitcast(code.getI16Type());
  const Vec size = abs(x).bitcast(code.getI32Type());
  // Adding a half leaves a subnormal's bits, rounded, at the bottom of the fraction.
  const Vec subnormal = (abs(x) + 0.5).bitcast(code.getI32Type()) - 0x3f000000;
  const Vec normal = (size - 0x38000000 + 0xfff + ((size >> 13) & 1)) >> 13;
  const Vec finite = select(abs(x) < 0x1p-14, subnormal, normal);
  const Vec bits = select(abs(x) < 0x1p16, finite, select(x.isNan(), size.like(0x7e00), size.like(0x7c00)));
  return (bits | ((x.bitcast(code.getI32Type()) >> 16) & 0x8000)).convert(code.getI16Type());
}

Vec fromBFloat16(const Vec &half) {
  Code &code = half.code();
  return (half.asUnsigned().convert(code.getI32Type()) << 16).bitcast(code.getF32Type());
}

Vec toBFloat16(const Vec &x) {
  Code &code = x.code();
  const Vec bits = x.bitcast(code.getI32Type()).asUnsigned();
  const Vec rounded = planted("cast-truncates") ? bits >> 16 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return select(x.isNan(), bits.like(0x7fc0), rounded).convert(code.getI16Type());
}

/// To float32, setting the last bit if anything is lost, so that a second rounding is still right.
Vec roundToOdd(const Vec &wide) {
  Code &code = wide.code();
  const Vec nearest = wide.convert(code.getF32Type());
  const Vec back = nearest.convert(wide.element());
  const Vec bits = nearest.bitcast(code.getI32Type());
  const Vec truncated = select(abs(back) > abs(wide), bits - 1, bits);
  return select(back.equals(wide), bits, truncated | 1).bitcast(code.getF32Type());
}

/// To float64 in the same way, which only 64-bit integers past 2^53 need.
Vec widenToOdd(const Vec &x, ElementType from) {
  const Vec nearest = cast(x, from, ElementType::Float64);
  if (from != ElementType::Int64 && from != ElementType::UInt64)
    return nearest;
  const Vec lost = x & 0x7ff;
  const Vec odd = select(lost.equals(0), x, (x - lost) | 0x800);
  return select(abs(nearest) < 0x1p53, nearest, cast(odd, from, ElementType::Float64));
}

Vec truncateToInteger(const Vec &x, ElementType to) {
  Code &code = x.code();
  const bool isSigned = isSignedInteger(to);
  const double limit = std::ldexp(1, bitWidthOf(to) - (isSigned ? 1 : 0));
  const Vec truncated = x.convert(code.storageType(to), !isSigned);
  const Vec bounded = select(x >= limit, highestOf(code, to, x.lanes()),
                             select(x <= (isSigned ? -limit : 0), lowestOf(code, to, x.lanes()), truncated));
  return select(x.isNan(), truncated.like(0), bounded);
}

/// Keeps the low bits that a 4-bit or 2-bit integer has, and extends them to fill its byte.
Vec wrapInByte(const Vec &bytes, ElementType type) {
  const int spare = 8 - bitWidthOf(type);
  return (bytes << spare) >> spare;
}

/// Its packing instructions saturate, and what is too low or NaN converts to the lowest integer.
Vec packWithAvx2(const Vec &notTooHigh, int64_t zeroPoint, bool isSigned) {
  Code &code = notTooHigh.code();
  const Vec words = intrinsic("llvm.x86.avx.cvt.ps2dq.256", notTooHigh, code.getI32Type(), 8);
  Vec halves =
      intrinsic("llvm.x86.sse2.packssdw.128", {words.slice(0, 4), words.slice(4, 4)}, code.getI16Type(), 8);
  if (zeroPoint != 0)
    halves = intrinsic("llvm.sadd.sat", {halves, halves.like(zeroPoint)}, code.getI16Type(), 8);
  return intrinsic(isSigned ? "llvm.x86.sse2.packsswb.128" : "llvm.x86.sse2.packuswb.128", {halves, halves},
                   code.getI8Type(), 16)
      .slice(0, 8);
}

} // namespace

Vec typed(Code &code, Value value, ElementType type) {
  return {code, value, !isFloat(type) && !isSignedInteger(type)};
}

Vec toBools(Code &code, const Bool &condition, int64_t lanes) {
  const Vec one = Vec::filledWithBits(code, code.getI8Type(), lanes, 1).asUnsigned();
  return select(condition, one, one.like(0));
}

Vec cast(const Vec &x, ElementType from, ElementType to, bool saturate) {
  using enum ElementType;
  Code &code = x.code();
  if (from == to)
    return x;
  if (from == Float16 || from == BFloat16)
    return cast(from == Float16 ? fromFloat16(x) : fromBFloat16(x), Float32, to, saturate);
  if (isFloat(from) && isStorageOnly(from))
    return cast(fromSmallFloat(x, from), Float32, to, saturate);
  if (to == Bool)
    return toBools(code, !x.equals(0), x.lanes());
  if (isFloat(to) && bitWidthOf(to) < 32) {
    const Vec single = from == Float32 ? x : roundToOdd(widenToOdd(x, from));
    if (isStorageOnly(to))
      return toSmallFloat(single, to, saturate);
    return to == Float16 ? toFloat16(single) : toBFloat16(single);
  }
  if (isFloat(from) && !isFloat(to))
    return truncateToInteger(x, to);
  const Vec converted = typed(code, x.convert(code.storageType(to)), to);
  return isStorageOnly(to) ? wrapInByte(converted, to) : converted;
}

Vec quantise(const Vec &x, int64_t zeroPoint, ElementType to) {
  const bool isSigned = isSignedInteger(to);
  const int64_t lowest = (isSigned ? INT8_MIN : 0) - zeroPoint, highest = lowest + UINT8_MAX;
  // A NaN fails the comparison, and so becomes the lowest number, which is right if that is 0.
  const Vec number = isSigned ? select(x.isNan(), x.like(-zeroPoint), x) : x;
  if (x.lanes() == 8 && x.code().machine().has("avx2"))
    return typed(x.code(),
                 packWithAvx2(select(number > highest, x.like(highest), number), zeroPoint, isSigned), to);
  const Vec raised = select(number > lowest, number, x.like(lowest));
  const Vec bounded = select(raised < highest, raised, x.like(highest));
  // The sum is rounded to an integer, which lands in the low bits. An odd addend would send ties the other
  // way.
  const int64_t odd = zeroPoint & 1;
  const Vec bits =
      (bounded + (0x1.8p23 + static_cast<double>(zeroPoint - odd))).bitcast(x.code().getI32Type());
  return typed(x.code(), (bits + odd).convert(x.code().storageType(to)), to);
}

Vec highestOf(Code &code, ElementType type, int64_t lanes) {
  const mlir::Type element = code.storageType(type);
  if (isFloat(type))
    return Vec::filled(code, element, lanes, HUGE_VAL);
  const int64_t integer = isSignedInteger(type) ? llvm::maxIntN(bitWidthOf(type))
                                                : static_cast<int64_t>(llvm::maxUIntN(bitWidthOf(type)));
  return typed(code, Vec::filledWithBits(code, element, lanes, type == ElementType::Bool ? 1 : integer),
               type);
}

Vec lowestOf(Code &code, ElementType type, int64_t lanes) {
  const mlir::Type element = code.storageType(type);
  if (isFloat(type))
    return Vec::filled(code, element, lanes, -HUGE_VAL);
  const int64_t integer = isSignedInteger(type) ? llvm::minIntN(bitWidthOf(type)) : 0;
  return typed(code, Vec::filledWithBits(code, element, lanes, integer), type);
}

} // namespace tenon::cpu
