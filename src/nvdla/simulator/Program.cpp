#include "nvdla/simulator/ProgramState.h"

#include <algorithm>
#include <map>

namespace tenon::nvdla {
namespace {

/// Tasks can share their descriptors, so the size of the file does not bound these.
constexpr size_t mostLayers = 1 << 17;
constexpr uint64_t largestScratch = uint64_t{1} << 30;

Result<const Configuration *> chooseConfiguration(const std::optional<Note> &note,
                                                  const Configuration *asked) {
  if (!note) {
    NVDLA_REQUIRE(asked, "the loadable does not say which configuration it is for; give --config nv_full, "
                         "nv_large or nv_small");
    return asked;
  }
  const Configuration *noted = findConfiguration(note->configuration);
  NVDLA_REQUIRE(noted, "the loadable is for the unknown configuration {:?}", note->configuration);
  NVDLA_REQUIRE(!asked || asked->name == noted->name, "the loadable was compiled for {}, not for {}",
                noted->name, asked->name);
  return noted;
}

Result<std::vector<PlannedLayer>> readAndPlan(Planner planner) {
  if (planner.task.interface == Interface::Emu)
    return planTask(planner, NVDLA_TRY(readEmuTask(planner.loadable, planner.task)));
  const DlaTask task = NVDLA_TRY(readDlaTask(planner.loadable, planner.task));
  planner.luts = task.luts;
  return planTask(planner, task);
}

void annotate(Layer &layer, const Note &note) {
  for (const size_t op : layer.operations) {
    if (layer.task >= note.tasks.size() || op >= note.tasks[layer.task].size())
      continue;
    const OperationNote &noted = note.tasks[layer.task][op];
    layer.scale = noted.scale;
    for (const std::string &node : noted.nodes)
      if (std::find(layer.nodes.begin(), layer.nodes.end(), node) == layer.nodes.end())
        layer.nodes.push_back(node);
  }
}

/// Unpacks, once, the weights that neither the caller nor an operation can change.
Status unpackConstantWeights(const Loadable &loadable, const MemoryMap &map, std::vector<Step> &steps) {
  std::vector<bool> changes;
  changes.reserve(loadable.memories.size());
  for (const Memory &memory : loadable.memories)
    changes.push_back((memory.flags & Memory::input) || !(memory.flags & Memory::set));
  for (const Step &step : steps)
    for (const Access &access : step.accesses)
      if (access.use == Use::Write)
        changes[access.memory] = true;
  // Layers may read overlapping weights. Past this much, the rest are unpacked as they are needed.
  uint64_t budget = uint64_t{16} << 20;
  for (const Blob &blob : loadable.blobs)
    budget += 8 * blob.data.size();

  const Block memory = NVDLA_TRY(loadMemory(loadable, map));
  std::map<WeightSource, std::shared_ptr<const Block>> unpacked;
  for (Step &step : steps) {
    const auto changing = [&](const Access &a) { return a.use == Use::ReadWeights && changes[a.memory]; };
    if (!step.conv || std::any_of(step.accesses.begin(), step.accesses.end(), changing))
      continue;
    const WeightSource &source = step.conv->weightSource;
    std::shared_ptr<const Block> &weights = unpacked[source];
    if (!weights && unpackedBytes(source) <= budget) {
      budget -= unpackedBytes(source);
      weights = std::make_shared<const Block>(NVDLA_TRY(Block::allocate(unpackedBytes(source))));
      unpackWeights(source, memory.data(), weights->data());
    }
    step.conv->weights = weights;
  }
  return {};
}

std::vector<Port> portsOf(const std::vector<Binding> &bindings) {
  std::vector<Port> ports;
  ports.reserve(bindings.size());
  for (const Binding &binding : bindings)
    ports.push_back(binding.port);
  return ports;
}

} // namespace

Status Program::State::planTasks() {
  std::vector<bool> submitted(loadable.tasks.size());
  for (const std::vector<uint16_t> &submit : loadable.submits)
    for (const uint16_t id : submit) {
      NVDLA_REQUIRE(!submitted[id], "task {} is submitted twice", id);
      submitted[id] = true;
      auto planned = readAndPlan({*options.configuration, options, loadable, map, loadable.tasks[id]});
      NVDLA_REQUIRE(planned.ok(), "task {}: {}", id, planned.message());
      NVDLA_REQUIRE(layers.size() + planned->size() <= mostLayers, "the loadable has more than {} layers",
                    mostLayers);
      for (auto &[layer, step] : *planned) {
        layer.task = id;
        if (note)
          annotate(layer, *note);
        layers.push_back(std::move(layer));
        steps.push_back(std::move(step));
      }
    }
  return {};
}

Status Program::State::sizeScratch() {
  for (const Step &step : steps) {
    if (step.sdp && step.last) {
      View streamed = step.sdp->destination;
      streamed.channels = step.sdp->processedChannels;
      streamBytes = std::max(streamBytes, streamed.footprint().bytes());
    }
    if (step.conv)
      bufferBytes = std::max(bufferBytes, step.conv->bufferBytes());
    if (step.conv && !step.conv->weights)
      weightBytes = std::max(weightBytes, unpackedBytes(step.conv->weightSource));
  }
  const uint64_t largest = std::max({streamBytes, bufferBytes, weightBytes});
  NVDLA_REQUIRE(largest <= largestScratch,
                "a layer needs {} bytes of working space, and the simulator allows 1 GiB", largest);
  return {};
}

Result<Program> Program::load(std::span<const uint8_t> bytes, const SimulatorOptions &options) {
  return load(NVDLA_TRY(readLoadable(bytes)), options);
}

Result<Program> Program::load(Loadable loadable, const SimulatorOptions &options) {
  NVDLA_CHECK(checkReferences(loadable));
  const auto made = std::make_shared<State>(State{std::move(loadable), options});
  State &s = *made;
  s.note = NVDLA_TRY(readNote(s.loadable));
  s.options.configuration = NVDLA_TRY(chooseConfiguration(s.note, options.configuration));
  s.map = NVDLA_TRY(MemoryMap::of(s.loadable));
  const Configuration &hardware = *s.options.configuration;
  s.inputBindings =
      NVDLA_TRY(bindPorts(s.loadable, s.map, hardware, Memory::input, s.note ? &s.note->inputs : nullptr));
  s.outputBindings =
      NVDLA_TRY(bindPorts(s.loadable, s.map, hardware, Memory::output, s.note ? &s.note->outputs : nullptr));
  s.inputs = portsOf(s.inputBindings);
  s.outputs = portsOf(s.outputBindings);
  NVDLA_CHECK(s.planTasks());
  NVDLA_CHECK(unpackConstantWeights(s.loadable, s.map, s.steps));
  NVDLA_CHECK(s.sizeScratch());
  Program program;
  program.state = made;
  return program;
}

const Configuration &Program::configuration() const { return *state->options.configuration; }
bool Program::hasNote() const { return state->note.has_value(); }
const std::vector<Port> &Program::inputs() const { return state->inputs; }
const std::vector<Port> &Program::outputs() const { return state->outputs; }
const TensorDescriptor &Program::inputTensor(size_t index) const {
  return state->inputBindings[index].tensor;
}
const std::vector<Layer> &Program::layers() const { return state->layers; }

uint64_t Program::memoryBytes() const {
  uint64_t total = 0;
  for (const Memory &memory : state->loadable.memories)
    total += memory.size;
  return total;
}

} // namespace tenon::nvdla
