#include "profile/MultiplyAdd.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace tenon::profile {
namespace {

/// Sums enough to hide the latency of every unit, and few enough to stay in 32 registers.
constexpr int manySums = 24;

#ifdef __x86_64__

/// The same for 16 registers.
constexpr int fewSums = 12;

/// It is compiled in its caller's instruction set.
template <int Lanes, int Sums>
[[gnu::always_inline]] inline float multiplyAdd(int64_t trips) {
#pragma STDC FP_CONTRACT ON
  using Vector = float __attribute__((ext_vector_type(Lanes)));
  // Volatile, so that nothing can be worked out beforehand. Every sum tends to 1, and none is ever subnormal.
  const volatile float half = 0.5F;
  const Vector factor = half;
  Vector sums[Sums];
  for (Vector &sum : sums)
    sum = half;
  for (int64_t trip = 0; trip < trips; ++trip)
#pragma unroll
    for (int index = 0; index < Sums; ++index)
      sums[index] = sums[index] * factor + factor;
  Vector total = 0;
  for (const Vector &sum : sums)
    total += sum;
  float result = 0;
  for (int lane = 0; lane < Lanes; ++lane)
    result += total[lane];
  return result;
}

[[gnu::target("avx512f"), clang::min_vector_width(512)]] float runAvx512(int64_t trips) {
  return multiplyAdd<16, manySums>(trips);
}
[[gnu::target("avx,fma")]] float runAvx2(int64_t trips) { return multiplyAdd<8, fewSums>(trips); }
[[gnu::target("avx")]] float runAvx(int64_t trips) { return multiplyAdd<8, fewSums>(trips); }
float runSse(int64_t trips) { return multiplyAdd<4, fewSums>(trips); }

#else

// In assembly, since C++ has no arrays of scalable vectors.
#define TENON_EACH_SUM(instruction)                                                                          \
  ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" instruction "\n.endr\n"
#define TENON_MULTIPLY_ADD(prologue, clear, instruction)                                                     \
  asm volatile(prologue                                                                                      \
               "\n" TENON_EACH_SUM(clear) "1:\n" TENON_EACH_SUM(instruction) "subs %0, %0, 1\nb.ne 1b"       \
               : "+r"(trips)                                                                                 \
               :                                                                                             \
               : "cc", "p0", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v16", "v17", "v18",      \
                 "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31")

float runNeon(int64_t trips) {
  TENON_MULTIPLY_ADD("fmov v8.4s, 0.5", "movi v\\n\\().4s, 0", "fmla v\\n\\().4s, v8.4s, v8.4s");
  return 0;
}

[[gnu::target("+sve")]] float runSve(int64_t trips) {
  TENON_MULTIPLY_ADD("ptrue p0.s\nfmov z8.s, 0.5", "dup z\\n\\().s, 0", "fmla z\\n\\().s, p0/m, z8.s, z8.s");
  return 0;
}

[[gnu::target("+sve")]] int64_t sveLanes() {
  int64_t lanes = 0;
  asm("cntw %0" : "=r"(lanes));
  return lanes;
}

#endif

} // namespace

MultiplyAddLoop widestMultiplyAddLoop() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return {"avx512", 2 * 16 * manySums, runAvx512};
  if (__builtin_cpu_supports("avx") && __builtin_cpu_supports("fma"))
    return {"avx2", 2 * 8 * fewSums, runAvx2};
  if (__builtin_cpu_supports("avx"))
    return {"avx", 2 * 8 * fewSums, runAvx};
  return {"sse", 2 * 4 * fewSums, runSse};
#else
  if ((getauxval(AT_HWCAP) & HWCAP_SVE) != 0 && sveLanes() > 4)
    return {"sve", 2 * sveLanes() * manySums, runSve};
  return {"neon", 2 * 4 * manySums, runNeon};
#endif
}

} // namespace tenon::profile
