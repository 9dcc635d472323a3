#include "verify/nvdla/PartitionChecks.h"

#include "driver/Compilation.h"
#include "driver/Offloading.h"
#include "reference/Interpreter.h"
#include "verify/Judge.h"
#include "verify/localise/Elements.h"
#include "verify/native/Partitions.h"
#include "verify/nvdla/LayerChecks.h"

namespace tenon::nvdla_check {
namespace {

using Json = nlohmann::ordered_json;
using Tensors = std::vector<Tensor>;
using localise::pick;
using localise::put;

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

  Error watchRun() {
    put(actual, cut.inputs, subject.inputs);
    result.run.outputs = TENON_TRY(localise::runAndWatch(subject.executable, cut, subject.rawInputs, actual));
    followed.takeOutputs();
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
        followed.blamePassing(partition, number, again,
                              "Two runs of the loadable on the same inputs differ.");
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
          followed.blamePassing(partition, number, kept.tensor, "The output is not what its layer stored.");
      }
  }

  Error checkOnCpu(const Partition &partition) {
    const std::optional<Tensors> wanted = TENON_TRY(followed.checkOnCpu(partition));
    stopped = !wanted;
    if (wanted)
      runOwn(partition, pick(actual, partition.inputs), *wanted);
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

  const Subject &subject;
  const Partitioning &cut;
  const Json metadata;
  std::vector<nvdla::Program> programs;
  CheckedPartitions result;
  localise::PartitionedRun followed{cut, subject.options, subject.threads, result.run};
  /// What the compiled model passed on, and what the rounded interpreter does.
  localise::Passed &actual = followed.actual;
  localise::Passed own;
  bool stopped = false, ownIsWhole = true;
};

} // namespace

Expected<CheckedPartitions> checkPartitions(const Subject &subject) { return Checker(subject).check(); }

} // namespace tenon::nvdla_check
