#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/ProgramState.h"
#include "runtime/cpu_count.h"

namespace tenon::nvdla {
namespace {

LayerResult resultOf(const Step &step, const uint8_t *memory) {
  const View *view = step.result();
  if (!view)
    return {};
  const uint32_t items = step.sdp ? step.sdp->descriptor.batch : 1;
  LayerResult result{{items, view->channels, view->height, view->width}, view->precision};
  result.values.reserve(view->pixels() * view->channels * items);
  forEachElement(*view, items, step.sdp ? step.sdp->descriptor.batchStride : 0, view->channels,
                 [&](uint64_t at) { result.values.push_back(loadElement(memory + at, view->precision)); });
  return result;
}

} // namespace

struct Device::State {
  State(std::shared_ptr<const Program::State> program, unsigned threads)
      : program(std::move(program)), workers(threads) {}

  std::shared_ptr<const Program::State> program;
  Block memory, buffer, weights;
  Workers workers;
};

Device::Device(std::unique_ptr<State> state) : state(std::move(state)) {}
Device::Device(Device &&other) noexcept = default;
Device &Device::operator=(Device &&other) noexcept = default;
Device::~Device() = default;

Result<Device> Device::create(const Program &program, unsigned threads) {
  const Program::State &p = *program.state;
  auto state = std::make_unique<State>(
      program.state, std::min(threads ? threads : static_cast<unsigned>(tenon_host_cpu_count()), 256U));
  state->memory = NVDLA_TRY(loadMemory(p.loadable, p.map, p.streamBytes));
  state->buffer = NVDLA_TRY(Block::allocate(p.bufferBytes));
  state->weights = NVDLA_TRY(Block::allocate(p.weightBytes));
  return Device(std::move(state));
}

Status Device::setInput(size_t index, std::span<const std::byte> data) {
  const std::vector<Binding> &inputs = state->program->inputBindings;
  NVDLA_REQUIRE(index < inputs.size(), "there is no input {}: the loadable has {}", index, inputs.size());
  return writeInput(inputs[index], data, state->memory.data());
}

void Device::run(const Observer &observer) {
  const Program::State &program = *state->program;
  const Machine machine{state->memory.data(), state->buffer.data(), state->weights.data(), state->workers,
                        !program.options.portable && hasWideVectors()};
  for (size_t i = 0; i < program.steps.size(); ++i) {
    nvdla::run(program.steps[i], machine);
    if (observer)
      observer(program.layers[i], resultOf(program.steps[i], machine.memory));
  }
}

Status Device::getOutput(size_t index, std::span<std::byte> data) const {
  const std::vector<Binding> &outputs = state->program->outputBindings;
  NVDLA_REQUIRE(index < outputs.size(), "there is no output {}: the loadable has {}", index, outputs.size());
  return readOutput(outputs[index], state->memory.data(), data);
}

std::vector<uint8_t> Device::outputAsDimg(size_t index) const {
  return readAsDimg(state->program->outputBindings[index], state->memory.data());
}

std::span<const uint8_t> Device::memory(size_t id) const {
  return {state->memory.data() + state->program->map.starts[id], state->program->loadable.memories[id].size};
}

} // namespace tenon::nvdla
