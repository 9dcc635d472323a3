// What a user gives up for speed: how each layer is computed, and the ranges that int8 needs.
//
// It is applied as a rewrite of the imported graph, before any pass and before the interpreter sees the
// graph. So every target, the reference included, computes the same approximation.
#pragma once

#include "approximate/Calibration.h"

#include <map>

namespace mlir::func {
class FuncOp;
}

namespace tenon {

enum class Precision { Fp32, Bf16, Fp16, Int8 };

/// "fp32", "bf16", "fp16" or "int8".
const char *nameOf(Precision precision);
std::optional<Precision> precisionNamed(std::string_view name);

struct Knobs {
  /// Int8 takes effect in a "conv" or "gemm" with constant weights. The layers after it follow.
  Precision precision = Precision::Fp32;
  /// HPVM's number for a convolution's perforation or filter sampling; 0 for neither.
  int skipping = 0;

  bool operator==(const Knobs &) const = default;
};

struct Approximation {
  /// May be empty if no layer is int8.
  CalibrationTable table;
  /// By `Layer::name`.
  std::map<std::string, Knobs> layers;
  /// For the layers that are not listed.
  Knobs others;
  /// Also quantise between a layer and its residual addition, and after each movement. Runtimes that match
  /// one node at a time need that.
  bool pairsAroundEachNode = false;

  /// The file that the knobs came from, and what it says of the model that they are for.
  struct Origin {
    std::string name = "the tuning";
    /// A `weightsFingerprint`; empty for any weights.
    std::string weights;
    bool listsEveryProduct = false;
  } origin;

  bool uses(Precision precision) const;
  const Knobs &knobsOf(const std::string &layer) const {
    const auto found = layers.find(layer);
    return found == layers.end() ? others : found->second;
  }
};

/// What precedes every rewrite. Weights are rounded after batch norms have scaled them, and epilogues are
/// found without transposes between.
Error foldLayers(mlir::func::FuncOp function);

/// Rewrites a graph as imported.
Error approximate(mlir::func::FuncOp function, const Approximation &approximation);

} // namespace tenon
