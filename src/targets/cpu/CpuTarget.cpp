#include "targets/cpu/CpuTarget.h"

#include "targets/cpu/EntryPoints.h"
#include "targets/cpu/Lowering.h"
#include "targets/cpu/Pieces.h"
#include "transforms/Algorithms.h"
#include "transforms/Passes.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <mlir/Transforms/Passes.h>

namespace tenon::cpu {
namespace {

CodeForm formAt(Stage stage) {
  if (stage == Stage::Llvm)
    return CodeForm::LlvmText;
  return stage == Stage::Assembly ? CodeForm::Assembly : CodeForm::Object;
}

class CpuTarget : public Target {
public:
  CpuTarget(Machine machine, CpuOptions options)
      : machine(std::move(machine)), level(options.level), options(options) {}

  std::optional<std::string> declines(mlir::Operation *op) const override {
    if (op->hasAttr("bf16") && !transforms::suitsBf16(op))
      return "bfloat16 products need constant weights, an even depth, and for a convolution a blocked input";
    if (transforms::isIntegerLayer(op) && transforms::weightBytesOf(op->getOperand(1)) == 0)
      return "8-bit products need constant weights of at most 255 either way";
    if (auto conv = mlir::dyn_cast<tn::ConvOp>(op))
      return unsupportedLayout(conv, machine.vectors);
    return std::nullopt;
  }

  void addPasses(mlir::OpPassManager &passes) const override {
    passes.addPass(transforms::createWidenNarrowFloats());
    if (level >= 1) {
      passes.addPass(transforms::createUseInt8());
      passes.addPass(transforms::createFuseAttention());
    }
    passes.addPass(transforms::createDecompose());
    if (level >= 1)
      passes.addPass(transforms::createFoldConstants());
    if (level >= 2) {
      passes.addPass(transforms::createBlockLayout({.block = machine.vectors.lanes(sizeof(float))}));
      passes.addPass(transforms::createFoldConstants());
    }
    if (options.bf16)
      passes.addPass(transforms::createUseBf16());
    else if (options.bf16Knobs)
      passes.addPass(transforms::createUseBf16WhereRounded());
    if (level >= 2 && options.winograd)
      passes.addPass(transforms::createChooseWinograd({machine.vectors.byteRate, machine.vectors.pairRate}));
    passes.addPass(transforms::createSeparatePadding());
    if (level >= 1) {
      passes.addPass(mlir::createCSEPass());
      passes.addPass(transforms::createFuseRecurrence());
      passes.addPass(transforms::createFuseRows());
    }
    passes.addPass(transforms::createFuse({.merge = level >= 1}));
  }

  Expected<CompiledPartition> compile(mlir::func::FuncOp partition, Stage stage) const override {
    loadCodeDialects(*partition.getContext());
    const mlir::OwningOpRef module = mlir::ModuleOp::create(partition.getLoc());
    const Machine used = machineFor(partition);
    Pieces pieces(*module, [&](mlir::ModuleOp piece) { return generate(piece, used, formAt(stage)); });
    const auto makeRoom = [&] {
      if (stage == Stage::Artefact)
        pieces.makeRoom();
    };
    Code code(*module, used, makeRoom);
    KernelCache kernels(code);
    const Schedule schedule = TENON_TRY(buildSchedule(partition, kernels));

    CompiledPartition result{
        {.executor = "cpu"}, used.architecture, used.features, describeSchedule(schedule)};
    result.record["vectors"] = machine.vectors.name;
    result.image.errorMessages = emitEntryPoints(code, schedule);
    result.image.writeWeights = weightWriter(schedule);
    std::vector<std::string> objects = TENON_TRY(pieces.finish());
    result.image.code =
        stage == Stage::Artefact ? TENON_TRY(linkSharedLibrary(objects)) : std::move(objects[0]);
    return result;
  }

private:
  /// Only integer layers need the byte dots, so other artefacts also run on processors without them.
  Machine machineFor(mlir::func::FuncOp partition) const {
    Machine used = machine;
    partition.walk([&](mlir::Operation *op) {
      if (transforms::isIntegerLayer(op) && !used.byteDotFeature.empty() && !used.has(used.byteDotFeature))
        used.features.push_back(used.byteDotFeature);
    });
    return used;
  }

  Expected<std::string> generate(mlir::ModuleOp module, const Machine &used, CodeForm form) const {
    llvm::LLVMContext context;
    const auto lowered = TENON_TRY(lowerToLlvm(module, context));
    return generateMachineCode(*lowered, used, level > 0, form);
  }

  Machine machine;
  int level;
  CpuOptions options;
};

} // namespace

std::unique_ptr<Target> createCpuTarget(Machine machine, CpuOptions options) {
  // Only then, so that other artefacts also run on processors without it.
  if ((options.bf16 || options.bf16Knobs) && !machine.bf16Feature().empty())
    machine.features.push_back(machine.bf16Feature());
  return std::make_unique<CpuTarget>(std::move(machine), options);
}

} // namespace tenon::cpu
