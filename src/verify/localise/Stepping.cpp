#include "verify/localise/Stepping.h"

#include "driver/Graph.h"
#include "driver/Replay.h"
#include "ir/Dataflow.h"
#include "ir/Types.h"
#include "reference/Interpreter.h"
#include "verify/Judge.h"
#include "verify/localise/Bounds.h"
#include "verify/localise/ChangedBuffer.h"
#include "verify/localise/Elements.h"
#include "verify/localise/Lockstep.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Support/xxhash.h>

namespace tenon::localise {
namespace {

using Tensors = std::vector<Tensor>;

/// Stands for an error where none is allowed, which JSON could not hold as an infinity.
constexpr double largestShare = 1e9;

/// A step's result, for as long as the interpreter needs it.
struct Written {
  Tensor actual;
  /// What the interpreter gives on its own results.
  Tensor own;
  size_t event;
};

double shareOfBound(const compare::Comparison &result) {
  if (!result.worst || (result.passed && result.maxAbsoluteError == 0))
    return 0;
  const double share = std::abs(result.worst->actual - result.worst->expected) / result.worst->allowed;
  if (std::isnan(share) || (!result.passed && share <= 1))
    return result.passed ? 0 : largestShare;
  return std::min(share, largestShare);
}

/// The loop or branch that has a part in what `op` does: the one that holds it, or else the last before it.
mlir::Operation *nearestControl(mlir::Operation *op) {
  if (mlir::isa<tn::IfOp, tn::LoopOp>(op->getParentOp()))
    return op->getParentOp();
  while (op && !mlir::isa<tn::IfOp, tn::LoopOp>(op))
    op = op->getPrevNode();
  return op;
}

class Stepper : public reference::Evaluator {
public:
  Stepper(LoadedArtefact &artefact, std::vector<RecordedStep> recorded, const GivenLimits &limits,
          const Deviation *deviation)
      : artefact(artefact), recorded(std::move(recorded)), limits(limits), deviation(deviation),
        lockstep(artefact) {
    if (const std::optional<Replay> replay = recordedReplay(artefact.description().metadata))
      onTarget = arithmeticOf(replay->options);
  }

  Expected<SteppedRun> run(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs) {
    function.walk([&](tn::FusedOp op) { numbers.try_emplace(op, numbers.size()); });
    if (numbers.size() != recorded.size())
      return badInput("the artefact records {} steps, but its graph has {}", recorded.size(), numbers.size());
    if (!recorded.empty() && recorded.back().partition >= artefact.description().partitions.size())
      return badInput("the artefact records more partitions than it has");
    for (auto [op, step] : llvm::zip(numbers, recorded))
      result.steps.push_back({step.nodes, step.operations, step.generator,
                              tn::describe(op.first->getResult(0)), stepsFeeding(op.first)});
    Expected<Tensors> outputs = reference::run(function, inputs, *this);
    if (!outputs) {
      Error error = outputs.takeError();
      if (!result.fault)
        return std::move(error);
      llvm::consumeError(std::move(error));
    } else {
      checkEnd(function.front().getTerminator(), *outputs);
    }
    return std::move(result);
  }

  Expected<Tensors> evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                             llvm::ArrayRef<int64_t> symbols) override {
    if (!mlir::isa<tn::FusedOp>(op))
      return reference::evaluate(op, operands, symbols);
    const int64_t number = numbers.lookup(op);
    const std::optional<Lockstep::Stop> stop = lockstep.next();
    if (!stop || stop->step != number) {
      blameOrder(op, stop);
      return stopped();
    }
    std::vector<Bounded> exact;
    for (const Tensor &operand : operands)
      exact.push_back({operand});
    const Bounded right = TENON_TRY(bound(op, exact, symbols, arithmeticOfStep(number)));
    const Tensor actual = takeResult(*stop, stop->buffers[operands.size()], right.value);
    const Allowance allowance = allowanceFor(actual, right);
    const auto verdict = compare::compare(viewOf(actual), viewOf(allowance.expected), allowance.tolerance);
    note(*stop, verdict);
    if (blameChangedOperand(op, operands, *stop, verdict.passed))
      return stopped();
    if (!verdict.passed && !result.fault)
      blameKernel(number, verdict, locateWrongElements(actual, allowance.expected, allowance.tolerance),
                  right);
    return Tensors{keep(actual, ownResult(op, operands, symbols, right.value))};
  }

private:
  Arithmetic arithmeticOfStep(int64_t number) const {
    const std::vector<PartitionCode> &partitions = artefact.description().partitions;
    const size_t partition = recorded[number].partition;
    return partition < partitions.size() && partitions[partition].executor != "cpu" ? onTarget : Arithmetic();
  }

  std::vector<int64_t> stepsFeeding(mlir::Operation *kernel) const {
    std::vector<int64_t> steps;
    for (mlir::Operation *producer : tn::kernelsFeeding(mlir::cast<tn::FusedOp>(kernel)))
      steps.push_back(numbers.lookup(producer));
    llvm::sort(steps);
    return steps;
  }

  /// After such a fault the interpreter no longer knows the sizes of the artefact's buffers.
  static Error stopped() { return internalFault("stepping has stopped"); }

  Tensor takeResult(const Lockstep::Stop &stop, const void *memory, const Tensor &like) {
    const auto address = reinterpret_cast<uintptr_t>(memory);
    if (deviation && deviation->event == result.events.size() && deviation->result.size() == like.byteSize())
      memory = deviation->result.data();
    result.events.push_back({stop.step, address, like.byteSize(), hashOf(memory, like.byteSize())});
    return copyOf(Tensor::borrow(like.type(), like.shape(), memory, nullptr));
  }

  std::shared_ptr<Written> writerOf(const Tensor &tensor) const {
    return tensor.size() == 0 ? nullptr : written.lookup(tensor.bytes()).lock();
  }

  void note(const Lockstep::Stop &stop, const compare::Comparison &verdict) {
    StepCheck &check = result.steps[stop.step];
    ++check.runs;
    check.seconds += stop.seconds;
    check.passed &= verdict.passed;
    check.shareOfBound = std::max(check.shareOfBound, shareOfBound(verdict));
    check.maxAbsoluteError = std::max(check.maxAbsoluteError, verdict.maxAbsoluteError);
  }

  Tensor ownResult(mlir::Operation *op, llvm::ArrayRef<Tensor> operands, llvm::ArrayRef<int64_t> symbols,
                   const Tensor &onActual) const {
    Tensors own = operands.vec();
    for (Tensor &operand : own)
      if (const auto writer = writerOf(operand); writer && writer->own.size() == operand.size())
        operand = writer->own.reshaped(operand.shape());
    if (llvm::equal(own, operands, areIdentical))
      return onActual;
    const std::optional<Tensors> results = llvm::expectedToOptional(reference::evaluate(op, own, symbols));
    return results ? results->front() : onActual;
  }

  /// The tensor that the interpreter goes on with. Its memory leads back to the step.
  Tensor keep(const Tensor &actual, const Tensor &own) {
    noteDrift(actual, own);
    const auto entry = std::make_shared<Written>(Written{actual, own, result.events.size() - 1});
    written[actual.bytes()] = entry;
    return Tensor::borrow(actual.type(), actual.shape(), actual.bytes(), entry);
  }

  void noteDrift(const Tensor &actual, const Tensor &own) {
    const int64_t number = result.events.back().step;
    const compare::Tolerance limit = limitFor(own.type(), limits);
    const compare::Comparison drift = compare::compare(viewOf(actual), viewOf(own), limit);
    StepCheck &check = result.steps[number];
    check.accumulatedError = std::max(check.accumulatedError, std::min(drift.rmsRelativeError, largestShare));
    if (result.drift &&
        (!result.drift->comparison.passed ||
         (drift.passed && drift.rmsRelativeError <= result.drift->comparison.rmsRelativeError)))
      return;
    result.drift = Cause{Cause::Part::Kernel,
                         Cause::Kind::Rounding,
                         check.generator,
                         check.nodes,
                         number,
                         resultOf(number, actual),
                         drift,
                         drift.passed ? "" : locateWrongElements(actual, own, limit)};
  }

  static std::string resultOf(int64_t step, const Tensor &tensor) {
    return fmt::format("the result of step {}, {}", step, tensor.describe());
  }

  void blameKernel(int64_t number, const compare::Comparison &verdict, const std::string &where,
                   const Bounded &right) {
    const RecordedStep &step = recorded[number];
    result.faultyEvent = result.events.size() - 1;
    result.rightResult = right;
    result.fault = Cause{
        Cause::Part::Kernel,
        Cause::Kind::Fault,
        step.generator,
        step.nodes,
        number,
        resultOf(number, right.value),
        verdict,
        fmt::format("The kernel ({}; {}) is further from the right result for its own operands than rounding "
                    "allows{}. {}",
                    step.kernel, fmt::join(step.operations, ", "),
                    llvm::is_contained(step.packed, true) ? ", through its code or its packed weights" : "",
                    where)};
  }

  void blamePlanner(Cause cause) {
    if (cause.step)
      result.steps[*cause.step].passed = false;
    if (!result.fault)
      result.fault = std::move(cause);
  }

  bool isOnGpu(int64_t step) const {
    return artefact.description().partitions[recorded[step].partition].executor == "cuda";
  }

  void blameOrder(mlir::Operation *op, const std::optional<Lockstep::Stop> &stop) {
    Cause cause{Cause::Part::Planner, Cause::Kind::Fault, "control flow"};
    if (numbers.contains(op))
      cause.step = numbers.lookup(op);
    const std::string due = cause.step ? fmt::format("takes step {}", *cause.step) : "ends";
    if (const std::optional<Failure> failure = stop ? std::nullopt : lockstep.finish()) {
      // The CPU shows a step that has failed, and a GPU does not.
      const int64_t shown = result.events.empty() ? 0 : result.events.back().step;
      const int64_t last = cause.step && isOnGpu(*cause.step) ? *cause.step : shown;
      if (!result.steps.empty())
        cause = {Cause::Part::Kernel, Cause::Kind::Fault, recorded[last].generator, recorded[last].nodes,
                 last};
      cause.explanation = fmt::format("The run fails where the graph goes on: {}", failure->message);
      return blamePlanner(cause);
    }
    if (mlir::Operation *control = nearestControl(op))
      cause.nodes = tn::sourceNodes(control->getLoc());
    cause.explanation = fmt::format("The graph {} here, but the artefact {}.", due,
                                    stop ? fmt::format("takes step {}", stop->step) : "ends");
    blamePlanner(cause);
  }

  Cause changedBuffer(mlir::Value value, const Tensor &right, const void *memory,
                      const std::string &role) const {
    const auto writer = writerOf(right);
    return explainChange(
        {value, right, memory, role, writer ? std::optional(writer->event) : std::nullopt},
        {recorded, result.events, result.events.empty() || !isOnGpu(result.events.back().step)});
  }

  bool blameChangedOperand(mlir::Operation *op, llvm::ArrayRef<Tensor> operands, const Lockstep::Stop &stop,
                           bool resultIsRight) {
    const RecordedStep &step = recorded[stop.step];
    for (auto [index, operand] : llvm::enumerate(operands)) {
      const void *memory = stop.buffers[index];
      if ((index < step.packed.size() && step.packed[index]) || holds(memory, operand))
        continue;
      // A kernel may work in place.
      if (resultIsRight && overlaps(result.events.back(), memory, operand.byteSize()))
        continue;
      Cause cause = changedBuffer(op->getOperand(index), operand, memory,
                                  fmt::format("operand {} of step {}", index, stop.step));
      cause.step = stop.step;
      addNodes(cause.nodes, step.nodes);
      blamePlanner(std::move(cause));
      return true;
    }
    return false;
  }

  void checkEnd(mlir::Operation *terminator, llvm::ArrayRef<Tensor> outputs) {
    const std::optional<Lockstep::Stop> stop = lockstep.next();
    if (stop || lockstep.finish())
      return blameOrder(terminator, stop);
    for (const Tensor &output : artefact.boundOutputs())
      result.outputs.push_back(copyOf(output));
    const std::vector<ValueInfo> &parts = artefact.description().outputs;
    for (auto [part, value, right, given, kept] :
         llvm::zip(parts, terminator->getOperands(), outputs, artefact.boundOutputs(), result.outputs)) {
      // The runtime has its own way to hand over the parts of what is absent.
      if (part.part != Part::Whole && given.shape() != right.shape())
        continue;
      if (given.shape() != right.shape())
        blamePlanner({Cause::Part::Planner,
                      Cause::Kind::Fault,
                      "control flow",
                      tn::sourceNodes(value.getLoc()),
                      std::nullopt,
                      "",
                      {},
                      fmt::format("Output '{}' is {}, but the steps made it {}.", part.name, given.describe(),
                                  right.describe())});
      else if (!holds(kept.bytes(), right))
        blamePlanner(changedBuffer(value, right, given.bytes(), fmt::format("output '{}'", part.name)));
    }
  }

  LoadedArtefact &artefact;
  std::vector<RecordedStep> recorded;
  const GivenLimits &limits;
  const Deviation *deviation;
  llvm::MapVector<mlir::Operation *, int64_t> numbers;
  llvm::DenseMap<const std::byte *, std::weak_ptr<Written>> written;
  Arithmetic onTarget;
  SteppedRun result;
  Lockstep lockstep;
};

} // namespace

uint64_t hashOf(const void *memory, size_t bytes) {
  return llvm::xxh3_64bits(llvm::ArrayRef(static_cast<const uint8_t *>(memory), bytes));
}

Expected<SteppedRun> stepThrough(LoadedArtefact &artefact, const Graph &compiled,
                                 llvm::ArrayRef<Tensor> inputs, const GivenLimits &limits,
                                 const Deviation *deviation) {
  Tensors copies;
  for (const Tensor &input : inputs)
    copies.push_back(copyOf(input));
  TENON_CHECK(artefact.bind(copies));
  // An element that no kernel writes must not be right by luck.
  for (Tensor output : artefact.boundOutputs())
    std::fill_n(output.mutableBytes(), output.byteSize(), std::byte{0xff});
  SteppedRun run =
      TENON_TRY(Stepper(artefact, recordedSteps(artefact.description().metadata), limits, deviation)
                    .run(compiled.function(), inputs));
  for (auto [part, given, kept] : llvm::zip(artefact.description().inputs, inputs, copies))
    if (!run.fault && !areIdentical(given, kept))
      run.fault = Cause{Cause::Part::Planner,
                        Cause::Kind::Fault,
                        "arena",
                        {},
                        std::nullopt,
                        fmt::format("input '{}', {}", part.name, given.describe()),
                        compare::compare(viewOf(kept), viewOf(given), compare::Tolerance::exact()),
                        "The run wrote to the caller's input."};
  return run;
}

} // namespace tenon::localise
