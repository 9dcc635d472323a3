#include "targets/cpu/kernels/Kernel.h"

#include "runtime/cpu_abi.h"
#include "support/Planted.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace tenon::cpu {

Kernel::Kernel(Code &code, tn::FusedOp op, const std::string &function) : code(code), op(op) {
  info.function = function;
  const mlir::Type pointer = code.pointerType();
  const mlir::Type integer = code.getI64Type();
  const Values arguments =
      code.beginFunction(function, {pointer, integer, integer, pointer}, {}, Code::Linkage::Internal);
  for (int64_t slot = 0; slot <= FirstBufferSlot + op.getNumOperands(); ++slot)
    slots.push_back(code.loadScalar({arguments[0], pointer, slot}));
  firstTask = code.integer(arguments[1]);
  endTask = code.integer(arguments[2]);
  scratchBase = arguments[3];
  code.useSymbols(slots[SymbolsSlot], Code::Symbols::Fixed);
}

Pointer Kernel::buffer(Value argument) {
  return {slots[FirstBufferSlot + mlir::cast<mlir::BlockArgument>(argument).getArgNumber()],
          code.storageType(tn::elementTypeOf(argument))};
}

Pointer Kernel::result() { return {slots.back(), code.storageType(tn::elementTypeOf(op.getResult()))}; }

Pointer Kernel::scratch(mlir::Type element, int64_t count) {
  const int64_t elementBytes = element.getIntOrFloatBitWidth() / 8;
  const Pointer start{scratchBase, element, info.scratchBytes / elementBytes};
  info.scratchBytes +=
      llvm::alignTo(count * elementBytes / (planted("scratch-too-short") ? 2 : 1), TENON_CPU_ALIGNMENT);
  return start;
}

// The calling thread's scratch memory has the same layout as any other's.
Pointer Kernel::shared(mlir::Type element, int64_t count) {
  return {slots[SharedSlot], element, scratch(element, count).offset};
}

int64_t Kernel::lanes(mlir::Type element) const {
  return code.machine().vectors.lanes(element.getIntOrFloatBitWidth() / 8);
}

void Kernel::forEachTask(const Shape &grid, llvm::function_ref<void(const Ints &)> body) {
  info.tasks = product(grid);
  const Ints extents = code.dims(grid);
  code.loop(firstTask, endTask, [&](const Int &task) { body(unflatten(task, extents)); });
}

std::pair<Int, Int> Kernel::taskRange(const Dim &tasks) {
  info.tasks = tasks;
  return {firstTask, endTask};
}

Int Kernel::phase(const Dim &phases) {
  info.phases = phases;
  return code.integer(mlir::LLVM::PtrToIntOp::create(code, code.getI64Type(), slots[PhaseSlot]));
}

void Kernel::failIf(const Bool &condition, const std::string &message) {
  if (!llvm::is_contained(info.errorMessages, message))
    info.errorMessages.push_back(message);
  const Int number = llvm::find(info.errorMessages, message) - info.errorMessages.begin() + 1;
  Bool any = condition;
  if (condition.variesByLane())
    any = {code,
           mlir::vector::ReductionOp::create(code, mlir::vector::CombiningKind::OR, condition.emit(code))};
  // Several threads may fail at once. The largest number wins, so the message does not depend on timing.
  code.when(any, [&] {
    const Int first =
        code.integer(mlir::LLVM::PtrToIntOp::create(code, code.getI64Type(), slots[FirstErrorSlot]));
    mlir::LLVM::AtomicRMWOp::create(code, mlir::LLVM::AtomicBinOp::max, slots[StatusSlot],
                                    (first + number).emit(code), mlir::LLVM::AtomicOrdering::monotonic);
  });
}

void Kernel::pack(Value argument, Packing packing) {
  info.packings[mlir::cast<mlir::BlockArgument>(argument).getArgNumber()] = std::move(packing);
}

} // namespace tenon::cpu
