#include "verify/nvdla/LayerChecks.h"

#include "ir/Constants.h"
#include "ir/Model.h"
#include "ir/Types.h"
#include "reference/Numbers.h"
#include "verify/Judge.h"
#include "verify/localise/Elements.h"
#include "verify/nvdla/Noise.h"

namespace tenon::nvdla_check {
namespace {

/// For storing a result: int8 may round twice, and fp16's tables interpolate.
constexpr double int8Floor = 1.5, fp16Floor = 0x1p-9, fp16Smallest = 0x1p-23;
constexpr double largestShare = 1e9;
/// A range that leaves out a few outliers is a good one.
constexpr double clippingWorthANote = 0.01, fewSteps = 8;

/// The operations behind a stored value, back to the stored values that they read.
struct Layer {
  llvm::SetVector<mlir::Operation *> operations;
  llvm::SetVector<mlir::Value> inputs;

  std::vector<std::string> nodes() const {
    std::vector<std::string> names;
    for (mlir::Operation *op : operations)
      for (const std::string &name : tn::sourceNodes(op->getLoc()))
        if (!llvm::is_contained(names, name))
          names.push_back(name);
    return names;
  }
};

void gather(mlir::Operation *op, const StoredRun &stored, Layer &layer) {
  if (!op || mlir::isa<tn::ConstantOp>(op) || layer.operations.contains(op))
    return;
  for (const mlir::Value operand : op->getOperands())
    if (stored.values.contains(operand) || !operand.getDefiningOp())
      layer.inputs.insert(operand);
    else
      gather(operand.getDefiningOp(), stored, layer);
  layer.operations.insert(op);
}

Layer layerBehind(mlir::Value value, const StoredRun &stored) {
  Layer layer;
  gather(value.getDefiningOp(), stored, layer);
  return layer;
}

Values argumentsOf(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs) {
  Values values;
  for (auto [argument, input] : llvm::zip(function.getArguments(), inputs))
    values[argument] = input;
  return values;
}

double floorOf(const Stored &stored, const Tensor &exact) {
  const double largest = largestMagnitude(exact);
  // A tensor of 16-bit floats cannot hold a multiple of the step exactly.
  const double ofType = byteSizeOf(exact.type()) == 2 ? 0x1p-10 * largest : 0;
  return ofType + (stored.isInt8 ? int8Floor * stored.step : fp16Floor * largest + fp16Smallest);
}

/// How far rounding a raw input, whose range also spans the mean, can move it once it is normalised.
double rawRoundingOf(const Folding &folding, const Stored &stored, const Tensor &exact) {
  double mean = 0, widest = folding.deviation.empty() ? 1 : 0,
         narrowest = folding.deviation.empty() ? 1 : HUGE_VAL;
  for (const double each : folding.mean)
    mean = std::max(mean, std::abs(each));
  for (const double each : folding.deviation) {
    widest = std::max(widest, std::abs(each));
    narrowest = std::min(narrowest, std::abs(each));
  }
  const double reach = mean + widest * (stored.isInt8 ? INT8_MAX * stored.step : largestMagnitude(exact));
  return reach * (stored.isInt8 ? 0.5 / INT8_MAX : 0x1p-11) / narrowest;
}

/// The device has no infinity in most engines, and int8 no NaN, so those are left to the outputs' check.
Tensor withoutSpecials(const Tensor &wanted, const Tensor &actual) {
  std::vector<double> values = reference::loadAll<double>(wanted);
  for (auto [index, x] : llvm::enumerate(values))
    if (!std::isfinite(x))
      x = actual.getDouble(static_cast<int64_t>(index));
  return Tensor::fromDoubles(wanted.type(), wanted.shape(), values);
}

class LayerJudge {
public:
  LayerJudge(const SteppedPartition &partition, localise::SteppedRun &run)
      : partition(partition), run(run), given(argumentsOf(partition.function, partition.inputs)),
        noise(partition.isInt8) {}

  Error check(mlir::Value value, const Stored &stored) {
    const Layer layer = layerBehind(value, partition.stored);
    Values leaves = value.getDefiningOp() ? Values() : given;
    double inputStep = 0;
    StepCheck step{layer.nodes(), {}, stored.engines.empty() ? "input" : stored.engines, tn::describe(value)};
    for (const mlir::Value input : layer.inputs) {
      const auto *found = partition.stored.values.find(input);
      const bool isStored = found != partition.stored.values.end();
      leaves[input] = isStored ? found->second.tensor : given.lookup(input);
      inputStep =
          std::max(inputStep, isStored ? found->second.step : largestMagnitude(leaves[input]) / INT8_MAX);
      if (stepOf.contains(input))
        step.after.push_back(stepOf[input]);
    }
    Values known = leaves;
    const Tensor exact = TENON_TRY(compute(value, known)), clipped = stored.clipped(exact);
    const bool isNormalised = !value.getDefiningOp() && !stored.engines.empty() && !partition.folding.empty();
    const double floor =
        floorOf(stored, clipped) + (isNormalised ? rawRoundingOf(partition.folding, stored, clipped) : 0);
    const compare::Tolerance tolerance = TENON_TRY(toleranceFor(exact, floor, [&]() -> Expected<Tensor> {
      known = leaves;
      // Steps that cannot be fused pass through memory, at about their input's scale.
      if (partition.isInt8 && llvm::none_of(layer.operations, llvm::IsaPred<tn::ConvOp, tn::MatMulOp>))
        for (const mlir::Value input : layer.inputs)
          known[input] = noise.shifted(known[input], inputStep);
      return compute(value, known, [&](mlir::Value inner, const Tensor &tensor) {
        return noise.insideLayer(inner, tensor, inputStep);
      });
    }));
    for (mlir::Operation *op : layer.operations)
      step.operations.push_back(tn::displayName(op));
    noteClipping(value, step, exact, clipped, stored);
    stepOf[value] = std::ssize(run.steps);
    judge(std::move(step), stored.tensor, withoutSpecials(clipped, stored.tensor), tolerance);
    return Error::success();
  }

  std::string clipping;

private:
  void judge(StepCheck step, const Tensor &actual, const Tensor &wanted,
             const compare::Tolerance &tolerance) {
    const compare::Comparison verdict = compare::compare(viewOf(actual), viewOf(wanted), tolerance);
    step.runs = 1;
    step.passed = verdict.passed;
    step.maxAbsoluteError = verdict.maxAbsoluteError;
    step.shareOfBound =
        std::clamp(verdict.maxAbsoluteError / tolerance.absolute, verdict.passed ? 0 : 1.001, largestShare);
    if (!verdict.passed && !run.fault)
      run.fault = Cause{Cause::Part::Kernel,
                        Cause::Kind::Fault,
                        step.generator,
                        step.nodes,
                        std::ssize(run.steps),
                        fmt::format("the result of step {}, {}", run.steps.size(), actual.describe()),
                        verdict,
                        fmt::format("The layer ({}) is further from the right result for its own inputs than "
                                    "{} allows. {}",
                                    fmt::join(step.operations, ", "), partition.isInt8 ? "int8" : "fp16",
                                    localise::locateWrongElements(actual, wanted, tolerance))};
    run.steps.push_back(std::move(step));
  }

  void noteClipping(mlir::Value value, const StepCheck &step, const Tensor &exact, const Tensor &clipped,
                    const Stored &stored) {
    const compare::Comparison cut =
        compare::compare(viewOf(clipped), viewOf(exact), {.absolute = stored.isInt8 ? 4 * stored.step : 0});
    const double share = static_cast<double>(cut.mismatches) / static_cast<double>(exact.size());
    if (share <= mostClipped)
      return;
    mostClipped = share;
    auto input = mlir::dyn_cast<mlir::BlockArgument>(value);
    clipping = fmt::format("{:.0f}% of '{}' lies outside {}", 100 * share,
                           input                ? tn::inputName(partition.function, input.getArgNumber())
                           : step.nodes.empty() ? step.resultType
                                                : step.nodes.back(),
                           stored.isInt8 ? "its calibrated range" : "the range of fp16");
  }

  const SteppedPartition &partition;
  localise::SteppedRun &run;
  Values given;
  Noise noise;
  llvm::DenseMap<mlir::Value, int64_t> stepOf;
  double mostClipped = clippingWorthANote;
};

/// A few trials with noise can miss a jump or a pole, which the device's rounding may then hit.
bool isSmooth(mlir::Operation *op) {
  using enum tn::BinaryKind;
  using tn::UnaryKind;
  if (auto binary = mlir::dyn_cast<tn::BinaryOp>(op))
    return llvm::is_contained({Add, Sub, Mul, Max, Min}, binary.getKind()) ||
           (binary.getKind() == Div && tn::isConstant(binary.getRhs()));
  if (auto unary = mlir::dyn_cast<tn::UnaryOp>(op))
    return llvm::is_contained({UnaryKind::Abs, UnaryKind::Neg, UnaryKind::Tanh, UnaryKind::Sigmoid},
                              unary.getKind());
  return op->hasTrait<tn::Movement>() ||
         mlir::isa<tn::ConvOp, tn::MatMulOp, tn::PoolOp, tn::ReduceOp, tn::SoftmaxOp, tn::BatchNormOp>(op);
}

/// The largest range that a good scale for `value` could have: its own, or that of a value from which the
/// hardware hands the scale on.
double reachOf(mlir::Value value, const Values &exact, llvm::DenseMap<mlir::Value, double> &reaches) {
  if (const auto found = reaches.find(value); found != reaches.end())
    return found->second;
  double reach = largestMagnitude(exact.lookup(value));
  if (mlir::Operation *op = value.getDefiningOp(); op && !mlir::isa<tn::ConvOp, tn::MatMulOp>(op))
    for (const mlir::Value operand : op->getOperands())
      if (!tn::isConstant(operand))
        reach = std::max(reach, reachOf(operand, exact, reaches));
  // The parts of a concatenation are written with its scale.
  for (mlir::Operation *user : value.getUsers())
    if (mlir::isa<tn::ConcatOp, tn::PadOp>(user) && exact.contains(user->getResult(0)))
      reach = std::max(reach, largestMagnitude(exact.lookup(user->getResult(0))));
  return reaches[value] = reach;
}

} // namespace

Error checkLayers(const SteppedPartition &partition, localise::SteppedRun &run,
                  std::vector<std::string> &notes) {
  LayerJudge judge(partition, run);
  for (const auto &[value, stored] : partition.stored.values)
    TENON_CHECK(judge.check(value, stored));
  if (!judge.clipping.empty())
    notes.push_back("on these inputs, " + judge.clipping);
  mlir::func::FuncOp function = partition.function;
  for (auto [argument, input] : llvm::zip(function.getArguments(), partition.inputs))
    if (const auto *found = partition.stored.values.find(argument);
        partition.isInt8 && found != partition.stored.values.end())
      if (const double steps = largestMagnitude(input) / found->second.step; steps > 0 && steps < fewSteps)
        notes.push_back(
            fmt::format("on these inputs, '{}' spans only {:.1f} of its 127 steps, so the check shows "
                        "little; give --input data like that of the calibration",
                        tn::inputName(function, argument.getArgNumber()), steps));
  return Error::success();
}

Expected<std::vector<Tensor>> runRounded(const SteppedPartition &partition, llvm::ArrayRef<Tensor> inputs,
                                         localise::SteppedRun &run, size_t firstStep) {
  const auto &stored = partition.stored.values;
  const auto round = [&](mlir::Value value, const Tensor &tensor) {
    const auto *found = stored.find(value);
    return found == stored.end() ? tensor : found->second.rounded(tensor);
  };
  Values known = argumentsOf(partition.function, inputs);
  for (auto &[argument, tensor] : known)
    tensor = round(argument, tensor);
  const compare::Tolerance limit = limitFor(
      ElementType::Float32, {}, partition.isInt8 ? InnerRounding::Requantised : InnerRounding::Float16);
  int64_t number = static_cast<int64_t>(firstStep);
  for (const auto &[value, actual] : stored) {
    const Tensor own = TENON_TRY(compute(value, known, round));
    const compare::Comparison drift = compare::compare(viewOf(actual.tensor), viewOf(own), limit);
    StepCheck &step = run.steps[number];
    step.accumulatedError = std::min(drift.rmsRelativeError, largestShare);
    if (!run.drift || (run.drift->comparison.passed &&
                       (!drift.passed || drift.rmsRelativeError > run.drift->comparison.rmsRelativeError)))
      run.drift = Cause{Cause::Part::Kernel,
                        Cause::Kind::Rounding,
                        step.generator,
                        step.nodes,
                        number,
                        fmt::format("the result of step {}, {}", number, own.describe()),
                        drift};
    ++number;
  }
  std::vector<Tensor> outputs;
  mlir::func::FuncOp function = partition.function;
  for (const mlir::Value result : function.front().getTerminator()->getOperands())
    outputs.push_back(TENON_TRY(compute(result, known, round)));
  return outputs;
}

Expected<std::optional<Cause>> checkScales(const SteppedPartition &partition) {
  const auto &stored = partition.stored.values;
  const Values given = argumentsOf(partition.function, partition.inputs);
  Values exact = given;
  for (const mlir::Value value : llvm::make_first_range(stored)) {
    const std::vector<double> elements = reference::loadAll<double>(TENON_TRY(compute(value, exact)));
    if (!llvm::all_of(elements, [](double x) { return std::isfinite(x); }))
      return std::nullopt;
  }
  llvm::DenseMap<mlir::Value, double> reaches;
  const auto bestStep = [&](mlir::Value value) { return reachOf(value, exact, reaches) / INT8_MAX; };
  Noise noise(true);
  const auto disturb = [&](mlir::Value value, const Tensor &tensor) {
    const Tensor inside = value.getDefiningOp() ? noise.insideLayer(value, tensor, bestStep(value)) : tensor;
    return stored.contains(value) ? noise.shifted(inside, 2 * bestStep(value)) : inside;
  };
  std::vector<Values> trials;
  for (const auto &[value, actual] : stored) {
    // Any other may rightly clip what its readers discard.
    if (llvm::none_of(value.getUsers(), llvm::IsaPred<mlir::func::ReturnOp>) ||
        !llvm::all_of(layerBehind(value, StoredRun()).operations, isSmooth))
      continue;
    size_t used = 0;
    const compare::Tolerance tolerance =
        TENON_TRY(toleranceFor(exact[value], 2 * int8Floor * bestStep(value), [&] {
          if (used == trials.size())
            for (auto &[argument, tensor] : trials.emplace_back(given))
              tensor = stored.contains(argument) ? disturb(argument, tensor) : tensor;
          return compute(value, trials[used++], disturb);
        }));
    const compare::Comparison verdict =
        compare::compare(viewOf(actual.tensor), viewOf(exact[value]), tolerance);
    if (!verdict.passed)
      return Cause{
          Cause::Part::Kernel,
          Cause::Kind::Fault,
          "scales",
          tn::sourceNodes(value.getLoc()),
          std::nullopt,
          tn::describe(value),
          verdict,
          fmt::format("Each layer is right for its scales, but this value or one before it has a wrong "
                      "one. It is stored in steps of {:.4g}, and reaches {:.4g}.",
                      actual.step, largestMagnitude(exact[value]))};
  }
  return std::nullopt;
}

} // namespace tenon::nvdla_check
