// One kernel while it is being generated: a function that does a range of independent tasks, computing
// one `tn.fused` operation.
#pragma once

#include "ir/Types.h"
#include "support/Files.h"
#include "targets/cpu/code/Vec.h"

#include <functional>
#include <map>

namespace tenon::cpu {

/// A constant operand's form in the artefact, where that is not the plain one.
struct Packing {
  int64_t bytes;
  std::function<Error(const Tensor &, OutputFile &)> write;
};

/// What the caller of a kernel needs to know.
struct KernelInfo {
  std::string function;
  std::string description; ///< The generator and its tiling, for people.
  Dim tasks;
  /// All the tasks run this many times, and each phase ends before the next begins.
  Dim phases = 1;
  int64_t scratchBytes = 0;
  std::map<unsigned, Packing> packings; ///< By operand number.
  /// A failing kernel stores the message's number, counted from 1 past `FirstErrorSlot`, in its status word.
  std::vector<std::string> errorMessages;
};

/// A kernel's arguments are an array of words: these five, and pointers to the operands and the result.
enum KernelSlot : std::uint8_t {
  SymbolsSlot,
  StatusSlot,
  FirstErrorSlot,
  PhaseSlot,
  SharedSlot,
  FirstBufferSlot
};

class Kernel {
public:
  Kernel(Code &code, tn::FusedOp op, const std::string &function);

  /// The value that the kernel's body yields.
  Value root() { return op.getBody()->getTerminator()->getOperand(0); }
  /// The memory of one of the body's arguments.
  Pointer buffer(Value argument);
  Pointer result();
  /// Memory that is private to the running thread.
  Pointer scratch(mlir::Type element, int64_t count);
  /// Memory that all the threads share, and that lasts from one phase to the next.
  Pointer shared(mlir::Type element, int64_t count);
  int64_t lanes(mlir::Type element) const;

  /// Emits `body` for each task of a grid, and records the number of tasks.
  void forEachTask(const Shape &grid, llvm::function_ref<void(const Ints &)> body);
  /// Records the number of tasks, and gives the first and the end of those that this call does.
  std::pair<Int, Int> taskRange(const Dim &tasks);
  /// Records the number of phases, and gives the current one.
  Int phase(const Dim &phases);
  /// Makes the run fail if `condition` holds in any lane.
  void failIf(const Bool &condition, const std::string &message);
  void pack(Value argument, Packing packing);

  Code &code;
  tn::FusedOp op;
  KernelInfo info;

private:
  Values slots;
  Value scratchBase;
  Int firstTask, endTask;
};

/// The generators. Each fills in the function that `kernel` has begun.
void generateMap(Kernel &kernel);
void generateConv(Kernel &kernel, tn::ConvOp conv);
void generateWinograd(Kernel &kernel, tn::ConvOp conv);
void generateDepthwise(Kernel &kernel, tn::ConvOp conv);
void generateMatMul(Kernel &kernel, tn::MatMulOp matmul);

} // namespace tenon::cpu
