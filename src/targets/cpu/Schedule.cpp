#include "targets/cpu/Schedule.h"

#include "ir/Builder.h"
#include "runtime/cpu_abi.h"

#include <nlohmann/json.hpp>

namespace tenon::cpu {
namespace {

/// The value that owns the memory of `value`.
Value storageOf(Value value) {
  while (auto reshape = value.getDefiningOp<tn::ReshapeOp>())
    value = reshape.getInput();
  return value;
}

Value copyOf(Value value, mlir::Operation *before) {
  tn::Builder builder(before);
  auto copy = tn::FusedOp::create(builder, value.getType(), value);
  mlir::Block *body = builder.createBlock(&copy.getRegion(), {}, value.getType(), builder.getLoc());
  tn::YieldOp::create(builder, body->getArgument(0));
  return copy;
}

class Scheduler {
public:
  explicit Scheduler(KernelCache &kernels) : kernels(kernels) {}

  Expected<Schedule> run(mlir::func::FuncOp function) {
    schedule.symbolCount = static_cast<int64_t>(tn::symbolNames(function).size());
    for (mlir::BlockArgument input : function.getArguments())
      places[input] = {Place::Space::Input, input.getArgNumber()};
    // A kernel writes an output in place, unless that memory is already something else's.
    mlir::Operation *terminator = function.front().getTerminator();
    for (mlir::OpOperand &output : terminator->getOpOperands()) {
      if (const Value storage = storageOf(output.get());
          !storage.getDefiningOp<tn::FusedOp>() || places.contains(storage))
        output.set(copyOf(output.get(), terminator));
      places[storageOf(output.get())] = {Place::Space::Output, output.getOperandNumber()};
    }
    for (auto op : function.front().getOps<tn::FusedOp>())
      TENON_CHECK(addStep(op));
    schedule.arena = planArena(lives);
    return std::move(schedule);
  }

private:
  Error addStep(tn::FusedOp op) {
    Step step{op, TENON_TRY(kernels.kernelFor(op)), {}};
    const size_t number = schedule.steps.size();
    for (mlir::OpOperand &operand : op->getOpOperands()) {
      const Value storage = storageOf(operand.get());
      const Place place = tn::isConstant(storage)
                              ? storeConstant(storage, *step.kernel, operand.getOperandNumber())
                              : places.lookup(storage);
      if (place.space == Place::Space::Arena)
        lives[place.index].last = number;
      step.buffers.push_back(place);
    }
    const auto [result, isNew] =
        places.try_emplace(op.getResult(), Place{Place::Space::Arena, static_cast<int64_t>(lives.size())});
    if (isNew)
      lives.push_back({tn::byteSizeOf(op.getResult()), number, number});
    step.buffers.push_back(result->second);
    schedule.steps.push_back(std::move(step));
    return Error::success();
  }

  Place storeConstant(Value constant, const KernelInfo &kernel, unsigned operand) {
    const auto found = kernel.packings.find(operand);
    const Packing *packing = found == kernel.packings.end() ? nullptr : &found->second;
    const auto [entry, isNew] = weightOffsets.try_emplace({constant, packing}, schedule.weightBytes);
    if (isNew) {
      const Tensor tensor = *tn::constantValue(constant);
      schedule.weights.push_back({tensor, packing ? std::optional(*packing) : std::nullopt});
      schedule.weightBytes +=
          llvm::alignTo(packing ? packing->bytes : tensor.byteSize(), TENON_CPU_ALIGNMENT);
    }
    return {Place::Space::Weights, entry->second};
  }

  KernelCache &kernels;
  Schedule schedule;
  llvm::DenseMap<Value, Place> places;
  llvm::DenseMap<std::pair<Value, const Packing *>, int64_t> weightOffsets;
  std::vector<BufferLife> lives;
};

nlohmann::ordered_json describeStep(const Step &step) {
  tn::FusedOp op = step.op;
  nlohmann::ordered_json operations = nlohmann::ordered_json::array();
  for (mlir::Operation &inner : op.getBody()->without_terminator())
    if (!mlir::isa<tn::ConstantOp>(inner))
      operations.push_back(tn::displayName(&inner));
  nlohmann::ordered_json buffers;
  for (auto [number, place] : llvm::enumerate(step.buffers))
    buffers.push_back(
        {{"type", tn::describe(number < op.getNumOperands() ? op.getOperand(number) : op.getResult())},
         {"space", std::array{"input", "output", "weights", "arena"}[static_cast<size_t>(place.space)]},
         {"index", place.index}});
  return {{"nodes", tn::sourceNodes(op.getLoc())}, {"operations", operations},
          {"function", step.kernel->function},     {"kernel", step.kernel->description},
          {"cost", tn::operationCount(op).str()},  {"buffers", buffers}};
}

} // namespace

Expected<Schedule> buildSchedule(mlir::func::FuncOp function, KernelCache &kernels) {
  return Scheduler(kernels).run(function);
}

Error writeWeights(llvm::ArrayRef<StoredWeights> weights, OutputFile &file) {
  for (const auto &[tensor, packing] : weights) {
    TENON_CHECK(packing ? packing->write(tensor, file)
                        : file.write({reinterpret_cast<const char *>(tensor.bytes()), tensor.byteSize()}));
    TENON_CHECK(file.alignTo(TENON_CPU_ALIGNMENT));
  }
  return Error::success();
}

nlohmann::ordered_json describeSchedule(const Schedule &schedule) {
  nlohmann::ordered_json record{{"weight_bytes", schedule.weightBytes}};
  if (staticExtents(schedule.arena.sizes)) {
    const std::vector<Dim> offsets = schedule.arena.offsets<Dim>(std::identity{});
    record["arena_bytes"] = offsets.back().value();
    record["arena_offsets"] = *staticExtents(llvm::ArrayRef(offsets).drop_back());
  }
  record["steps"] = nlohmann::ordered_json::array();
  for (const Step &step : schedule.steps)
    record["steps"].push_back(describeStep(step));
  return record;
}

} // namespace tenon::cpu
