// The driver's functions for modules and launches. A module is a shared library.
#include "cuda/emulator/Driver.h"
#include "cuda/emulator/Fibers.h"
#include "cuda/emulator/Grid.h"
#include "cuda/emulator/SharedMemory.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <memory>
#include <span>

namespace tenon::cuda::api {

using namespace emulator;

namespace {

/// A kernel gets more only if it asks.
constexpr int defaultSharedBytes = 48 * 1024;
constexpr unsigned mostBlocksInX = 0x7fffffff, mostBlocksInYOrZ = 65535;
constexpr size_t mostArgumentBytes = 32764;

struct Library {
  void *handle = nullptr;
  const ModuleEntry *entry = nullptr;

  Library() = default;
  Library(const Library &) = delete;
  Library &operator=(const Library &) = delete;
  ~Library() {
    if (handle)
      dlclose(handle);
  }
};

int sharedBytesOn(int architecture) {
  if (architecture == 80 || architecture == 87)
    return 163 * 1024;
  return architecture >= 90 && architecture < 120 ? mostSharedBytes : 99 * 1024;
}

/// The dynamic linker knows a library by its path, even after that has come to mean another file.
int descriptorWithUnusedPath(int descriptor, std::string &path) {
  // A debugger opens the path too. With "self" it would read a descriptor of its own, and could hang.
  char process[16] = "";
  const bool hasNumber = readlink("/proc/self", process, sizeof process - 1) > 0;
  while (descriptor >= 0) {
    path = std::string("/proc/") + (hasNumber ? process : "self") + "/fd/" + std::to_string(descriptor);
    void *namesake = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!namesake)
      break;
    dlclose(namesake);
    const int next = fcntl(descriptor, F_DUPFD_CLOEXEC, descriptor + 1);
    close(descriptor);
    descriptor = next;
  }
  return descriptor;
}

bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR)
      return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

Code load(Library &library, const void *image) {
  if (std::memcmp(image, ELFMAG, SELFMAG) != 0)
    return refuse(errorInvalidImage, "the module was not built for the emulator");
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  const std::string_view bytes(static_cast<const char *>(image),
                               header.e_shoff + header.e_shnum * header.e_shentsize);

  std::string path;
  const int descriptor = descriptorWithUnusedPath(memfd_create("tenon-kernels", MFD_CLOEXEC), path);
  const bool written = descriptor >= 0 && writeAll(descriptor, bytes);
  library.handle = written ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  const std::string problem = library.handle ? "" : written ? dlerror() : std::strerror(errno);
  if (descriptor >= 0)
    close(descriptor);
  if (!library.handle)
    return refuse(errorInvalidImage, "the emulator cannot load the module: " + problem);

  auto *entry = static_cast<ModuleEntry *>(dlsym(library.handle, "tenonModule"));
  if (entry && entry->version > callsVersion)
    return refuse(errorInvalidImage, "the emulated kernels have version " + std::to_string(entry->version) +
                                         ", and this emulator runs up to version " +
                                         std::to_string(callsVersion) +
                                         "; use a newer Tenon, or compile them again");
  if (!entry || entry->version != callsVersion || entry->callsBytes > static_cast<int>(sizeof calls))
    return refuse(errorInvalidImage,
                  "the module is for another version of the emulator; compile the model again");
  entry->calls = &calls;
  library.entry = entry;
  return success;
}

} // namespace

struct OpaqueFunction {
  std::string name;
  KernelEntry entry;
  /// A graph keeps the code that it launches.
  std::shared_ptr<const Library> library;
  int mostSharedBytes = defaultSharedBytes;
};

struct OpaqueModule {
  std::shared_ptr<Library> library = std::make_shared<Library>();
  std::map<std::string, OpaqueFunction> functions;
};

namespace {

/// Empty if a GPU would accept the launch.
std::string brokenLimit(const LaunchConfig &config, const OpaqueFunction &function) {
  using std::to_string;
  if (config.gridX == 0 || config.gridY == 0 || config.gridZ == 0 || config.gridX > mostBlocksInX ||
      config.gridY > mostBlocksInYOrZ || config.gridZ > mostBlocksInYOrZ)
    return "no grid can have " + to_string(config.gridX) + " x " + to_string(config.gridY) + " x " +
           to_string(config.gridZ) + " blocks";
  if (config.blockY != 1 || config.blockZ != 1)
    return "its blocks must have one dimension";
  if (const unsigned most = std::min(mostThreads, function.entry.mostThreads);
      config.blockX == 0 || config.blockX > most)
    return "a block has " + to_string(config.blockX) + " threads, and may have 1 to " + to_string(most);
  if (config.sharedBytes > static_cast<unsigned>(function.mostSharedBytes))
    return "a block has " + to_string(config.sharedBytes) +
           " bytes of shared memory, and the function allows " + to_string(function.mostSharedBytes);
  if (static_cast<size_t>(function.entry.argumentBytes) > mostArgumentBytes)
    return "its arguments take more than " + to_string(mostArgumentBytes) + " bytes";
  return "";
}

/// Null unless there are as many bytes as the kernel takes.
const void *argumentsIn(void **parameters, void **extra, size_t expectedBytes) {
  if (parameters)
    return extra ? nullptr : parameters[0];
  const void *buffer = nullptr;
  size_t bytes = 0;
  for (; extra && extra[0]; extra += 2) {
    if (reinterpret_cast<uintptr_t>(extra[0]) == extraBuffer)
      buffer = extra[1];
    else if (reinterpret_cast<uintptr_t>(extra[0]) == extraBufferSize)
      bytes = *static_cast<const size_t *>(extra[1]);
  }
  return bytes == expectedBytes ? buffer : nullptr;
}

bool startsEarly(const LaunchConfig &config) {
  return std::ranges::any_of(std::span(config.attributes, config.attributeCount),
                             [](const LaunchAttribute &attribute) {
                               return attribute.id == launchStartsEarly && attribute.value[0] != 0;
                             });
}

} // namespace

Code cuModuleLoadData(Module *module, const void *image) {
  return inContext([&] {
    auto loaded = std::make_unique<OpaqueModule>();
    const Code code = load(*loaded->library, image);
    *module = code == success ? loaded.release() : nullptr;
    return code;
  });
}

Code cuModuleUnload(Module module) {
  return inContext([&] {
    delete module;
    return success;
  });
}

Code cuModuleGetFunction(Function *function, Module module, const char *name) {
  return inContext([&] {
    const auto *entry = static_cast<const KernelEntry *>(dlsym(module->library->handle, name));
    if (!entry)
      return refuse(errorNotFound, std::string("the module has no kernel ") + name);
    *function =
        &module->functions.try_emplace(name, OpaqueFunction{name, *entry, module->library}).first->second;
    return success;
  });
}

Code cuFuncGetAttribute(int *value, int attribute, Function function) {
  return inContext([&] {
    if (attribute != functionPtxVersion && attribute != functionSharedBytes)
      return refuse(errorInvalidValue, "the emulator has no function attribute " + std::to_string(attribute));
    *value =
        attribute == functionPtxVersion ? function->library->entry->architecture : function->mostSharedBytes;
    return success;
  });
}

Code cuFuncSetAttribute(Function function, int attribute, int value) {
  return inContext([&] {
    if (attribute != functionSharedBytes)
      return refuse(errorInvalidValue,
                    "the emulator cannot set function attribute " + std::to_string(attribute));
    const int architecture = function->library->entry->architecture;
    if (value < 0 || value > sharedBytesOn(architecture))
      return refuse(errorInvalidValue, "emulated kernel " + function->name + " asks for " +
                                           std::to_string(value) + " bytes of shared memory, and sm_" +
                                           std::to_string(architecture) + " has " +
                                           std::to_string(sharedBytesOn(architecture)));
    function->mostSharedBytes = value;
    return success;
  });
}

Code cuLaunchKernelEx(const LaunchConfig *config, Function function, void **parameters, void **extra) {
  return inContext([&] {
    const std::string subject = "emulated kernel " + function->name + ": ";
    if (const std::string limit = brokenLimit(*config, *function); !limit.empty())
      return refuse(errorInvalidValue, subject + limit);
    const size_t bytes = function->entry.argumentBytes;
    const void *arguments = argumentsIn(parameters, extra, bytes);
    if (!arguments)
      return refuse(errorInvalidValue, subject + "it takes " + std::to_string(bytes) + " bytes of arguments");

    GridLaunch launch{
        function->name,
        function->entry,
        {static_cast<int>(config->gridX), static_cast<int>(config->gridY), static_cast<int>(config->gridZ)},
        static_cast<int>(config->blockX),
        static_cast<int>(config->sharedBytes),
        startsEarly(*config),
        std::vector<unsigned long long>((bytes + 7) / 8)};
    std::memcpy(launch.arguments.data(), arguments, bytes);
    return submit(config->stream, [launch = std::move(launch), library = function->library] {
      const auto fault = runGrid(launch);
      return fault ? refuse(errorLaunchFailed, *fault) : success;
    });
  });
}

} // namespace tenon::cuda::api
