#include "targets/cpu/code/Dots.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace tenon::cpu {
namespace {

constexpr int64_t laneBits = 32;

/// Empty if the processor has no such instruction for so many lanes.
std::string instructionFor(DotForm form, int64_t lanes, const Machine &machine) {
  if (form == DotForm::SignedBytes)
    return machine.has("dotprod") && lanes == 4 ? "llvm.aarch64.neon.sdot" : "";
  if (form == DotForm::UnsignedBytes)
    return machine.has("avx512vnni") || (machine.has("avxvnni") && lanes <= 8)
               ? fmt::format("llvm.x86.avx512.vpdpbusd.{}", lanes * laneBits)
               : "";
  if (lanes == 16 && machine.has("avx512bw"))
    return "llvm.x86.avx512.pmaddw.d.512";
  if (lanes == 8 && machine.has("avx2"))
    return "llvm.x86.avx2.pmadd.wd";
  return lanes == 4 && machine.architecture == "x86_64" ? "llvm.x86.sse2.pmadd.wd" : "";
}

/// LLVM would put off an integer addition, and the products that wait for it would push sums out of the
/// registers.
Vec pinned(const Vec &sums) {
  Code &code = sums.code();
  const Value value = sums;
  return sums.with(mlir::LLVM::InlineAsmOp::create(code, value.getType(), value, "", "=v,0",
                                                   /*has_side_effects=*/true, false,
                                                   mlir::LLVM::TailCallKind::None, {}, {})
                       .getResult(0));
}

/// Widening products and additions of neighbours, which every vector unit has.
Vec portableDots(const Vec &left, const Vec &right, int64_t lanes) {
  const mlir::Type wide = left.code().getI32Type();
  Vec terms = left.convert(wide) * right.convert(wide);
  while (terms.lanes() > lanes) {
    llvm::SmallVector<int64_t> even, odd;
    for (int64_t lane = 0; lane < terms.lanes(); lane += 2) {
      even.push_back(lane);
      odd.push_back(lane + 1);
    }
    terms = pick(terms, terms, even) + pick(terms, terms, odd);
  }
  return terms;
}

} // namespace

DotForm byteFormOf(const Machine &machine) {
  const bool isArm = machine.architecture == "aarch64";
  // Another processor's tiling comes with its form, so that any machine can test it.
  if (machine.vectors.name == "neon")
    return !isArm || machine.has("dotprod") ? DotForm::SignedBytes : DotForm::Pairs;
  if (machine.vectors.name == "avx512")
    return !machine.has("avx512vl") || machine.has("avx512vnni") ? DotForm::UnsignedBytes : DotForm::Pairs;
  return machine.has("avx512vnni") || machine.has("avxvnni") ? DotForm::UnsignedBytes : DotForm::Pairs;
}

Vec addDots(DotForm form, const Vec &left, const Vec &right, const Vec &sums) {
  Code &code = sums.code();
  const mlir::Type part = code.getIntegerType(laneBits / depthOf(form));
  const Vec a = regroup(left, part), b = regroup(right, part);
  const std::string name = instructionFor(form, sums.lanes(), code.machine());
  if (name.empty())
    return sums + portableDots(form == DotForm::UnsignedBytes ? a.asUnsigned() : a, b, sums.lanes());
  if (form == DotForm::Pairs)
    return pinned(sums + intrinsic(name, {a, b}, sums.element(), sums.lanes()));
  return intrinsic(name, {sums, a, b}, sums.element(), sums.lanes());
}

} // namespace tenon::cpu
