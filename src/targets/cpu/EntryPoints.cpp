// The host code is many short functions, since LLVM's time grows faster than a function's length: one for
// each stretch of kernel launches or outputs, and one for each operation that sets symbols or has regions.

#include "targets/cpu/EntryPoints.h"

#include "ir/Symbols.h"
#include "runtime/cpu_abi.h"
#include "support/Planted.h"
#include "targets/cpu/RunState.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::cpu {
namespace {

using Functions = std::vector<std::string>;

constexpr size_t maxStretch = 32, maxOperands = 256, maxCalls = 256;
/// Moving an element takes about as long as this many vectorised operations.
constexpr int64_t workPerElement = 8;

class HostCode {
public:
  HostCode(Code &code, const Schedule &schedule) : code(code), schedule(schedule), state(code, schedule) {}

  std::vector<std::string> emit() {
    state.emitRoutines();
    mlir::func::FuncOp function = schedule.function;
    Functions body = emitBlock(function.front());
    for (llvm::MutableArrayRef<mlir::OpOperand> outputs = function.front().getTerminator()->getOpOperands();
         !outputs.empty(); outputs = outputs.drop_front(std::min(maxStretch, outputs.size())))
      body.push_back(
          emitFunction(Code::Symbols::Fixed, [&] { deliverOutputs(outputs.take_front(maxStretch)); }));
    state.emitEntry(shortened(body));
    return messages;
  }

private:
  std::string emitFunction(Code::Symbols symbols, llvm::function_ref<void()> body) {
    const std::string name = fmt::format("host{}", functionCount++);
    state.beginFunction(name, symbols);
    body();
    code.endFunction();
    return name;
  }

  void call(llvm::ArrayRef<std::string> functions) {
    for (const std::string &function : functions)
      state.call(function);
  }

  /// A short list of functions that does the same.
  Functions shortened(Functions functions) {
    while (functions.size() > maxCalls) {
      const Functions callees = std::exchange(functions, {});
      for (size_t first = 0; first < callees.size(); first += maxCalls)
        functions.push_back(emitFunction(Code::Symbols::Fixed, [&] {
          call(llvm::ArrayRef(callees).drop_front(first).take_front(maxCalls));
        }));
    }
    return functions;
  }

  int64_t addError(std::string message) {
    messages.push_back(std::move(message));
    return std::ssize(messages);
  }

  Place placeOf(Value value) const { return schedule.places.lookup(value); }
  Pointer addressOf(Value value) { return state.addressOf(placeOf(value)); }

  /// The functions that run the block, up to its terminator.
  Functions emitBlock(mlir::Block &block) {
    Functions functions;
    std::vector<mlir::Operation *> stretch;
    size_t operands = 0;
    auto endStretch = [&] {
      if (!stretch.empty())
        functions.push_back(emitFunction(Code::Symbols::Fixed, [&] { emitStretch(stretch); }));
      stretch.clear();
      operands = 0;
    };
    for (mlir::Operation &op : block) {
      auto require = mlir::dyn_cast<tn::RequireOp>(op);
      if (mlir::isa<tn::FusedOp>(op) || (require && !tn::isPrecondition(require, schedule.inputSymbols)))
        stretch.push_back(&op);
      operands += op.getNumOperands();
      if (stretch.size() == maxStretch || operands >= maxOperands)
        endStretch();
      llvm::TypeSwitch<mlir::Operation *>(&op).Case<tn::BindOp, tn::IfOp, tn::LoopOp>([&](auto control) {
        endStretch();
        functions.push_back(emitControl(control));
      });
    }
    endStretch();
    return shortened(std::move(functions));
  }

  void emitStretch(llvm::ArrayRef<mlir::Operation *> stretch) {
    for (mlir::Operation *op : stretch)
      if (auto require = mlir::dyn_cast<tn::RequireOp>(op))
        emitCheck(require);
      else
        emitLaunch(mlir::cast<tn::FusedOp>(op));
  }

  void emitCheck(tn::RequireOp op) {
    const int64_t error = addError(op.getMessage().str());
    for (const Int &value : code.dims(op.getExpressions().getValues()))
      state.failIf(op.getZero() ? !equal(value, 0) : less(value, 0), error);
  }

  void emitLaunch(tn::FusedOp op) {
    const Step &step = schedule.steps.find(op)->second;
    if (step.buffers.back().space == Place::Space::Slot)
      state.reserve(step.buffers.back(), state.byteSizeOf(op.getResult()));
    const Int elements = product(code.dims(tn::shapeOf(op.getResult())));
    state.launch(step, code.dim(tn::operationCount(op)) + elements * workPerElement, std::ssize(messages));
    for (const std::string &message : schedule.kernels[step.number]->errorMessages)
      addError(fmt::format("{}: {}", tn::describeSource(op), message));
  }

  std::string emitControl(tn::BindOp op) {
    return emitFunction(Code::Symbols::Changing, [&] {
      const int64_t error = addError(op.getMessage().str());
      code.when(state.isHealthy(), [&] {
        const Pointer values{code.address(addressOf(op.getValues())), code.getI64Type()};
        for (int64_t index = 0; index < op.getValues().getType().getNumElements(); ++index) {
          const Int value = code.integer(code.loadScalar(values + index));
          state.failIf(!inRange(value, tn::maxBoundValue + 1), error);
          state.setSymbol(static_cast<int64_t>(op.getFirst()) + index, value);
        }
      });
    });
  }

  /// False once the run has failed, when the bool's memory may not exist.
  Bool isHealthyAnd(Value flag) {
    const Values byte = code.branch(
        state.isHealthy(),
        [&] { return Values{Vec(code, code.load(addressOf(flag), {})).convert(code.getI64Type()).lane(0)}; },
        [&] { return Values{Int(0).emit(code)}; });
    return !equal(code.integer(byte[0]), 0);
  }

  /// Copies each source to its receiver, and sets the receivers' symbols, as if all at once.
  void pass(mlir::ValueRange sources, mlir::ValueRange receivers, bool mayOverlap = false) {
    llvm::SmallVector<std::pair<int64_t, Int>> symbols;
    llvm::SmallVector<std::tuple<Place, Place, Int>> copies;
    auto copy = [&](const Place &to, const Place &from, const Int &bytes) {
      state.reserve(to, bytes);
      state.copy(state.addressOf(to), state.addressOf(from), bytes);
    };
    for (auto [source, receiver] : llvm::zip(sources, receivers)) {
      for (const tn::PassedSymbol &passed : tn::passedSymbols(source, receiver))
        symbols.emplace_back(passed.symbol, code.dim(tn::shapeOf(source)[passed.sourceAxis]));
      const Int bytes = state.byteSizeOf(source);
      const auto aside = mayOverlap ? schedule.staging.find(receiver) : schedule.staging.end();
      if (aside != schedule.staging.end())
        copy(aside->second, placeOf(source), bytes);
      copies.emplace_back(placeOf(receiver),
                          aside != schedule.staging.end() ? aside->second : placeOf(source), bytes);
    }
    for (const auto &[to, from, bytes] : copies)
      if (to != from)
        copy(to, from, bytes);
    for (const auto &[symbol, value] : symbols)
      state.setSymbol(symbol, value);
  }

  std::string emitControl(tn::IfOp op) {
    const Functions ifTrue = emitBlock(op.getIfTrue().front());
    const Functions ifFalse = emitBlock(op.getIfFalse().front());
    return emitFunction(Code::Symbols::Changing, [&] {
      Bool condition = isHealthyAnd(op.getCondition());
      if (planted("branches-swapped", op))
        condition = !condition;
      auto take = [&](const Functions &functions, mlir::Region &region) {
        call(functions);
        pass(region.front().back().getOperands(), op.getResults());
      };
      code.when(condition, [&] { take(ifTrue, op.getIfTrue()); });
      code.when(!condition, [&] { take(ifFalse, op.getIfFalse()); });
    });
  }

  std::string emitControl(tn::LoopOp op) {
    const Functions body = emitBlock(*op.getBody());
    return emitFunction(Code::Symbols::Changing, [&] {
      const Int trips = code.dim(op.tripCount());
      pass(op.getInitial(), op.carried());
      for (auto [source, stack] : llvm::zip(op.stacked(), op.stacks())) {
        state.reserve(placeOf(stack), 0);
        for (const tn::PassedSymbol &passed : tn::passedSymbols(source, stack))
          state.setSymbol(passed.symbol, 0);
      }
      auto goesOn = [&](const Int &trip) {
        return less(trip, trips) &
               (op.getConditional() ? isHealthyAnd(op.carried().front()) : state.isHealthy());
      };
      const Int done = code.countWhile(goesOn, [&](const Int &trip) {
        code.storeScalar({code.address(addressOf(op.getBody()->getArgument(0))), code.getI64Type()},
                         trip.emit(code));
        call(body);
        for (auto [source, stack] : llvm::zip(op.stacked(), op.stacks()))
          append(op, source, stack, trip);
        pass(op.nextCarried(), op.carried(), /*mayOverlap=*/!planted("carried-values-clobbered", op));
      });
      for (Value stack : op.stacks())
        if (const std::optional<int64_t> count = tn::shapeOf(stack)[0].asSymbol();
            count && op.getConditional())
          state.setSymbol(*count, done);
    });
  }

  void append(tn::LoopOp op, Value source, Value stack, const Int &trip) {
    for (const tn::PassedSymbol &passed : tn::passedSymbols(source, stack)) {
      const Int extent = code.dim(tn::shapeOf(source)[passed.sourceAxis]);
      state.failIf(less(0, trip) & !equal(extent, code.dim(Dim::symbol(passed.symbol))),
                   addError(fmt::format("{}: a stacked value must keep its shape", tn::describeSource(op))));
      state.setSymbol(passed.symbol, extent);
    }
    const Int bytes = state.byteSizeOf(source);
    state.reserve(placeOf(stack), (trip + 1) * bytes, trip * bytes);
    state.copy(addressOf(stack) + trip * bytes, addressOf(source), bytes);
  }

  void deliverOutputs(llvm::MutableArrayRef<mlir::OpOperand> outputs) {
    for (mlir::OpOperand &output : outputs) {
      const Place destination{Place::Space::Output, output.getOperandNumber()};
      if (schedule.dependsOnData(output.get()))
        state.publish(destination.index, output.get());
      else if (placeOf(output.get()) != destination)
        state.copy(state.addressOf(destination), addressOf(output.get()), state.byteSizeOf(output.get()));
    }
  }

  Code &code;
  const Schedule &schedule;
  RunState state;
  int functionCount = 0;
  std::vector<std::string> messages;
};

} // namespace

std::vector<std::string> emitEntryPoints(Code &code, const Schedule &schedule) {
  int64_t scratchBytes = 0;
  for (const KernelInfo *kernel : schedule.kernels)
    scratchBytes = std::max(scratchBytes, kernel->scratchBytes);
  code.beginFunction(TENON_CPU_SCRATCH_SYMBOL, code.pointerType(), code.getI64Type(),
                     Code::Linkage::Exported);
  code.endFunction(Int(scratchBytes).emit(code));
  return HostCode(code, schedule).emit();
}

} // namespace tenon::cpu
