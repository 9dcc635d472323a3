#include "driver/Gpu.h"
#include "driver/hpvm/Clang.h"
#include "driver/hpvm/Program.h"
#include "hpvm/lower/cuda/Offload.h"
#include "hpvm/lower/launches/Lower.h"
#include "targets/cuda/Settings.h"

namespace tenon {
namespace {

/// Null if every general leaf runs on the CPU.
Expected<std::unique_ptr<hpvm::Offload>> makeKernels(Program &program, const CompileOptions &options) {
  if (!isGpuTarget(options.target))
    return nullptr;
  const cuda::Settings settings = TENON_TRY(cuda::settingsOf(options));
  const hpvm::GpuOptions gpu{settings.architectures.front(), settings.emulate, options.fallback,
                             TENON_TRY(Clang::find(/*verbose=*/false)).path};
  return hpvm::Offload::create(*program.graphs, *program.code, gpu, program.notes);
}

} // namespace

Error lowerGraphs(Program &program, const ProgramOptions &options) {
  std::vector<hpvm::Launch> launches = TENON_TRY(hpvm::readLaunches(*program.graphs, *program.code));
  const std::unique_ptr<hpvm::Offload> offload = TENON_TRY(makeKernels(program, options.compile));
  hpvm::LoweringOptions lowering{.optimises = options.compile.optimisationLevel > 0,
                                 .offload = offload.get()};
  return hpvm::lowerLaunches(*program.code, launches, lowering);
}

} // namespace tenon
