// One randomly drawn model, with how to draw its inputs and how to judge each output.
//
// A size is drawn from a range. In a symbolic trial it may stay a symbol, and the one compiled model then
// runs at several sizes in that range.
#pragma once

#include "Random.h"
#include "compare/Tolerance.h"
#include "ir/Builder.h"
#include "ir/Model.h"

#include <array>
#include <functional>

namespace tenon::numerical {

using mlir::Value;

inline constexpr std::array everyElementType{
    ElementType::Float32, ElementType::Float64, ElementType::Float16, ElementType::BFloat16,
    ElementType::Int8,    ElementType::Int16,   ElementType::Int32,   ElementType::Int64,
    ElementType::UInt8,   ElementType::UInt16,  ElementType::UInt32,  ElementType::UInt64,
    ElementType::Bool};

/// Writes the elements of a new tensor.
using Fill = std::function<void(Tensor &, Random &)>;

/// Floats are in [-1, 1). Integers are small in some tensors, and cover their range in others.
void fillVaried(Tensor &tensor, Random &random);
Fill fillBetween(double low, double high);

class Trial {
public:
  enum class Sizes : std::uint8_t { Any, Smallest };

  Trial(uint64_t seed, bool symbolic);

  Dim extent(int64_t low, int64_t high);
  /// Like `extent`, but a symbol also takes the value 0.
  Dim extentOrEmpty(int64_t low, int64_t high);
  int64_t smallest(const Dim &dim) const { return dim.evaluate(lowest); }
  int64_t largest(const Dim &dim) const { return dim.evaluate(highest); }

  Value input(ElementType type, const Shape &shape, Fill fill = fillVaried);
  Value input(const Tensor &tensor);
  /// A constant more often than not, if the shape allows, and otherwise an input.
  Value operand(ElementType type, const Shape &shape, const Fill &fill = fillVaried);

  void expect(Value result, compare::Tolerance tolerance = compare::Tolerance::exact());
  /// For sums of up to `length` terms. Element-wise operations may follow them, if their slopes and their
  /// other operands are at most about 1.
  void expectSums(Value result, const Dim &length);

  /// Ends the function. Call it once, before the members below.
  void finish();
  bool hasSymbols() const { return !lowest.empty(); }
  mlir::func::FuncOp function() const { return tn::mainFunction(*module); }
  std::string text() const;
  /// The text without the data of large constants.
  std::string outline() const;
  std::vector<Tensor> drawInputs(Sizes sizes = Sizes::Any);
  std::vector<compare::Tolerance> tolerances(llvm::ArrayRef<Tensor> inputs) const;

private:
  struct Output {
    Value value;
    compare::Tolerance tolerance;
    std::optional<Dim> sumLength;
  };

  Dim drawExtent(int64_t low, int64_t high, int64_t lowestOfSymbol);

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  bool symbolic;
  /// By symbol.
  Extents lowest, highest;
  std::vector<Fill> fills;
  std::vector<Output> outputs;

public:
  Random random;
  tn::Builder builder;
};

} // namespace tenon::numerical
