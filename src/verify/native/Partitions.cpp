#include "verify/native/Partitions.h"

#include "driver/Compilation.h"
#include "driver/Targets.h"
#include "reference/Interpreter.h"
#include "verify/Judge.h"
#include "verify/localise/Elements.h"
#include "verify/native/NativeVerification.h"

#include <set>

namespace tenon::localise {
namespace {

using Tensors = std::vector<Tensor>;

std::vector<std::string> nodesOf(const Graph &graph) {
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> nodes;
  for (mlir::Operation &op : graph.function().front().without_terminator())
    if (!mlir::isa<tn::ConstantOp>(op))
      nodes.insert_range(tn::sourceNodes(op.getLoc()));
  return nodes.takeVector();
}

} // namespace

Tensors pick(const Passed &values, llvm::ArrayRef<uint32_t> numbers) {
  Tensors tensors;
  for (const uint32_t number : numbers)
    tensors.push_back(values.at(number));
  return tensors;
}

void put(Passed &values, llvm::ArrayRef<uint32_t> numbers, llvm::ArrayRef<Tensor> tensors) {
  for (auto [number, tensor] : llvm::zip(numbers, tensors))
    values.try_emplace(number, tensor);
}

Expected<Tensors> runAndWatch(Executable &executable, const Partitioning &cut, llvm::ArrayRef<Tensor> inputs,
                              Passed &actual) {
  LoadedArtefact *artefact = executable.artefact();
  if (!artefact)
    return executable.run(inputs);
  artefact->setObserver([&](int64_t /*step*/, void *const *buffers) {
    const Partition &partition = cut.partitions[artefact->observedPartition()];
    if (!partition.onTarget)
      return;
    for (const uint32_t number : llvm::concat<const uint32_t>(partition.inputs, partition.outputs)) {
      const ValueInfo &info = cut.values[number];
      actual.try_emplace(number,
                         copyOf(Tensor::borrow(info.type, *staticExtents(info.shape), *buffers++, nullptr)));
    }
  });
  Expected<Tensors> outputs = executable.run(inputs);
  artefact->setObserver({});
  return outputs;
}

void PartitionedRun::takeOutputs() {
  // The runtime has its own way to hand over the parts of sequences and optionals.
  for (auto [number, output] : llvm::zip(cut.outputs, run.outputs))
    if (cut.values[number].part == Part::Whole)
      actual.try_emplace(number, output);
}

Expected<std::optional<Tensors>> PartitionedRun::checkOnCpu(const Partition &partition) {
  std::optional<Tensors> wanted =
      llvm::expectedToOptional(reference::run(partition.graph.function(), pick(actual, partition.inputs)));
  if (!wanted)
    return std::nullopt;
  StepCheck step{.nodes = nodesOf(partition.graph), .generator = "cpu", .runs = 1};
  const std::vector<InnerRounding> roundings = innerRoundings(partition.graph, "fp32");
  std::optional<size_t> firstWrong;
  for (auto [index, number, tensor] : llvm::enumerate(partition.outputs, *wanted))
    if (const auto seen = actual.find(number); seen != actual.end()) {
      const compare::Comparison verdict = compare::compare(viewOf(seen->second), viewOf(tensor),
                                                           limitFor(tensor.type(), {}, roundings[index]));
      step.maxAbsoluteError = std::max(step.maxAbsoluteError, verdict.maxAbsoluteError);
      if (!verdict.passed && !firstWrong)
        firstWrong = index;
    }
  if (firstWrong && !run.fault) {
    TENON_CHECK(examine(partition, partition.outputs[*firstWrong], (*wanted)[*firstWrong]));
    step.passed = !run.fault;
  }
  run.steps.push_back(std::move(step));
  put(actual, partition.outputs, *wanted);
  return wanted;
}

void PartitionedRun::blamePassing(const Partition &partition, uint32_t number, const Tensor &wanted,
                                  std::string explanation) {
  if (!run.fault)
    run.fault =
        Cause{Cause::Part::Planner,
              Cause::Kind::Fault,
              "partitions",
              nodesOf(partition.graph),
              std::nullopt,
              fmt::format("'{}', {}", cut.values[number].name, wanted.describe()),
              compare::compare(viewOf(actual.at(number)), viewOf(wanted), compare::Tolerance::exact()),
              std::move(explanation)};
}

/// Verifies the partition as a model of its own, which checks each of its passes and kernels.
Error PartitionedRun::examine(const Partition &partition, uint32_t number, const Tensor &wanted) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  Verification alone{
      .source = folder->pathOf("partition.mlir"), .options = fallbackOptions(options), .threads = threads};
  TENON_CHECK(writeIr(partition.graph, alone.source));
  for (const Tensor &input : pick(actual, partition.inputs))
    alone.inputs.push_back({.items = {input}});
  const Diagnosis diagnosis = TENON_TRY(verifyNatively(alone));
  if (!diagnosis.cause)
    blamePassing(partition, number, wanted, "The CPU's partition is right alone, and wrong in the artefact.");
  else
    (diagnosis.cause->kind == Cause::Kind::Rounding ? run.drift : run.fault)
        .emplace(*diagnosis.cause)
        .step.reset();
  return Error::success();
}

} // namespace tenon::localise
