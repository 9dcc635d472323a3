#include "targets/cpu/kernels/RegisterTile.h"

namespace tenon::cpu {
namespace {

/// Each row takes a general register for its pointer.
constexpr int64_t maxRows = 8;
constexpr int64_t maxVectors = 8;

/// Cycles for one step of a tile, on a core with two multipliers of latency four and two load ports.
double stepCycles(int64_t rows, int64_t vectors) {
  const auto loads = static_cast<double>(rows + vectors);
  // Among tiles that saturate the multipliers, prefer the one that loads least.
  return std::max({static_cast<double>(rows * vectors) / 2, loads / 2, 4.5}) + loads / 50;
}

double productCycles(int64_t rows, int64_t vectors, RegisterTile tile, RegisterTile::LastPanel lastPanel) {
  const int64_t tiles = llvm::divideCeilSigned(rows, tile.rows);
  const int64_t fullTiles = rows - tiles * (tile.rows - 1);
  auto panelCycles = [&](int64_t width) {
    return static_cast<double>(fullTiles) * stepCycles(tile.rows, width) +
           static_cast<double>(tiles - fullTiles) * stepCycles(tile.rows - 1, width);
  };
  const int64_t fullPanels = vectors / tile.vectors;
  const int64_t rest = vectors % tile.vectors;
  const int64_t lastWidth = lastPanel == RegisterTile::LastPanel::Padded ? tile.vectors : rest;
  return static_cast<double>(fullPanels) * panelCycles(tile.vectors) +
         (rest != 0 ? panelCycles(lastWidth) : 0);
}

/// Each lane of `a` and `b` holds two bfloat16.
Vec addPairProducts(const Vec &a, const Vec &b, const Vec &sum) {
  Code &code = sum.code();
  const Machine &machine = code.machine();
  const bool isArm = machine.architecture == "aarch64";
  if (machine.has(machine.bf16Feature()) && (!isArm || sum.lanes() == 4)) {
    const std::string name =
        isArm ? "llvm.aarch64.neon.bfdot" : fmt::format("llvm.x86.avx512bf16.dpbf16ps.{}", sum.lanes() * 32);
    return intrinsic(name, {sum, regroup(a, code.getBF16Type()), regroup(b, code.getBF16Type())},
                     sum.element(), sum.lanes());
  }
  auto low = [&](const Vec &pairs) {
    return (pairs.bitcast(code.getI32Type()) << 16).bitcast(sum.element());
  };
  auto high = [&](const Vec &pairs) {
    return (pairs.bitcast(code.getI32Type()) & -0x10000).bitcast(sum.element());
  };
  return multiplyAdd(high(a), high(b), multiplyAdd(low(a), low(b), sum));
}

} // namespace

int64_t evenPiece(int64_t total, int64_t limit) {
  return total <= 0 ? 1 : llvm::divideCeilSigned(total, llvm::divideCeilSigned(total, limit));
}

RegisterTile RegisterTile::choose(int64_t rows, int64_t vectors, const VectorUnit &unit,
                                  LastPanel lastPanel) {
  RegisterTile best{1, 1};
  double fewest = HUGE_VAL;
  for (int64_t width = 1; width <= std::min(vectors, maxVectors); ++width) {
    // Beside the accumulators: the right operand's vectors, unless each is used once, and one broadcast.
    const int64_t fitting = std::max<int64_t>((unit.registers - width - 1) / width, 1);
    const RegisterTile tile{evenPiece(rows, std::min(fitting, maxRows)), width};
    if (const double cycles = productCycles(rows, vectors, tile, lastPanel); cycles < fewest) {
      fewest = cycles;
      best = tile;
    }
  }
  return best;
}

Values multiplyStep(Code &code, llvm::ArrayRef<Pointer> rows, const Int &leftOffset, const Pointer &right,
                    Values sums) {
  const int64_t lanes = Vec(code, sums.front()).lanes();
  code.loadBarrier();
  llvm::SmallVector<Vec> weights;
  for (int64_t vector = 0; vector < std::ssize(sums) / std::ssize(rows); ++vector)
    weights.emplace_back(code, code.load(right + vector * lanes, {lanes}));
  Value *sum = sums.begin();
  for (const Pointer &row : rows) {
    const bool inPairs = row.element != right.element;
    const Pointer left = inPairs ? Pointer{code.address(row + leftOffset), right.element} : row + leftOffset;
    const Vec value(code, code.load(left, {lanes}, 0));
    for (const Vec &weight : weights) {
      *sum = (inPairs ? addPairProducts : multiplyAdd)(value, weight, value.with(*sum));
      ++sum;
    }
  }
  return sums;
}

Values multiplyStep(Code &code, DotForm form, llvm::ArrayRef<Pointer> rows, const Int &leftOffset,
                    const Pointer &right, Values sums) {
  const int64_t lanes = Vec(code, sums.front()).lanes(), parts = lanes * depthOf(form);
  const mlir::Type lane = code.getI32Type();
  code.loadBarrier();
  llvm::SmallVector<Vec> weights;
  for (int64_t vector = 0; vector < std::ssize(sums) / std::ssize(rows); ++vector) {
    const Vec stored(code, code.load(right + vector * parts, {parts}));
    weights.push_back(regroup(form == DotForm::Pairs ? stored.convert(code.getI16Type()) : stored, lane));
  }
  Value *sum = sums.begin();
  for (const Pointer &row : rows) {
    const Vec value(code, code.load({code.address(row + leftOffset), lane}, {lanes}, 0));
    for (const Vec &weight : weights) {
      *sum = addDots(form, value, weight, value.with(*sum));
      ++sum;
    }
  }
  return sums;
}

} // namespace tenon::cpu
