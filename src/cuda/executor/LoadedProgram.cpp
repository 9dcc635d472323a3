#include "cuda/executor/LoadedProgram.h"

#include "cuda/executor/Emulation.h"
#include "cuda/format/ProgramChecks.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

namespace tenon::cuda {
namespace {

/// What a block may have without asking.
constexpr uint32_t plainSharedBytes = 48 * 1024;
constexpr int oldestArchitecture = 80;
constexpr int firstArchitectureToStartEarly = 90;

struct EmulationSetting {
  std::mutex mutex;
  HostModuleBuilder builder;
};

EmulationSetting &emulationSetting() {
  static EmulationSetting setting;
  return setting;
}

Status applyEmulationSetting(Program &program) {
  std::unique_lock lock(emulationSetting().mutex);
  const HostModuleBuilder builder = emulationSetting().builder;
  lock.unlock();
  if (!builder || program.moduleKind == ModuleKind::Host)
    return {};
  program.moduleKind = ModuleKind::Host;
  if (!program.module.empty())
    program.module = GPU_TRY(builder(program.source));
  return {};
}

bool allowsEarlyStarts() {
  const char *setting = std::getenv("TENON_CUDA_OVERLAP");
  return !setting || std::string_view(setting) != "0";
}

Problem wrongArchitecture(const LoadedProgram &loaded) {
  std::string list;
  for (const uint32_t architecture : loaded.program.architectures)
    list += joined(list.empty() ? "sm_" : ", sm_", architecture);
  const Gpu &gpu = loaded.gpu;
  return problem(TENON_ERROR_UNSUPPORTED, "the artefact has code for ", list, ", but ", gpu.name, " is sm_",
                 gpu.architecture, "; compile the model with --gpu-arch sm_", gpu.architecture);
}

/// A driver that loads lazily may refuse the module only when it is asked for a kernel.
Status checkLoading(const LoadedProgram &loaded, api::Code code, const char *symbol) {
  const Driver &driver = *loaded.gpu.driver;
  if (code == api::errorNoBinaryForGpu)
    return wrongArchitecture(loaded);
  if (loaded.facts.emulated && code == api::errorInvalidImage)
    return problem(TENON_ERROR_UNSUPPORTED, driver.describe(code));
  if (!loaded.facts.emulated && (code == api::errorUnsupportedPtxVersion || code == api::errorInvalidImage))
    return problem(TENON_ERROR_UNSUPPORTED, "the NVIDIA driver, which supports CUDA ", driver.versionText(),
                   ", cannot load the artefact's code: ", driver.describe(code),
                   "; update the driver, or compile with an nvcc that is no newer and --gpu-arch sm_",
                   loaded.gpu.architecture);
  return code == api::success ? Status() : driver.failure(code, symbol);
}

Status loadModule(LoadedProgram &loaded) {
  const Driver &driver = *loaded.gpu.driver;
  if (loaded.program.module.empty())
    return {};
  api::Module module = nullptr;
  const api::Code code = driver.loadModule.unchecked(&module, loaded.program.module.data());
  GPU_CHECK(checkLoading(loaded, code, driver.loadModule.symbol));
  loaded.module = {module, driver.unloadModule.unchecked};
  return {};
}

Status loadKernel(LoadedProgram &loaded, const Step &step, const Launch &launch) {
  const Gpu &gpu = loaded.gpu;
  LoadedKernel &kernel = loaded.kernels[launch.function];
  if (!kernel.function) {
    const api::Code code = loaded.module ? gpu.driver->findFunction.unchecked(
                                               &kernel.function, loaded.module.get(), launch.function.c_str())
                                         : api::errorNotFound;
    if (code == api::errorNotFound)
      return damaged("its module lacks the kernel '", launch.function, "'");
    GPU_CHECK(checkLoading(loaded, code, gpu.driver->findFunction.symbol));
    // A newer GPU may be running code that was compiled from an older one's PTX.
    int compiledFor = 0;
    GPU_CHECK(gpu.driver->functionAttribute(&compiledFor, api::functionPtxVersion, kernel.function));
    kernel.canStartEarly = compiledFor >= firstArchitectureToStartEarly && allowsEarlyStarts();
  }
  if (launch.sharedBytes > static_cast<uint32_t>(gpu.sharedBytes))
    return problem(TENON_ERROR_UNSUPPORTED, step.source, ": its kernel needs ", launch.sharedBytes,
                   " bytes of shared memory, but ", gpu.name, " has ", gpu.sharedBytes,
                   "; compile the model with --gpu-arch sm_", gpu.architecture);
  if (launch.sharedBytes > std::max(kernel.sharedBytes, plainSharedBytes)) {
    kernel.sharedBytes = launch.sharedBytes;
    GPU_CHECK(gpu.driver->setFunctionAttribute(kernel.function, api::functionSharedBytes,
                                               static_cast<int>(launch.sharedBytes)));
  }
  return {};
}

Status loadCommands(LoadedProgram &loaded, const std::vector<Command> &commands) {
  auto isRunNumber = [](const Buffer &buffer) { return buffer.space == Buffer::Space::RunNumber; };
  for (const Command &command : commands) {
    if (const auto *loop = std::get_if<Loop>(&command))
      GPU_CHECK(loadCommands(loaded, loop->body));
    if (const auto *copy = std::get_if<Copy>(&command))
      loaded.usesRunNumber |= isRunNumber(copy->from);
    const auto *step = std::get_if<Step>(&command);
    if (!step)
      continue;
    loaded.usesRunNumber |= std::ranges::any_of(step->buffers, isRunNumber);
    for (const Launch &launch : step->launches)
      GPU_CHECK(loadKernel(loaded, *step, launch));
    if (!step->libraryCall.empty() && !loaded.libraries)
      loaded.libraries = std::make_unique<Libraries>(
          [driver = loaded.gpu.driver](const char *symbol) { return driver->lookUp(symbol); },
          loaded.facts.emulated);
  }
  return {};
}

Status uploadWeights(LoadedProgram &loaded) {
  const size_t bytes = loaded.image.weights_size;
  if (bytes == 0)
    return {};
  loaded.weights = GPU_TRY(loaded.gpu.allocate(bytes, "its weights"));
  const Owned<api::Stream> stream = GPU_TRY(loaded.gpu.createStream());
  GPU_CHECK(loaded.gpu.driver->upload(loaded.weights.address(), loaded.image.weights, bytes, stream.get()));
  return loaded.gpu.driver->waitForStream(stream.get());
}

} // namespace

void emulateWith(HostModuleBuilder builder) {
  const std::scoped_lock lock(emulationSetting().mutex);
  emulationSetting().builder = std::move(builder);
}

Result<std::unique_ptr<LoadedProgram>> LoadedProgram::load(const tenon_cuda_image &image) {
  Program program = GPU_TRY(readProgram({static_cast<const char *>(image.code), image.code_size}));
  if (program.inputBytes.size() != image.input_count || program.outputBytes.size() != image.output_count)
    return damaged("its inputs and outputs are not those of its partition");
  GPU_CHECK(applyEmulationSetting(program));
  const bool emulated = program.moduleKind == ModuleKind::Host;
  const Gpu gpu = GPU_TRY(Gpu::open(emulated));
  if (gpu.architecture < oldestArchitecture)
    return problem(TENON_ERROR_UNSUPPORTED, gpu.name, " is sm_", gpu.architecture,
                   ", and Tenon needs a GPU of sm_", oldestArchitecture, " or later");
  const ContextScope scope(gpu);
  GPU_CHECK(scope.status());

  auto loaded = std::make_unique<LoadedProgram>();
  loaded->gpu = gpu;
  loaded->image = image;
  loaded->program = std::move(program);
  loaded->facts = {gpu.ordinal, loaded->gpu.name.c_str(), emulated, image.error_message_count != 0};
  GPU_CHECK(loadModule(*loaded));
  GPU_CHECK(loadCommands(*loaded, loaded->program.commands));
  GPU_CHECK(uploadWeights(*loaded));
  std::string().swap(loaded->program.source);
  return loaded;
}

Problem LoadedProgram::errorNumbered(uint32_t number) const {
  if (number == 0 || number > image.error_message_count)
    return problem(TENON_ERROR_INTERNAL, "the model's code returned the unknown error ", number);
  return {TENON_ERROR_INPUT, image.error_messages[number - 1]};
}

Problem problemOf(const LibraryError &error) {
  switch (error.kind) {
  case LibraryError::Kind::Unavailable:
    return {TENON_ERROR_UNSUPPORTED, error.what()};
  case LibraryError::Kind::Damaged:
    return {TENON_ERROR_FORMAT, error.what()};
  case LibraryError::Kind::OutOfMemory:
    return {TENON_ERROR_RESOURCES, error.what()};
  default:
    return {TENON_ERROR_INTERNAL, error.what()};
  }
}

} // namespace tenon::cuda
