// The kernels that compute a whole layer of a sequence model.
#pragma once

#include "targets/cpu/kernels/Elements.h"
#include "transforms/Attention.h"
#include "transforms/Recurrence.h"

namespace tenon::cpu {

using Generator = std::function<void(Kernel &)>;

/// Null unless the body is one that `tn-fuse-attention`, `tn-fuse-recurrence` or `tn-fuse-rows` could make.
Generator layerGenerator(tn::FusedOp op);

void generateAttention(Kernel &kernel, const transforms::Attention &attention);
void generateRecurrence(Kernel &kernel, const transforms::Recurrence &recurrence);
void generateRows(Kernel &kernel);

/// The innermost loop of a product: `sums[row][vector] += rows[row][k * rowStep] * vectors[vector][k *
/// vectorStep]` for each `k` below `depth`. Each of `rows` gives a float and each of `vectors` a vector.
struct OuterProducts {
  llvm::SmallVector<Pointer> rows, vectors;
  int64_t rowStep, vectorStep;

  Values addTo(Code &code, const Values &sums, const Int &depth) const;
};

/// Copies `lanes` vectors as their transpose.
void transposeSquare(Code &code, int64_t lanes, const Pointer &from, int64_t fromStride, const Pointer &to,
                     int64_t toStride);

/// The most rows that fit in the registers beside two vectors.
int64_t rowsBesideTwoVectors(const VectorUnit &unit);

} // namespace tenon::cpu
