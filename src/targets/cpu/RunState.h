// What the generated host code keeps during a run, and the small routines that work on it.
//
// The state is a few tables at the start of the arena: the status, the symbols' values, the slots'
// addresses and, with symbolic sizes, the buffers' offsets. Once the status is not zero, nothing that
// touches a buffer runs.
#pragma once

#include "targets/cpu/Schedule.h"

namespace tenon::cpu {

class RunState {
public:
  RunState(Code &code, const Schedule &schedule);

  /// Emits the routines, and the function that gives the arena's size. Call this first.
  void emitRoutines();

  /// Starts a function that takes the frame. `code.dim` then reads the run's symbols.
  void beginFunction(llvm::StringRef name, Code::Symbols symbols);
  void call(llvm::StringRef function) { code.call(function, frame); }
  /// The exported function, which sets up the state and calls `body`.
  void emitEntry(llvm::ArrayRef<std::string> body);

  Bool isHealthy();
  /// Makes the run fail with an error's number, unless it has failed already.
  void failIf(const Bool &condition, int64_t error);
  void setSymbol(int64_t symbol, const Int &value);

  /// Never negative, and held at a size that no allocation grants rather than overflowing.
  Int byteSizeOf(Value value);
  Pointer addressOf(const Place &place);
  /// Does nothing unless the place is a slot.
  void reserve(const Place &place, const Int &bytes, const Int &kept = 0);
  void copy(const Pointer &to, const Pointer &from, const Int &bytes);
  /// `firstError` is the number of errors that come before the kernel's own.
  void launch(const Step &step, const Int &work, int64_t firstError);
  void publish(int64_t output, Value value);

private:
  Value frameField(size_t offset);
  Pointer table(int64_t start, mlir::Type element);
  Int status();
  Bool isNull(Value pointer);
  void emitLayOut();
  void emitRunStep();
  void emitReserve();
  void emitCopy();
  Values beginRoutine(llvm::StringRef name, mlir::TypeRange furtherArguments);

  Code &code;
  const Schedule &schedule;
  /// In words from the start of the arena.
  int64_t slotsStart, offsetsStart;
  int64_t stateBytes;
  /// Each buffer's offset and then the total, if they are static.
  std::optional<Extents> staticOffsets;

  // Of the function being emitted.
  Value frame, arena;
  Pointer arguments;
  int64_t argumentCapacity = 0;
};

} // namespace tenon::cpu
