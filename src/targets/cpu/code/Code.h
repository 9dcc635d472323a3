// Writes one function's body in MLIR's `scf`, `vector` and `llvm` dialects: loops, branches and memory.
#pragma once

#include "support/Dim.h"
#include "support/ElementType.h"
#include "targets/cpu/code/Int.h"
#include "targets/cpu/machine/Machine.h"

#include <mlir/IR/BuiltinOps.h>

namespace tenon::cpu {

using mlir::Value;
using Values = llvm::SmallVector<Value>;
using Ints = llvm::SmallVector<Int, 6>;

/// The lanes of a vector, and which of them are in use. Memory is not touched for the others.
struct Lanes {
  int64_t count = 1;
  Bool active = true;
};

/// An address, kept as a base and a count of elements.
struct Pointer {
  Value base;
  mlir::Type element;
  Int offset = 0;

  Pointer operator+(const Int &elements) const { return {base, element, offset + elements}; }
};

class Code : public mlir::ImplicitLocOpBuilder {
public:
  enum class Linkage : std::uint8_t { Internal, Exported };
  /// Whether a function may read each symbol once, or must at each use.
  enum class Symbols : std::uint8_t { Fixed, Changing };

  /// `betweenFunctions` runs before each function is started, and may take the earlier ones away.
  Code(mlir::ModuleOp module, const Machine &machine, llvm::function_ref<void()> betweenFunctions);
  Code(const Code &) = delete;
  Code &operator=(const Code &) = delete;

  const Machine &machine() const { return target; }

  /// Starts a function and returns its arguments. A null result type means none.
  Values beginFunction(llvm::StringRef name, mlir::TypeRange arguments, mlir::Type result, Linkage linkage);
  void endFunction(Value result = {});
  /// Calls a function of the module, or declares it and leaves it to the C library.
  Value call(llvm::StringRef name, mlir::ValueRange arguments, mlir::Type result = {});
  Value callIndirect(Value function, mlir::ValueRange arguments, mlir::Type result = {});
  Value addressOf(llvm::StringRef function);

  /// Where the values of the symbolic dimensions are, for `dim` and `dims`.
  void useSymbols(Value pointer, Symbols how);
  Int dim(const Dim &dim);
  Ints dims(llvm::ArrayRef<Dim> dims);
  Int integer(Value value) { return {*this, value}; }
  /// {0, 1, 2, ...}
  Int laneNumbers(int64_t lanes);
  /// The first `used` lanes: a shorter vector if that is static, since masks are slow on some processors.
  Lanes partialLanes(const Int &used, int64_t lanes);

  /// How an element is held: bools as bytes, and 16-bit floats as their bits.
  mlir::Type storageType(ElementType type);
  mlir::Type pointerType();

  /// Loops over [begin, end), passing `carried` from each iteration to the next. A static loop of one
  /// iteration is emitted as its body, so tests on the index fold.
  Values loop(const Int &begin, const Int &end, const Values &carried,
              llvm::function_ref<Values(Int, const Values &)> body);
  void loop(const Int &begin, const Int &end, llvm::function_ref<void(Int)> body);
  /// Like `loop` from 0, but a static count up to `limit` is unrolled.
  Values unroll(const Int &count, int64_t limit, const Values &carried,
                llvm::function_ref<Values(Int, const Values &)> body);
  /// Covers [0, count) with whole vectors, and then with a shorter or masked one.
  Values loopInVectors(const Int &count, int64_t lanes, const Values &carried,
                       llvm::function_ref<Values(Int, const Lanes &, const Values &)> body);
  /// Counts from 0 while `condition` holds, and returns the count.
  Int countWhile(llvm::function_ref<Bool(Int)> condition, llvm::function_ref<void(Int)> body);
  Values branch(const Bool &condition, llvm::function_ref<Values()> ifTrue,
                llvm::function_ref<Values()> ifFalse);
  void when(const Bool &condition, llvm::function_ref<void()> body);

  Value address(const Pointer &pointer);
  /// The same address with its offset computed here, once.
  Pointer fix(const Pointer &pointer) { return {address(pointer), pointer.element}; }
  Pointer allocateOnStack(mlir::Type element, int64_t count);
  Pointer constantTable(llvm::StringRef name, llvm::ArrayRef<int64_t> words);
  Value loadScalar(const Pointer &from);
  void storeScalar(const Pointer &to, Value value);
  /// Lane `i` is at `from + i * stride`; the pointer's offset may vary by lane too. Inactive lanes
  /// read as zero, except that a stride of 0 fills them all.
  Value load(const Pointer &from, const Lanes &lanes, const Int &stride = 1);
  void store(const Pointer &to, Value vector, const Lanes &lanes, const Int &stride = 1);
  /// Into the second-level cache. The address need not be valid.
  void prefetch(const Pointer &pointer);
  /// Keeps later loads from being moved above this point, where they would take registers. Costs no
  /// instruction.
  void loadBarrier();

private:
  Int symbol(int64_t number);
  Value laneAddresses(const Pointer &pointer, int64_t lanes, const Int &stride);

  mlir::ModuleOp module;
  const Machine &target;
  llvm::function_ref<void()> betweenFunctions;
  mlir::Block *entryBlock = nullptr;
  Value symbolTable;
  Symbols symbolUse = Symbols::Fixed;
  llvm::DenseMap<int64_t, Value> symbols;
};

Int product(llvm::ArrayRef<Int> extents);
Ints rowMajorStrides(llvm::ArrayRef<Int> extents);
/// The coordinates of a row-major index.
Ints unflatten(Int index, llvm::ArrayRef<Int> extents);
Int dot(llvm::ArrayRef<Int> coordinates, llvm::ArrayRef<Int> strides);

} // namespace tenon::cpu
