// The inner loop of every product: a tile of rows x vectors of sums that stays in registers. Each step
// broadcasts one left element for each row, and multiplies it by the step's vectors of the right operand.
#pragma once

#include "targets/cpu/code/Dots.h"

namespace tenon::cpu {

struct RegisterTile {
  int64_t rows, vectors;

  /// What becomes of a last panel that has fewer vectors than the tile.
  enum class LastPanel : std::uint8_t { Narrower, Padded };
  /// The tile that multiplies so many rows by so many vectors in the fewest cycles.
  static RegisterTile choose(int64_t rows, int64_t vectors, const VectorUnit &unit, LastPanel lastPanel);
};

/// One step. The left elements are at `leftOffset` from each of `rows`, and `sums` is in row-major order.
/// If they are bfloat16, the step takes two of them, and each lane on the right holds a pair too.
Values multiplyStep(Code &code, llvm::ArrayRef<Pointer> rows, const Int &leftOffset, const Pointer &right,
                    Values sums);
/// The same for integers, of which each lane holds several. Bytes on the right are widened if the form takes
/// pairs.
Values multiplyStep(Code &code, DotForm form, llvm::ArrayRef<Pointer> rows, const Int &leftOffset,
                    const Pointer &right, Values sums);

/// The smallest size of piece that needs no more pieces than `limit` does.
int64_t evenPiece(int64_t total, int64_t limit);

inline int64_t staticOr(const Dim &dim, int64_t otherwise) {
  return dim.isStatic() ? dim.value() : otherwise;
}

} // namespace tenon::cpu
