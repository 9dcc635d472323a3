// Decision trees in the one form that all of ONNX's tree operators are read into.
//
// Every sample walks every tree at once, a level at a time, and leaves lead back to themselves. Each fork
// has a successor for each outcome of comparing, so the kinds of comparison cost nothing in a run.
#pragma once

#include "import/onnx/operators/MlCommon.h"

#include <array>

namespace tenon::onnx::ml {

/// The numbers of both are those of TreeEnsemble's attributes.
enum class Comparison : std::uint8_t { AtMost, Below, AtLeast, Above, Equal, Unequal };
enum class Aggregate : std::uint8_t { Average, Sum, Min, Max };

struct Forest {
  struct Vote {
    int64_t target;
    double weight;
  };
  struct Branches {
    int64_t ifTrue, ifFalse;
    bool nanIsTrue;
  };
  struct Fork {
    int64_t feature = 0;
    double threshold = 0;
    /// For a feature below the threshold, equal to it, above it, and NaN.
    std::array<int64_t, 4> next{};
    bool isLeaf = true;
    std::vector<Vote> votes;
  };

  /// All start as leaves.
  explicit Forest(size_t count) : forks(count) {}

  void setComparison(int64_t fork, int64_t feature, Comparison comparison, double threshold,
                     Branches branches);
  /// Adds the forks of a binary search among `members`, which ascend.
  void setMembership(int64_t fork, int64_t feature, llvm::ArrayRef<double> members, Branches branches);

  /// [samples, targets], of `sumType`. A target that gets no vote scores 0.
  Result evaluate(Emitter &emit, Value samples, int64_t targets, Aggregate aggregate) const;

  std::vector<Fork> forks;
  Extents roots;
  ElementType thresholdType = ElementType::Float32, sumType = ElementType::Float32;
};

} // namespace tenon::onnx::ml
