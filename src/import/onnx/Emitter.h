// How converters build tn operations.
//
// Every function checks its arguments, folds what it can, and broadcasts as NumPy does. A `Term` may be
// the outcome of another call, so formulas nest, and the first error comes out at the end:
//
//   return emit.add(emit.mul(x, alpha), 0.5);
#pragma once

#include "import/onnx/Folder.h"
#include "ir/Builder.h"

namespace tenon::onnx {

using mlir::Value;
using Result = Expected<Value>;
using Axes = llvm::ArrayRef<int64_t>;

/// A value, the failure to build one, or a number that takes the element type of the operand beside it.
class Term {
public:
  // NOLINTBEGIN(google-explicit-constructor)
  Term(Value value) : value(value) {}
  Term(double number) : number(number) {}
  Term(Result result);
  // NOLINTEND(google-explicit-constructor)

private:
  friend class Emitter;

  Value value;
  std::optional<double> number;
  Failure failure{};
};

class Emitter {
public:
  /// The first `inputSymbols` symbols are taken.
  Emitter(tn::Builder &builder, int64_t inputSymbols)
      : builder(builder), folder(builder), symbolCount(inputSymbols) {}

  /// Credits what follows to a node. `description` starts the messages of its run-time checks.
  void beginNode(const std::string &label, std::string description);

  /// Any operation; `args` are those of its TableGen definition.
  template <typename Op, typename... Args>
  Result make(Args &&...args) {
    return finish(builder.tryMake<Op>(std::forward<Args>(args)...));
  }
  tn::DimsAttr dims(llvm::ArrayRef<Dim> values) { return builder.dims(values); }

  Result constant(const Tensor &tensor);
  Value scalar(ElementType type, double value) { return builder.scalar(type, value); }
  /// An int64 vector of known elements.
  Value vector(llvm::ArrayRef<Dim> elements);
  std::optional<Shape> elementsOf(Value value) const { return folder.elementsOf(value); }

  /// Fails at once if the fact is known not to hold, and has it checked in each run if it is not known.
  Error requireAtLeast(const Dim &value, const Dim &bound, std::string_view rule);
  Error requireEqual(const Dim &a, const Dim &b, std::string_view rule);
  /// Requires `input` to have this shape, and gives it a type that says so.
  Result requireShape(Value input, llvm::ArrayRef<Dim> shape, std::string_view rule);
  Result requireExtent(Value input, int64_t axis, const Dim &extent, std::string_view rule);

  Result unary(tn::UnaryKind kind, const Term &input);
  Result binary(tn::BinaryKind kind, const Term &lhs, const Term &rhs);
  Result compare(tn::CompareKind kind, const Term &lhs, const Term &rhs);
  Result select(const Term &condition, const Term &ifTrue, const Term &ifFalse);
  Result cast(const Term &input, ElementType to);
  /// A 16-bit float as float32, for formulas whose steps would overflow or lose too much. Others stay.
  Result widen(Value input);

  Result add(const Term &a, const Term &b) { return binary(tn::BinaryKind::Add, a, b); }
  Result sub(const Term &a, const Term &b) { return binary(tn::BinaryKind::Sub, a, b); }
  Result mul(const Term &a, const Term &b) { return binary(tn::BinaryKind::Mul, a, b); }
  Result div(const Term &a, const Term &b) { return binary(tn::BinaryKind::Div, a, b); }
  Result max(const Term &a, const Term &b) { return binary(tn::BinaryKind::Max, a, b); }
  Result min(const Term &a, const Term &b) { return binary(tn::BinaryKind::Min, a, b); }
  Result less(const Term &a, const Term &b) { return compare(tn::CompareKind::Lt, a, b); }

  Result reshape(const Term &input, llvm::ArrayRef<Dim> shape);
  /// Adds leading axes of extent 1 until there are `rank`.
  Result raiseRank(Value input, size_t rank);
  Result transpose(const Term &input, Axes permutation);
  /// `size` entries of an axis from `start`, which the caller knows to lie inside it.
  Result slice(Value input, int64_t axis, const Dim &start, const Dim &size);
  /// Keeps the axes, with extent 1. They must ascend, and there may be none.
  Result reduce(tn::ReduceKind kind, const Term &input, Axes axes);

  /// The shape that both broadcast to.
  Expected<Shape> commonShape(llvm::ArrayRef<Dim> a, llvm::ArrayRef<Dim> b);
  Result broadcast(const Term &input, llvm::ArrayRef<Dim> shape);
  /// Like `broadcast`, but leaves axes of extent 1, which element-wise operations repeat for themselves.
  Result align(Value input, llvm::ArrayRef<Dim> shape);

  /// The value behind a term; a number becomes a scalar of the type of `like`.
  Result valueOf(const Term &term, Value like = {}) { return resolve(term, like); }
  /// An int64 tensor of each element's index along `axis`.
  Result iota(llvm::ArrayRef<Dim> shape, int64_t axis);
  /// A dimension's value, as a scalar.
  Result scalarOf(const Dim &dim, ElementType type = ElementType::Int64);
  Result gather(const Term &input, const Term &indices, int64_t axis);
  /// Requires the inputs to agree on the other axes.
  Result concat(llvm::ArrayRef<Term> inputs, int64_t axis);

  /// The `count` elements of an integer tensor, as dimensions. If they are not known now they become new
  /// symbols, and a run in which one is negative fails with `rule`.
  Expected<Shape> bindExtents(const Term &values, int64_t count, std::string_view rule);
  /// The same for values of either sign. Those not known now are clamped to +-2^48.
  Expected<Shape> bindIntegers(const Term &values, int64_t count);
  /// Fails, now or in the run, unless every element of a bool tensor is true.
  Error requireAll(const Term &condition, std::string_view rule);

  using Values = llvm::SmallVector<Value>;
  using Branch = llvm::function_ref<Expected<Values>()>;
  /// The values of one branch, chosen by a tensor of one bool. Their ranks and types must agree. A
  /// branch that fails on bad input fails only the runs that take it.
  Expected<Values> branch(const Term &condition, Branch ifTrue, Branch ifFalse);

  /// The operations of a branch, built aside. They enter the model only through `join`.
  struct Draft {
    mlir::Block *block;
    /// Why the runs that take the branch fail.
    std::optional<Failure> failure;
  };
  Draft draft() { return {&drafts.emplaceBlock(), std::nullopt}; }
  /// Adds to a draft that has not failed. Bad input fails the draft, and only Tenon's faults come out.
  Error extend(Draft &draft, llvm::function_ref<Error()> body);
  /// What `branch` does, for a scalar bool and the drafts for true and false, each with its values.
  Expected<Values> join(Value condition, llvm::ArrayRef<Draft> sides, llvm::ArrayRef<Values> values);

  /// A `tn.loop`. `body` returns the next carried values and then those to stack, and is called again
  /// if it turns out to change a carried shape. `trips` must not be negative.
  Expected<Values>
  loop(const Dim &trips, bool conditional, llvm::ArrayRef<Value> initial,
       llvm::function_ref<Expected<Values>(Value iteration, llvm::ArrayRef<Value> carried)> body);
  /// A constant that is visible in every region.
  Result sharedConstant(const Tensor &tensor);

private:
  Dim newSymbol() { return Dim::symbol(symbolCount++); }
  /// Runs `body` with new operations going to the end of `block`.
  Error fill(mlir::Block &block, llvm::function_ref<Error()> body);

  Result finish(Result made);
  /// Tracked expressions do not wrap as int32 does, so a run in which they would is refused.
  Error requireInt32(Value value);
  /// `like` gives a number its element type.
  Result resolve(const Term &term, Value like = {});
  /// The operands of an element-wise operation. The last two have one element type.
  Expected<llvm::SmallVector<Value>> alignAll(llvm::ArrayRef<Term> terms);
  void emitCheck(const Dim &expression, bool zero, std::string_view rule);

  tn::Builder &builder;
  Folder folder;
  int64_t symbolCount;
  /// Blocks that are not, or not yet, in the function. The folder may remember their values.
  mlir::Region drafts;
  mlir::Block *functionBody = builder.getInsertionBlock();
  llvm::DenseMap<Value, Shape> bound;
  std::string nodeDescription;
  llvm::DenseSet<std::pair<mlir::Attribute, int>> emittedChecks;
};

} // namespace tenon::onnx
