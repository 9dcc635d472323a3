#include "targets/schedule/Schedule.h"

#include "ir/Constants.h"
#include "ir/Dataflow.h"
#include "ir/Symbols.h"
#include "ir/Types.h"
#include "support/Planted.h"
#include "targets/schedule/Views.h"
#include "transforms/Algorithms.h"

#include <nlohmann/json.hpp>

#include <set>

namespace tenon::schedule {
namespace {

using mlir::Value;
using Reader = StoredWeights::Reader;
using Space = Place::Space;

/// Behind a chain of branches that each may pass a value on, every kernel feeds all the later ones.
constexpr size_t describedReach = 64;

/// The schedule would pass over such an operation, and leave its result unwritten.
Error checkEveryOperationHasAKernel(mlir::func::FuncOp partition) {
  mlir::Operation *stray = nullptr;
  partition.walk([&](mlir::Operation *op) {
    if (transforms::needsKernel(op) && !op->getParentOfType<tn::FusedOp>())
      stray = op;
  });
  if (stray)
    return internalFault("{}: {} is in no kernel", tn::describeSource(stray), tn::displayName(stray));
  return Error::success();
}

class Scheduler {
public:
  Scheduler(Alignment alignment, KernelSource kernels) : alignment(alignment), kernels(kernels) {}

  Expected<Schedule> run(mlir::func::FuncOp function) {
    schedule.function = function;
    views = findViews(function, alignment.views);
    schedule.inputSymbols = tn::inputSymbolCount(function);
    schedule.symbols = tn::symbolCount(function);
    for (mlir::BlockArgument input : function.getArguments())
      schedule.places[input] = {Space::Input, input.getArgNumber()};
    // A kernel writes an output in place if the caller can know its size.
    for (mlir::OpOperand &output : function.front().getTerminator()->getOpOperands())
      if (const Value storage = storageOf(output.get()); storage.getDefiningOp<tn::FusedOp>() &&
                                                         !schedule.dependsOnData(storage) &&
                                                         !schedule.dependsOnData(output.get()))
        schedule.places.try_emplace(storage, Place{Space::Output, output.getOperandNumber()});
    TENON_CHECK(visit(function.front()));
    schedule.arena = planArena(arenaLives, alignment.buffers);
    shareSlots();
    return std::move(schedule);
  }

private:
  Error visit(mlir::Block &block) {
    for (mlir::Operation &op : block) {
      ++now;
      if (auto fused = mlir::dyn_cast<tn::FusedOp>(op))
        TENON_CHECK(addStep(fused));
      else if (mlir::isa<tn::RunNumberOp>(op))
        schedule.places[op.getResult(0)] = {Space::RunNumber, 0};
      else if (!mlir::isa<tn::ReshapeOp, tn::ConstantOp>(op))
        TENON_CHECK(addControl(&op));
    }
    return Error::success();
  }

  Error addStep(tn::FusedOp op) {
    Step step{std::ssize(schedule.steps), TENON_TRY(kernels(op, views.idleSteps.contains(op))), {}};
    for (auto [number, operand] : llvm::enumerate(op.getOperands()))
      step.buffers.push_back(step.kernel.packedBytes.contains(number) && tn::isConstant(storageOf(operand))
                                 ? storePacked(storageOf(operand), step, number)
                                 : use(operand));
    step.buffers.push_back(placeFor(op.getResult()));
    if (step.kernel.scratchBytes != 0)
      step.scratch = allocateInArena(step.kernel.scratchBytes, {});
    schedule.steps.insert({op, std::move(step)});
    return Error::success();
  }

  /// A concatenation's result gets its place with the first of its parts.
  Place placeFor(Value result) {
    llvm::SmallVector<Value> parts;
    Value whole = result;
    for (; !schedule.places.contains(whole) && views.parts.contains(whole);
         whole = views.parts.at(whole).whole)
      parts.push_back(whole);
    Place place = schedule.places.contains(whole) ? schedule.places.at(whole) : allocate(whole);
    schedule.places[whole] = place;
    for (const Value part : llvm::reverse(parts)) {
      place.byteOffset += views.parts.at(part).byteOffset;
      schedule.places[part] = place;
    }
    return place;
  }

  Error addControl(mlir::Operation *op) {
    for (Value operand : op->getOperands()) {
      const Place place = use(operand);
      schedule.places[operand] = place;
    }
    // What an operation with regions allocates here must last until it ends.
    std::vector<Place> held;
    auto hold = [&](Value value) { return held.emplace_back(allocate(value)); };
    for (Value result : op->getResults())
      schedule.places[result] = hold(result);
    auto loop = mlir::dyn_cast<tn::LoopOp>(op);
    if (loop) {
      schedule.places[loop.getBody()->getArgument(0)] = hold(loop.getBody()->getArgument(0));
      for (auto [number, argument, next] : llvm::enumerate(loop.carried(), loop.nextCarried())) {
        schedule.places[argument] = held[number];
        if (const Value source = storageOf(next);
            source != argument && llvm::is_contained(loop.carried(), source))
          schedule.staging[argument] = hold(next);
      }
      openLoops.push_back({now, {}});
    }
    for (mlir::Region &region : op->getRegions())
      TENON_CHECK(visit(region.front()));
    if (loop)
      llvm::append_range(held, openLoops.pop_back_val().usedFromOutside);
    for (const Place &place : held)
      lifeOf(place)->last = now;
    return Error::success();
  }

  Place allocate(Value value) {
    if (schedule.dependsOnData(value)) {
      slotLives.push_back({0, now, now});
      return {Space::Slot, std::ssize(slotLives) - 1};
    }
    return allocateInArena(tn::byteSizeOf(value), value);
  }

  Place allocateInArena(const Dim &bytes, Value value) {
    arenaLives.push_back({bytes, now, now});
    schedule.arenaValues.push_back(value);
    return {Space::Arena, std::ssize(arenaLives) - 1};
  }

  BufferLife *lifeOf(const Place &place) {
    if (place.space == Space::Arena)
      return &arenaLives[place.index];
    return place.space == Space::Slot ? &slotLives[place.index] : nullptr;
  }

  Place use(Value value) {
    const Value storage = storageOf(value);
    if (tn::isConstant(storage))
      return storePlain(storage);
    const Place place = schedule.places.lookup(storage);
    if (BufferLife *life = lifeOf(place)) {
      if (!planted("freed-after-first-use") || life->last == life->first)
        life->last = now;
      // The next iteration will read it again.
      auto *const loop =
          llvm::find_if(openLoops, [&](const OpenLoop &open) { return open.start > life->first; });
      if (loop != openLoops.end() && !planted("freed-inside-loop"))
        loop->usedFromOutside.push_back(place);
    }
    return place;
  }

  Place store(Value constant, int64_t form, int64_t bytes, std::optional<Reader> packedFor) {
    const auto [entry, isNew] = weightOffsets.try_emplace({constant, form}, schedule.weightBytes);
    if (isNew) {
      schedule.weights.push_back({constant, schedule.weightBytes, packedFor});
      schedule.weightBytes += llvm::alignTo(bytes, alignment.buffers);
    }
    return {Space::Weights, entry->second};
  }

  Place storePlain(Value constant) { return store(constant, 0, tn::byteSizeOf(constant).value(), {}); }

  Place storePacked(Value constant, const Step &step, unsigned operand) {
    const int64_t form =
        packedForms.try_emplace({step.kernel.function, operand}, packedForms.size() + 1).first->second;
    return store(constant, form, step.kernel.packedBytes.at(operand), Reader{step.number, operand});
  }

  /// Renumbers the slots so that values whose lives do not meet use the same one.
  void shareSlots() {
    std::multimap<size_t, int64_t> busyUntil;
    std::set<int64_t> vacant;
    std::vector<int64_t> numbers;
    for (const BufferLife &life : slotLives) {
      while (!busyUntil.empty() && busyUntil.begin()->first < life.first)
        vacant.insert(busyUntil.extract(busyUntil.begin()).mapped());
      numbers.push_back(vacant.empty() ? schedule.slots++ : vacant.extract(vacant.begin()).value());
      busyUntil.emplace(life.last, numbers.back());
    }
    auto renumber = [&](Place &place) {
      place.index = place.space == Space::Slot ? numbers[place.index] : place.index;
    };
    llvm::for_each(llvm::make_second_range(schedule.places), renumber);
    llvm::for_each(llvm::make_second_range(schedule.staging), renumber);
    for (Step &step : llvm::make_second_range(schedule.steps))
      llvm::for_each(step.buffers, renumber);
  }

  struct OpenLoop {
    size_t start;
    std::vector<Place> usedFromOutside;
  };

  Alignment alignment;
  KernelSource kernels;
  Schedule schedule;
  Views views;
  /// Counts operations in program order.
  size_t now = 0;
  llvm::SmallVector<OpenLoop> openLoops;
  /// A number for each way in which a kernel packs an operand. The plain form has 0.
  std::map<std::pair<std::string, unsigned>, int64_t> packedForms;
  llvm::DenseMap<std::pair<Value, int64_t>, int64_t> weightOffsets;
  std::vector<BufferLife> arenaLives, slotLives;
};

nlohmann::ordered_json describeStep(tn::FusedOp op, const Step &step, const Schedule &schedule) {
  nlohmann::ordered_json operations = nlohmann::ordered_json::array();
  for (mlir::Operation &inner : op.getBody()->without_terminator())
    if (!mlir::isa<tn::ConstantOp>(inner))
      operations.push_back(tn::displayName(&inner));
  constexpr std::array spaceNames{"input", "output", "weights", "arena", "slot", "run number"};
  nlohmann::ordered_json buffers;
  for (auto [number, place] : llvm::enumerate(step.buffers))
    buffers.push_back(
        {{"type", tn::describe(number < op.getNumOperands() ? op.getOperand(number) : op.getResult())},
         {"space", spaceNames[static_cast<size_t>(place.space)]},
         {"index", place.index},
         {"offset", place.byteOffset},
         {"packed", step.kernel.packedBytes.contains(number)}});
  std::vector<int64_t> after;
  for (mlir::Operation *producer : tn::kernelsFeeding(op, op.getNumOperands() + describedReach))
    after.push_back(schedule.steps.find(producer)->second.number);
  llvm::sort(after);
  return {{"nodes", tn::sourceNodes(op.getLoc())},
          {"operations", std::move(operations)},
          {"function", step.kernel.function},
          {"kernel", step.kernel.description},
          {"cost", tn::operationCount(op).str()},
          {"buffers", std::move(buffers)},
          {"after", after}};
}

} // namespace

bool Schedule::dependsOnData(Value value) const {
  return llvm::any_of(tn::shapeOf(value), [&](const Dim &dim) { return dim.symbolCount() > inputSymbols; });
}

Expected<Schedule> buildSchedule(mlir::func::FuncOp function, Alignment alignment, KernelSource kernels) {
  TENON_CHECK(checkEveryOperationHasAKernel(function));
  return Scheduler(alignment, kernels).run(function);
}

nlohmann::ordered_json describeSchedule(const Schedule &schedule) {
  nlohmann::ordered_json record{{"weight_bytes", schedule.weightBytes}};
  // An ordered object copies all its values when it grows, and targets add a few members to this one.
  record.get_ref<nlohmann::ordered_json::object_t &>().reserve(16);
  if (staticExtents(schedule.arena.sizes)) {
    const std::vector<Dim> offsets = schedule.arena.offsets<Dim>(std::identity{});
    record["arena_bytes"] = offsets.back().value();
    record["arena_offsets"] = *staticExtents(llvm::ArrayRef(offsets).drop_back());
  }
  record["steps"] = nlohmann::ordered_json::array();
  for (const auto &[op, step] : schedule.steps)
    record["steps"].push_back(describeStep(mlir::cast<tn::FusedOp>(op), step, schedule));
  return record;
}

} // namespace tenon::schedule
