// The compiler's half of guards.h, which the linker's --wrap puts before `emitEntryPoints`.

#include "guards.h"

#include "targets/cpu/EntryPoints.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace tenon::cpu {
namespace {

static_assert(int{SLOT_SYMBOLS} == SymbolsSlot && int{SLOT_STATUS} == StatusSlot &&
              int{SLOT_PHASE} == PhaseSlot && int{SLOT_SHARED} == SharedSlot &&
              int{SLOT_FIRST_BUFFER} == FirstBufferSlot);

Dim bytesOf(mlir::Operation *op, const Step &step, unsigned buffer) {
  if (step.kernel.packedBytes.contains(buffer) && step.buffers[buffer].space == Place::Space::Weights)
    return step.kernel.packedBytes.at(buffer);
  return tn::byteSizeOf(buffer < op->getNumOperands() ? op->getOperand(buffer) : op->getResult(0));
}

void emitFacts(Code &code, mlir::Operation *op, const Step &step, const KernelInfo &kernel) {
  const mlir::Type word = code.getI64Type();
  const Values in = code.beginFunction(GUARD_FACTS_SYMBOL + std::to_string(step.number),
                                       {code.pointerType(), word}, word, Code::Linkage::Exported);
  code.useSymbols(in[0], Code::Symbols::Fixed);
  const Pointer facts = code.allocateOnStack(word, FACT_FIRST_BUFFER_BYTES + std::ssize(step.buffers));
  auto set = [&](int64_t fact, const Dim &value) {
    code.storeScalar(facts + fact, code.dim(value).emit(code));
  };
  code.storeScalar(facts + int64_t{FACT_KERNEL},
                   mlir::LLVM::PtrToIntOp::create(code, word, code.addressOf(kernel.function)));
  set(FACT_TASKS, kernel.tasks);
  set(FACT_PHASES, kernel.phases);
  set(FACT_SCRATCH_BYTES, kernel.scratchBytes);
  set(FACT_BUFFER_COUNT, std::ssize(step.buffers));
  for (unsigned buffer = 0; buffer < step.buffers.size(); ++buffer)
    set(FACT_FIRST_BUFFER_BYTES + buffer, bytesOf(op, step, buffer));
  code.endFunction(code.loadScalar(facts + code.integer(in[1])));
}

} // namespace

// NOLINTBEGIN(misc-use-internal-linkage)
decltype(emitEntryPoints) emitPlainEntryPoints __asm__("__real_" ENTRY_POINTS_SYMBOL);
decltype(emitEntryPoints) emitEntryPointsAndFacts __asm__("__wrap_" ENTRY_POINTS_SYMBOL);
// NOLINTEND(misc-use-internal-linkage)

std::vector<std::string> emitEntryPointsAndFacts(Code &code, const Schedule &schedule) {
  if (guards_are_on())
    for (const auto &[op, step] : schedule.steps)
      emitFacts(code, op, step, *schedule.kernels[step.number]);
  return emitPlainEntryPoints(code, schedule);
}

} // namespace tenon::cpu
