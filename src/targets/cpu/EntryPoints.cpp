#include "targets/cpu/EntryPoints.h"

#include "runtime/cpu_abi.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace tenon::cpu {
namespace {

constexpr llvm::StringLiteral runStepName = "run_step";
/// Below this many operations and elements, waking other threads costs more than they save.
constexpr int64_t minParallelWork = 100'000;
/// Moving an element takes about as long as this many vectorised operations.
constexpr int64_t workPerElement = 8;

Value frameField(Code &code, Value frame, size_t offset) {
  return code.loadScalar({frame, code.pointerType(), static_cast<int64_t>(offset / sizeof(void *))});
}

std::vector<Int> arenaOffsets(Code &code, const Schedule &schedule) {
  return schedule.arena.offsets<Int>([&](const Dim &size) { return code.dim(size); });
}

void emitSizeFunction(Code &code, const Schedule &schedule, llvm::StringRef name,
                      llvm::function_ref<Int()> size) {
  const Values arguments =
      code.beginFunction(name, code.pointerType(), code.getI64Type(), Code::Linkage::Exported);
  code.useSymbols(arguments[0], schedule.symbolCount);
  code.endFunction(size().emit(code));
}

/// run_step(frame, kernel, arguments, tasks, work, step) does nothing once a step has failed.
void emitRunStep(Code &code) {
  const mlir::Type pointer = code.pointerType();
  const mlir::Type integer = code.getI64Type();
  const Values in = code.beginFunction(runStepName, {pointer, pointer, pointer, integer, integer, integer},
                                       {}, Code::Linkage::Internal);
  const Value frame = in[0];
  const Value kernel = in[1];
  const Pointer arguments{in[2], pointer};
  const Int tasks = code.integer(in[3]);
  const Int status = code.integer(code.loadScalar({code.loadScalar(arguments + StatusSlot), integer}));
  code.when(equal(status, 0), [&] {
    const Bool parallel = less(1, tasks) & less(minParallelWork, code.integer(in[4]));
    code.when(parallel, [&] {
      code.callIndirect(frameField(code, frame, offsetof(tenon_cpu_frame, parallel_for)),
                        {frame, kernel, in[2], in[3]});
    });
    code.when(!parallel, [&] {
      code.callIndirect(kernel, {in[2], Int(0).emit(code), in[3],
                                 frameField(code, frame, offsetof(tenon_cpu_frame, scratch))});
    });
    const Value observer = frameField(code, frame, offsetof(tenon_cpu_frame, after_step));
    const Int address = code.integer(mlir::LLVM::PtrToIntOp::create(code, integer, observer));
    code.when(!equal(address, 0), [&] {
      code.callIndirect(observer, {frame, in[5], code.address(arguments + FirstBufferSlot)});
    });
  });
  code.endFunction();
}

class MainEmitter {
public:
  MainEmitter(Code &code, const Schedule &schedule) : code(code), schedule(schedule) {}

  std::vector<std::string> emit() {
    frame = code.beginFunction(TENON_CPU_ENTRY_SYMBOL, code.pointerType(), code.getI32Type(),
                               Code::Linkage::Exported)[0];
    const Value symbols = frameField(code, frame, offsetof(tenon_cpu_frame, symbols));
    code.useSymbols(symbols, schedule.symbolCount);
    offsets = arenaOffsets(code, schedule);

    size_t mostBuffers = 0;
    for (const Step &step : schedule.steps)
      mostBuffers = std::max(mostBuffers, step.buffers.size());
    arguments = code.allocateOnStack(code.pointerType(), FirstBufferSlot + static_cast<int64_t>(mostBuffers));
    status = code.allocateOnStack(code.getI64Type(), 1);
    code.storeScalar(status, Int(0).emit(code));
    code.storeScalar(arguments + SymbolsSlot, symbols);
    code.storeScalar(arguments + StatusSlot, status.base);

    for (auto [number, step] : llvm::enumerate(schedule.steps))
      emitStep(step, static_cast<int64_t>(number));
    code.endFunction(mlir::arith::TruncIOp::create(code, code.getI32Type(), failure.emit(code)));
    return messages;
  }

private:
  Value addressOf(const Place &place) {
    auto field = [&](size_t offset) { return frameField(code, frame, offset); };
    switch (place.space) {
    case Place::Space::Input:
      return code.loadScalar({field(offsetof(tenon_cpu_frame, inputs)), code.pointerType(), place.index});
    case Place::Space::Output:
      return code.loadScalar({field(offsetof(tenon_cpu_frame, outputs)), code.pointerType(), place.index});
    case Place::Space::Weights:
      return code.address({field(offsetof(tenon_cpu_frame, weights)), code.getI8Type(), place.index});
    case Place::Space::Arena:
      return code.address({field(offsetof(tenon_cpu_frame, arena)), code.getI8Type(), offsets[place.index]});
    }
    llvm_unreachable("unknown space");
  }

  void emitStep(const Step &step, int64_t number) {
    tn::FusedOp op = step.op;
    for (auto [slot, place] : llvm::enumerate(step.buffers))
      code.storeScalar(arguments + (FirstBufferSlot + static_cast<int64_t>(slot)), addressOf(place));
    const Int work = code.dim(tn::operationCount(op) + product(tn::shapeOf(op.getResult())) * workPerElement);
    code.call(runStepName,
              {frame, code.addressOf(step.kernel->function), arguments.base,
               code.dim(step.kernel->tasks).emit(code), work.emit(code), Int(number).emit(code)});
    if (step.kernel->errorMessages.empty())
      return;
    const Int own = code.integer(code.loadScalar(status));
    failure = select(equal(failure, 0) & less(0, own), own + static_cast<int64_t>(messages.size()), failure);
    for (const std::string &message : step.kernel->errorMessages)
      messages.push_back(fmt::format("{}: {}", tn::describeSource(op), message));
  }

  Code &code;
  const Schedule &schedule;
  Value frame;
  Pointer arguments, status;
  std::vector<Int> offsets;
  Int failure = 0;
  std::vector<std::string> messages;
};

} // namespace

std::vector<std::string> emitEntryPoints(Code &code, const Schedule &schedule) {
  emitSizeFunction(code, schedule, TENON_CPU_ARENA_SYMBOL,
                   [&] { return arenaOffsets(code, schedule).back(); });
  emitSizeFunction(code, schedule, TENON_CPU_SCRATCH_SYMBOL, [&] {
    int64_t most = 0;
    for (const Step &step : schedule.steps)
      most = std::max(most, step.kernel->scratchBytes);
    return most;
  });
  emitRunStep(code);
  return MainEmitter(code, schedule).emit();
}

} // namespace tenon::cpu
