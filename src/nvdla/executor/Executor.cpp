// The simulator, as runtime/nvdla_abi.h asks for it.
#include "nvdla/simulator/Simulator.h"
#include "runtime/nvdla_abi.h"

#include <cstdio>
#include <new>

namespace tenon::nvdla {
namespace {

struct Machine {
  Program program;
  Device device;
};

std::nullptr_t report(const std::string &message, tenon_nvdla_problem *problem) {
  (void)std::snprintf(problem->text, sizeof problem->text, "%s", message.c_str());
  return nullptr;
}

/// The callers are C, which an exception must not reach.
template <typename Work>
auto unlessOutOfMemory(tenon_nvdla_problem *problem, Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    *problem = {"the memory that the NVDLA simulator needs " TENON_NVDLA_SHORTAGE};
    return {};
  }
}

void *load(const void *loadable, size_t size, tenon_nvdla_problem *problem) {
  return unlessOutOfMemory(problem, [&] {
    const Result<Program> program =
        Program::load(std::span(static_cast<const uint8_t *>(loadable), size), {});
    return program.ok() ? new Program(*program) : report(program.message(), problem);
  });
}

void release(void *program) { delete static_cast<Program *>(program); }

void *createDevice(const void *opaque, int threads, tenon_nvdla_problem *problem) {
  const Program &program = *static_cast<const Program *>(opaque);
  return unlessOutOfMemory(problem, [&] {
    Result<Device> device = Device::create(program, threads);
    return device.ok() ? new Machine{program, std::move(*device)} : report(device.message(), problem);
  });
}

void releaseDevice(void *machine) { delete static_cast<Machine *>(machine); }

Status runOn(Machine &machine, void *const *inputs, void *const *outputs) {
  for (size_t index = 0; const Port &port : machine.program.inputs()) {
    NVDLA_CHECK(machine.device.setInput(index, {static_cast<std::byte *>(inputs[index]), port.byteCount()}));
    ++index;
  }
  machine.device.run();
  for (size_t index = 0; const Port &port : machine.program.outputs()) {
    NVDLA_CHECK(
        machine.device.getOutput(index, {static_cast<std::byte *>(outputs[index]), port.byteCount()}));
    ++index;
  }
  return {};
}

int run(void *machine, void *const *inputs, void *const *outputs, tenon_nvdla_problem *problem) {
  return unlessOutOfMemory(problem, [&] {
    const Status status = runOn(*static_cast<Machine *>(machine), inputs, outputs);
    if (!status.ok())
      report(status.message(), problem);
    return status.ok() ? 1 : 0;
  });
}

} // namespace
} // namespace tenon::nvdla

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
extern "C" const tenon_nvdla_table tenon_nvdla_simulator = {
    TENON_NVDLA_VERSION,        tenon::nvdla::load,          tenon::nvdla::release,
    tenon::nvdla::createDevice, tenon::nvdla::releaseDevice, tenon::nvdla::run};
