#include "verify/nvdla/PartitionChecks.h"

#include "driver/Compilation.h"
#include "driver/Offloading.h"
#include "reference/Interpreter.h"
#include "verify/Judge.h"
#include "verify/localise/Elements.h"
#include "verify/nvdla/LayerChecks.h"

#include <set>

namespace tenon::nvdla_check {
namespace {

using Json = nlohmann::ordered_json;
using Tensors = std::vector<Tensor>;
/// By their numbers in the partitioning.
using Passed = std::map<uint32_t, Tensor>;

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

std::vector<std::string> nodesOf(const Graph &graph) {
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> nodes;
  for (mlir::Operation &op : graph.function().front().without_terminator())
    if (!mlir::isa<tn::ConstantOp>(op))
      nodes.insert_range(tn::sourceNodes(op.getLoc()));
  return nodes.takeVector();
}

class Checker {
public:
  explicit Checker(const Subject &subject)
      : subject(subject), cut(subject.cut), metadata(Json::parse(subject.metadata, nullptr, false)) {}

  Expected<CheckedPartitions> check() && {
    TENON_CHECK(findPrograms());
    TENON_CHECK(watchRun());
    put(own, cut.inputs, subject.inputs);
    size_t program = 0;
    for (auto [number, partition] : llvm::enumerate(cut.partitions)) {
      TENON_CHECK(partition.onTarget ? checkOnTarget(partition, metadata["partitions"][number], program++)
                                     : checkOnCpu(partition));
      if (stopped)
        return std::move(result);
    }
    if (ownIsWhole)
      result.rounded = pick(own, cut.outputs);
    return std::move(result);
  }

private:
  Error findPrograms() {
    if (const SimulatedLoadable *loadable = subject.executable.loadable())
      programs = {loadable->program()};
    else
      programs = TENON_TRY(programsIn(*subject.executable.artefact()));
    if (!metadata.contains("partitions") || !metadata["partitions"].is_array() ||
        metadata["partitions"].size() != cut.partitions.size() ||
        std::ssize(programs) != cut.placement.partitionsOnTarget)
      return badInput("the compiled model has other partitions than this version of Tenon makes");
    return Error::success();
  }

  /// Keeps whatever goes into or out of a loadable, and the outputs.
  Error watchRun() {
    put(actual, cut.inputs, subject.inputs);
    LoadedArtefact *artefact = subject.executable.artefact();
    if (artefact)
      artefact->setObserver([&](int64_t /*step*/, void *const *buffers) {
        const Partition &partition = cut.partitions[artefact->observedPartition()];
        if (!partition.onTarget)
          return;
        for (const uint32_t number : llvm::concat<const uint32_t>(partition.inputs, partition.outputs)) {
          const ValueInfo &info = cut.values[number];
          actual.try_emplace(number, localise::copyOf(Tensor::borrow(info.type, *staticExtents(info.shape),
                                                                     *buffers++, nullptr)));
        }
      });
    Expected<Tensors> outputs = subject.executable.run(subject.rawInputs);
    if (artefact)
      artefact->setObserver({});
    result.run.outputs = TENON_TRY(std::move(outputs));
    // The runtime has its own way to hand over the parts of sequences and optionals.
    for (auto [number, output] : llvm::zip(cut.outputs, result.run.outputs))
      if (cut.values[number].part == Part::Whole)
        actual.try_emplace(number, output);
    return Error::success();
  }

  Error checkOnTarget(const Partition &partition, const Json &record, size_t program) {
    const Tensors inputs = pick(actual, partition.inputs);
    Tensors raw = inputs;
    for (auto [number, tensor] : llvm::zip(partition.inputs, raw))
      if (number < subject.rawInputs.size())
        tensor = subject.rawInputs[number];
    const bool isInt8 = subject.options.precision == "int8";
    const mlir::func::FuncOp function = partition.graph.function();
    const StoredRun stored =
        TENON_TRY(runAndCopy(programs[program], function, record, isInt8, raw, subject.threads));
    const SteppedPartition stepped{function, stored, isInt8, inputs, foldingOf(subject.options)};
    const size_t firstStep = result.run.steps.size();
    TENON_CHECK(checkLayers(stepped, result.run, result.notes));
    for (auto [number, again] : llvm::zip(partition.outputs, stored.outputs))
      if (!localise::areIdentical(actual.at(number), again))
        blamePassing(partition, number, again, "Two runs of the loadable on the same inputs differ.");
    checkResults(partition, stored);
    // Later partitions' inputs have strayed from those that calibration saw.
    if (isInt8 && subject.calibratedOnInputs && program == 0 && !result.run.fault)
      result.run.fault = TENON_TRY(checkScales(stepped));
    if (ownIsWhole)
      put(own, partition.outputs,
          TENON_TRY(runRounded(stepped, pick(own, partition.inputs), result.run, firstStep)));
    return Error::success();
  }

  /// Each output must be what its layer stored, or a copy of that at a scale of its own.
  void checkResults(const Partition &partition, const StoredRun &stored) {
    for (auto [number, value] :
         llvm::zip(partition.outputs, partition.graph.function().front().getTerminator()->getOperands()))
      if (const auto *found = stored.values.find(value); found != stored.values.end()) {
        const Stored &kept = found->second;
        compare::Tolerance limit = limitFor(kept.tensor.type(), {});
        limit.absolute += kept.isInt8 ? kept.step : 0;
        if (!compare::compare(viewOf(actual.at(number)), viewOf(kept.tensor), limit).passed)
          blamePassing(partition, number, kept.tensor, "The output is not what its layer stored.");
      }
  }

  void blamePassing(const Partition &partition, uint32_t number, const Tensor &wanted,
                    std::string explanation) {
    if (!result.run.fault)
      result.run.fault =
          Cause{Cause::Part::Planner,
                Cause::Kind::Fault,
                "partitions",
                nodesOf(partition.graph),
                std::nullopt,
                fmt::format("'{}', {}", cut.values[number].name, wanted.describe()),
                compare::compare(viewOf(actual.at(number)), viewOf(wanted), compare::Tolerance::exact()),
                std::move(explanation)};
  }

  Error checkOnCpu(const Partition &partition) {
    const Tensors inputs = pick(actual, partition.inputs);
    const std::optional<Tensors> wanted =
        llvm::expectedToOptional(reference::run(partition.graph.function(), inputs));
    // Rounding on the device can push an index out of range.
    stopped = !wanted;
    if (!wanted)
      return Error::success();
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
    if (firstWrong && !result.run.fault) {
      TENON_CHECK(examine(partition, inputs, partition.outputs[*firstWrong], (*wanted)[*firstWrong]));
      step.passed = !result.run.fault;
    }
    result.run.steps.push_back(std::move(step));
    put(actual, partition.outputs, *wanted);
    runOwn(partition, inputs, *wanted);
    return Error::success();
  }

  void runOwn(const Partition &partition, llvm::ArrayRef<Tensor> actualInputs, const Tensors &onActual) {
    if (!ownIsWhole)
      return;
    const Tensors inputs = pick(own, partition.inputs);
    const std::optional<Tensors> outputs =
        llvm::equal(inputs, actualInputs, localise::areIdentical)
            ? onActual
            : llvm::expectedToOptional(reference::run(partition.graph.function(), inputs));
    ownIsWhole = outputs.has_value();
    if (outputs)
      put(own, partition.outputs, *outputs);
  }

  /// Verifies the partition as a model of its own, which checks each of its passes and kernels.
  Error examine(const Partition &partition, llvm::ArrayRef<Tensor> inputs, uint32_t number,
                const Tensor &wanted) {
    const auto folder = TENON_TRY(TemporaryFolder::create());
    Verification alone{.source = folder->pathOf("partition.mlir"),
                       .options = fallbackOptions(subject.options),
                       .threads = subject.threads};
    TENON_CHECK(writeIr(partition.graph, alone.source));
    for (const Tensor &input : inputs)
      alone.inputs.push_back({.items = {input}});
    const Diagnosis diagnosis = TENON_TRY(verify(alone));
    if (!diagnosis.cause)
      blamePassing(partition, number, wanted,
                   "The CPU's partition is right alone, and wrong in the artefact.");
    else
      (diagnosis.cause->kind == Cause::Kind::Rounding ? result.run.drift : result.run.fault)
          .emplace(*diagnosis.cause)
          .step.reset();
    return Error::success();
  }

  const Subject &subject;
  const Partitioning &cut;
  const Json metadata;
  std::vector<nvdla::Program> programs;
  /// What the compiled model passed on, and what the rounded interpreter does.
  Passed actual, own;
  bool stopped = false, ownIsWhole = true;
  CheckedPartitions result;
};

} // namespace

Expected<CheckedPartitions> checkPartitions(const Subject &subject) { return Checker(subject).check(); }

} // namespace tenon::nvdla_check
