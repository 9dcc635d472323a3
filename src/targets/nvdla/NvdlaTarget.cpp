#include "targets/nvdla/NvdlaTarget.h"

#include "ir/Quantised.h"
#include "targets/nvdla/Settings.h"
#include "targets/nvdla/emit/Emission.h"
#include "targets/nvdla/plan/Planning.h"
#include "targets/nvdla/recognise/Translator.h"
#include "transforms/Passes.h"

#include <mlir/Pass/Pass.h>
#include <mlir/Transforms/Passes.h>

namespace tenon::nvdla {
namespace {

using namespace compiler;
using mlir::func::FuncOp;
using Json = nlohmann::ordered_json;

Port portOf(mlir::Value value, std::string name) {
  return {std::move(name), extentsOf(value).vec(),
          tn::elementTypeOf(value) == ElementType::Float16 ? ValueType::Float16 : ValueType::Float32};
}

/// The compilation of one partition.
class Compilation {
public:
  Compilation(FuncOp function, const Settings &settings, const RangeSource &ranges)
      : function(function), settings(settings), ranges(ranges), network{settings.hardware},
        translator(network) {}

  Result<CompiledPartition> run() {
    NVDLA_CHECK(recognise());
    inferRanges(network);
    for (const mlir::BlockArgument argument : function.getArguments())
      if (settings.takesImages && isModelInput(argument))
        NVDLA_CHECK(useImageInput(network, argument.getArgNumber(), settings.folds()));
    separateOutputs(network);
    fuse(network);
    NVDLA_CHECK(assignScales(network));
    const Emitted emitted = NVDLA_TRY(emit(network, note));
    const std::vector<uint8_t> bytes = NVDLA_TRY(writeLoadable(emitted.loadable));
    CompiledPartition partition{.image = {"nvdla", std::string(bytes.begin(), bytes.end())}};
    partition.record = {{"executor", "nvdla"},
                        {"config", std::string(settings.hardware.configuration.name)},
                        {"stored", describeStored(emitted)}};
    return partition;
  }

private:
  bool isModelInput(mlir::BlockArgument argument) {
    return !function.getArgAttr(argument.getArgNumber(), "tn.internal");
  }

  void takeRange(mlir::Value value, MapId map) {
    if (!ranges || !settings.hardware.isInt8() || network.maps[map].range)
      return;
    if (const std::optional<Range> range = ranges(value))
      network.maps[map].range = Interval{range->low, range->high};
  }

  Result<MapId> foldPreprocessing(MapId input) {
    Builder builder{network, {}, network.maps[input].source};
    const int64_t channels = network.extentOf(input).c;
    Step terms{Step::Add, settings.means}, factors{Step::Multiply, settings.deviations};
    llvm::transform(terms.values, terms.values.begin(), std::negate());
    llvm::transform(factors.values, factors.values.begin(), [](float deviation) { return 1 / deviation; });
    for (const Step &step : {terms, factors}) {
      NVDLA_REQUIRE(step.values.size() <= 1 || std::ssize(step.values) == channels,
                    "{} has {} channels, but the preprocessing to fold in is for {}", builder.source,
                    channels, step.values.size());
      if (step.isConstant())
        input = NVDLA_TRY(addStep(builder, input, step));
    }
    return input;
  }

  Status addInput(mlir::BlockArgument argument) {
    const std::string name = tn::inputName(function, argument.getArgNumber());
    const Result<Extent> extent = extentOf(argument);
    NVDLA_REQUIRE(extent.ok(), "input '{}': {}", name, extent.message());
    MapId map = network.addMap(*extent, fmt::format("input '{}'", name));
    network.inputs.push_back(map);
    note.inputs.push_back(portOf(argument, name));
    if (isModelInput(argument))
      map = NVDLA_TRY(foldPreprocessing(map));
    translator.maps[argument] = map;
    takeRange(argument, map);
    return {};
  }

  Status recognise() {
    NVDLA_REQUIRE(!settings.folds() ||
                      llvm::count_if(function.getArguments(),
                                     [&](auto argument) { return isModelInput(argument); }) <= 1,
                  "preprocessing can be folded only into a model with one input");
    for (const mlir::BlockArgument argument : function.getArguments())
      NVDLA_CHECK(addInput(argument));
    for (const Group &group : groupsOf(function, settings.hardware.isInt8())) {
      const Result<MapId> map = translator.translate(group);
      NVDLA_REQUIRE(map.ok(), "{}: {}", tn::describeSource(group.root()), map.message());
      takeRange(group.result(), *map);
    }
    for (mlir::OpOperand &result : function.front().getTerminator()->getOpOperands()) {
      const std::string name = tn::outputName(function, result.getOperandNumber());
      const Result<MapId> map = translator.mapOf(result.get());
      NVDLA_REQUIRE(map.ok(), "output '{}': {}", name, map.message());
      network.outputs.push_back(*map);
      note.outputs.push_back(portOf(result.get(), name));
    }
    return {};
  }

  /// Where each value of the function that reaches memory lies, and when.
  Json describeStored(const Emitted &emitted) {
    const std::vector<int> producers = network.producers();
    Json stored = Json::array();
    auto describe = [&](mlir::Value value, Json entry) {
      const MapId id = translator.maps.lookup_or(value, noMap);
      if (id == noMap || (producers[id] < 0 && !llvm::is_contained(network.inputs, id)))
        return;
      const Map &map = network.maps[id];
      const Place &place = emitted.places[id];
      if (const Moment moment = emitted.completions[id]; moment.task >= 0)
        entry.update({{"task", moment.task}, {"operation", moment.operation}});
      entry.update({{"memory", emitted.memories[place.slot]},
                    {"offset", place.offset},
                    {"shape", {map.extent.n, map.extent.c, map.extent.h, map.extent.w}},
                    {"strides", {place.imageStride, place.surfaceStride, place.lineStride}},
                    {"scale", map.scale}});
      if (map.isImage)
        entry["pixel_bytes"] = imageComponents * settings.hardware.elementBytes();
      stored.push_back(std::move(entry));
    };
    for (const mlir::BlockArgument argument : function.getArguments())
      describe(argument, {{"argument", argument.getArgNumber()}});
    for (auto [position, op] : llvm::enumerate(function.front()))
      if (op.getNumResults() == 1)
        describe(op.getResult(0), {{"position", position}});
    return stored;
  }

  FuncOp function;
  const Settings &settings;
  const RangeSource &ranges;
  Network network;
  Translator translator;
  Note note;
};

/// Whether the range of `op`'s first operand follows from that of its result.
bool passesRangeBack(mlir::Operation *op) {
  auto binary = mlir::dyn_cast<tn::BinaryOp>(op);
  if (!binary)
    return op->hasTrait<tn::Movement>();
  const mlir::Value other = tn::isConstant(binary.getLhs()) ? binary.getLhs() : binary.getRhs();
  using enum tn::BinaryKind;
  if (binary.getKind() == Mul)
    return tn::scalarValue(other).value_or(0) != 0;
  return tn::isConstant(other) && llvm::is_contained({Add, Sub, Max, Min}, binary.getKind());
}

/// Tables have ranges only for the results of nodes, and none follows from a product's input.
bool isProductWithoutRange(mlir::Operation *product) {
  if (!mlir::isa<tn::ConvOp, tn::MatMulOp>(product) || tn::sourceNodes(product->getLoc()).empty())
    return false;
  const auto isInside = [&](mlir::Operation *op) { return op->getLoc() == product->getLoc(); };
  for (mlir::Operation *op = product; !op->use_empty() && llvm::all_of(op->getUsers(), isInside);) {
    if (!op->hasOneUse() || !passesRangeBack(*op->user_begin()))
      return true;
    op = *op->user_begin();
  }
  return false;
}

class NvdlaTarget : public Target {
public:
  NvdlaTarget(Settings settings, RangeSource ranges)
      : settings(std::move(settings)), ranges(std::move(ranges)) {}

  /// Builds the operation's layer, so that the answer cannot differ from what `compile` finds.
  std::optional<std::string> declines(mlir::Operation *op) const override {
    if (mlir::isa<FuncOp, mlir::func::ReturnOp, tn::ConstantOp>(op))
      return std::nullopt;
    if (!mlir::isa<FuncOp>(op->getParentOp()))
      return "it is inside a loop or a branch, and NVDLA has neither";
    if (llvm::any_of(op->getOperands(), [](mlir::Value operand) {
          return !tn::isConstant(operand) && tn::byteSizeOf(operand) == 0;
        }))
      return "it reads an empty tensor";
    Network network{settings.hardware};
    const Result<MapId> map = Translator(network).translate(groupHolding(op, settings.hardware.isInt8()));
    if (map.ok() && settings.hardware.isInt8() && isProductWithoutRange(op))
      return "int8 needs the range of a product inside it, which no calibration table has";
    return map.ok() ? std::nullopt : std::optional(map.message());
  }

  /// Weights must be constants at every level.
  void addPasses(mlir::OpPassManager &passes) const override {
    passes.addPass(transforms::createFoldConstants());
    passes.addPass(mlir::createCSEPass());
  }

  Expected<CompiledPartition> compile(FuncOp partition, Stage stage) const override {
    if (stage != Stage::Artefact)
      return badInput("the nvdla target makes no machine code; tenon inspect lists a loadable's operations");
    Result<CompiledPartition> compiled = Compilation(partition, settings, ranges).run();
    if (!compiled.ok())
      return badInput("{}", compiled.message());
    return std::move(*compiled);
  }

private:
  Settings settings;
  RangeSource ranges;
};

} // namespace

Expected<std::unique_ptr<Target>> createNvdlaTarget(const CompileOptions &options, RangeSource ranges) {
  return std::make_unique<NvdlaTarget>(TENON_TRY(readSettings(options)), std::move(ranges));
}

} // namespace tenon::nvdla
