// Coefficients are listed highest power first. Decimal ones are minimax fits on the stated intervals.

#include "targets/cpu/code/Math.h"

#include "support/Planted.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <limits>
#include <numbers>

namespace tenon::cpu::math {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int fractionBits = 23;
constexpr int exponentBias = 127;
/// ln 2 in two parts; the first has so few bits that its multiples are exact.
constexpr double ln2High = 355.0 / 512;
constexpr double ln2Low = std::numbers::ln2 - ln2High;

Vec polynomial(const Vec &x, std::initializer_list<double> coefficients) {
  Vec sum = x.like(*coefficients.begin());
  for (double coefficient : llvm::drop_begin(coefficients))
    sum = multiplyAdd(sum, x, x.like(coefficient));
  return sum;
}

Vec bitsOf(const Vec &x) { return x.bitcast(x.code().getI32Type()); }
Vec fromBits(const Vec &bits) { return bits.bitcast(bits.code().getF32Type()); }
Vec powerOfTwo(const Vec &exponent) { return fromBits((exponent + exponentBias) << fractionBits); }

/// Adding 1.5 * 2^23 rounds to an integer, which lands in the low bits.
constexpr double integerRounder = 0x1.8p23;

/// exp(x) / 2^n, where `n` is the integer nearest to x / ln 2.
Vec expOfRest(const Vec &x, const Vec &n) {
  const Vec r = multiplyAdd(n, x.like(-ln2Low), multiplyAdd(n, x.like(-ln2High), x));
  if (planted("imprecise-exp"))
    return polynomial(r, {1.0 / 24, 1.0 / 6, 0.5, 1, 1});
  // |r| <= ln 2 / 2.
  return polynomial(r, {0.00138144667, 0.00836878043, 0.0416683942, 0.166665201, 0.499999934, 1, 1});
}

/// exp(x) * 2^shift, which must not overflow. Results below 2^-126 may be zero.
Vec scaledExp(const Vec &x, int shift) {
  // At this bound the biased exponent is 0, and so is the result.
  const Vec bounded = maximum(x, x.like(-(exponentBias + shift) * std::numbers::ln2));
  const Vec rounder = x.like(integerRounder + exponentBias + shift);
  const Vec shifted = multiplyAdd(bounded, x.like(std::numbers::log2e), rounder);
  return expOfRest(bounded, shifted - rounder) * fromBits(bitsOf(shifted) << fractionBits);
}

Vec withSignOf(const Vec &magnitude, const Vec &sign) {
  return magnitude.with(mlir::LLVM::CopySignOp::create(magnitude.code(), magnitude, sign));
}

/// log(1 + x) for x >= 0. The quotient undoes the rounding of the sum.
Vec logOnePlus(const Vec &x) {
  const Vec sum = x + 1;
  return select(sum.equals(1), x, log(sum) * (x / (sum - 1)));
}

/// An angle as a whole number of quarter turns and a rest of at most pi / 4.
struct Angle {
  Vec quarters, sineOfRest, cosineOfRest;

  Bool isOdd() const { return !(quarters & 1).equals(0); }
  Vec sine() const {
    const Vec value = select(isOdd(), cosineOfRest, sineOfRest);
    return select((quarters & 2).equals(0), value, -value);
  }
  Vec cosine() const { return Angle{quarters + 1, sineOfRest, cosineOfRest}.sine(); }
  Vec tangent() const {
    return select(isOdd(), -cosineOfRest, sineOfRest) / select(isOdd(), sineOfRest, cosineOfRest);
  }
};

constexpr double maxReducedAngle = 1 << 24;

/// For float32 up to `maxReducedAngle`. The subtraction cancels most digits, so it is done in double.
Angle reduceAngle(const Vec &x) {
  // pi / 2 in two parts; multiples of the first are exact.
  constexpr double quarterHigh = 0x1.921fb540p+0, quarterLow = 0x1.10b4611a62633p-30;
  Code &code = x.code();
  const Vec wide = x.convert(code.getF64Type());
  const Vec rounder = wide.like(0x1.8p52);
  const Vec shifted = multiplyAdd(wide, wide.like(2 * std::numbers::inv_pi), rounder);
  const Vec n = shifted - rounder;
  const Vec r = (wide - n * quarterHigh - n * quarterLow).convert(x.element());
  const Vec square = r * r;
  const Vec curve = polynomial(square, {1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6});
  return {shifted.bitcast(code.getI64Type()).convert(code.getI32Type()),
          select(x.equals(0), x, multiplyAdd(curve * square, r, r)),
          polynomial(square, {-1.0 / 3628800, 1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1})};
}

Vec circular(const Vec &x, llvm::StringRef name, Vec (Angle::*function)() const) {
  if (!x.element().isF32())
    return fromLibrary(name, x);
  Code &code = x.code();
  const Bool huge = abs(x) > maxReducedAngle;
  const Bool anyHuge(code, mlir::vector::ReductionOp::create(code, mlir::vector::CombiningKind::OR,
                                                             huge.emit(code, x.lanes())));
  const Vec fast = (reduceAngle(x).*function)();
  // Other lanes keep the polynomial's value, so that no result depends on its neighbours.
  return x.with(code.branch(
      anyHuge, [&] { return Values{select(huge, fromLibrary(name, x), fast)}; },
      [&] { return Values{fast}; })[0]);
}

} // namespace

Vec fromLibrary(llvm::StringRef name, llvm::ArrayRef<Vec> arguments) {
  const Vec &first = arguments.front();
  Code &code = first.code();
  const std::string function = name.str() + (first.element().isF32() ? "f" : "");
  Values results;
  for (int64_t lane = 0; lane < first.lanes(); ++lane) {
    Values scalars;
    for (const Vec &argument : arguments)
      scalars.push_back(argument.lane(lane));
    results.push_back(code.call(function, scalars, first.element()));
  }
  return first.with(mlir::vector::FromElementsOp::create(code, Value(first).getType(), results));
}

Vec exp(const Vec &x) {
  if (!x.element().isF32())
    return fromLibrary("exp", x);
  // Results that vanish are not computed, since underflow is slow on many processors.
  const Bool vanishes = x < -103.97;
  const Vec bounded = select(vanishes, x.like(0), minimum(x, x.like(89)));
  const Vec rounder = x.like(integerRounder);
  const Vec shifted = multiplyAdd(bounded, x.like(std::numbers::log2e), rounder);
  const Vec power = expOfRest(bounded, shifted - rounder);
  // Two factors reach both the subnormals and infinity.
  const Vec exponent = bitsOf(shifted) - bitsOf(rounder);
  const Vec half = exponent >> 1;
  return select(vanishes, x.like(0), power * powerOfTwo(half) * powerOfTwo(exponent - half));
}

Vec boundedExp(const Vec &x) { return scaledExp(x, 0); }

Vec log(const Vec &x) {
  if (!x.element().isF32())
    return fromLibrary("log", x);
  const Bool subnormal = x < std::numeric_limits<float>::min();
  const Vec bits = bitsOf(select(subnormal, x * double{1 << fractionBits}, x));
  // x = 2^exponent * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)).
  const Vec exponent = (bits - bitsOf(x.like(std::numbers::sqrt2 / 2))) >> fractionBits;
  const Vec f = fromBits(bits - (exponent << fractionBits)) - 1;
  const Vec n = exponent.convert(x.element()) - select(subnormal, x.like(fractionBits), x.like(0));
  const Vec curve = polynomial(f, {-0.0762210898, 0.129046905, -0.13242976, 0.141817788, -0.166090777,
                                   0.200019766, -0.250015833, 0.333333256, -0.499999883});
  const Vec result = multiplyAdd(n, x.like(ln2High), multiplyAdd(f * f, curve, n * ln2Low) + f);
  const Vec notPositive =
      select(x.equals(0), x.like(-infinity), x.like(std::numeric_limits<double>::quiet_NaN()));
  return select(x > 0, select(x.equals(infinity), x, result), notPositive);
}

Vec tanh(const Vec &x) {
  if (!x.element().isF32())
    return fromLibrary("tanh", x);
  const Vec size = minimum(abs(x), x.like(10));
  const Vec square = x * x;
  const Vec curve =
      polynomial(square, {-0.00571704451, 0.0206505868, -0.0537434979, 0.133314913, -0.333332839});
  const Vec nearZero = multiplyAdd(curve * square, size, size);
  return withSignOf(select(size < 0.625, nearZero, x.like(1) - x.like(2) / (boundedExp(size + size) + 1)), x);
}

Vec sigmoid(const Vec &x) {
  // In float32 both terms are scaled up, so that only the quotient can be subnormal.
  constexpr int shift = 32;
  const Vec decay = x.element().isF32() ? scaledExp(-abs(x), shift) : exp(-abs(x));
  const Vec one = x.like(x.element().isF32() ? int64_t{1} << shift : 1);
  return select(x < 0, decay, one) / (decay + one);
}

Vec erf(const Vec &x) {
  if (!x.element().isF32())
    return fromLibrary("erf", x);
  const Vec size = minimum(abs(x), x.like(4));
  const Vec belowOne = size * polynomial(size * size, {7.88912283e-05, -0.000802084227, 0.00518953545,
                                                       -0.0268544446, 0.112836002, -0.376126271, 1.12837917});
  // The eighth root of erfc on [1, 4].
  Vec root = polynomial(size - 1, {0.000149113772, -0.00156748291, 0.00282015158, 0.0186327316, -0.0404422982,
                                   -0.261779986, 0.793580196});
  root = root * root;
  root = root * root;
  return withSignOf(select(size < 1, belowOne, multiplyAdd(-root, root, x.like(1))), x);
}

Vec softplus(const Vec &x) { return maximum(x, x.like(0)) + logOnePlus(exp(-abs(x))); }

Vec sin(const Vec &x) { return circular(x, "sin", &Angle::sine); }
Vec cos(const Vec &x) { return circular(x, "cos", &Angle::cosine); }
Vec tan(const Vec &x) { return circular(x, "tan", &Angle::tangent); }

Vec round(const Vec &x) { return x.with(mlir::LLVM::RoundEvenOp::create(x.code(), x)); }
Vec sqrt(const Vec &x) { return x.with(mlir::LLVM::SqrtOp::create(x.code(), x)); }
Vec floor(const Vec &x) { return x.with(mlir::LLVM::FFloorOp::create(x.code(), x)); }
Vec ceil(const Vec &x) { return x.with(mlir::LLVM::FCeilOp::create(x.code(), x)); }

} // namespace tenon::cpu::math
