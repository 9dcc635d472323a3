#include "unit/nvdla/Sketch.h"

#include "nvdla/simulator/Arithmetic.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace tenon::nvdla {

std::vector<uint8_t> encode(const std::vector<float> &values, Precision precision) {
  std::vector<uint8_t> bytes(values.size() * bytesOf(precision));
  for (size_t i = 0; i < values.size(); ++i)
    storeBits(&bytes[i * bytesOf(precision)], precision,
              precision == Precision::Fp16 ? toHalfKeepingInfinity(values[i])
                                           : static_cast<int64_t>(values[i]));
  return bytes;
}

Cube streamOf(Cube cube) {
  cube.kind = MemoryKind::Stream;
  cube.slot = noIndex;
  return cube;
}

Cube Sketch::addCube(Memory memory) {
  const auto size = static_cast<uint32_t>(memory.size);
  slots.push_back(addMemory(loadable, std::move(memory)));
  return {.slot = static_cast<int16_t>(slots.size() - 1), .size = size};
}

Cube Sketch::constant(std::vector<uint8_t> bytes) {
  bytes.resize(roundUp(bytes.size(), hardware.entryBytes));
  const Blob &blob =
      loadable.blobs.emplace_back(Blob{.name = fmt::format("tb-{}", slots.size()), .data = std::move(bytes)});
  return addCube(
      {.flags = Memory::allocated | Memory::set, .size = blob.data.size(), .contents = {{blob.name}}});
}

Cube Sketch::features(int channels, int height, int width, const std::vector<float> &values) {
  const size_t atom = hardware.atomBytes, perAtom = hardware.channelsPerAtom(precision),
               size = bytesOf(precision);
  const size_t pixels = static_cast<size_t>(height) * width;
  const std::vector<uint8_t> dense = encode(values, precision);
  std::vector<uint8_t> bytes(ceilDiv(channels, perAtom) * pixels * atom);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t c = i / pixels;
    std::memcpy(&bytes[(c / perAtom * pixels + i % pixels) * atom + c % perAtom * size], &dense[i * size],
                size);
  }
  Cube cube = values.empty() ? addCube({.size = bytes.size()}) : constant(bytes);
  cube.channels = channels;
  cube.height = height;
  cube.width = width;
  cube.lineStride = width * atom;
  cube.surfaceStride = pixels * atom;
  return cube;
}

Cube Sketch::port(uint16_t flag, int channels, int height, int width, int batch) {
  const Cube cube = features(channels, height, width);
  Memory &memory = loadable.memories.back();
  memory.bindId = std::ranges::count_if(loadable.memories, [&](const Memory &m) { return m.flags & flag; });
  memory.flags |= flag;
  memory.size *= batch;
  memory.tensor = loadable.tensors.size();
  loadable.tensors.push_back(
      {.name = flag == Memory::input ? "in" : "out",
       .memory = static_cast<uint16_t>(loadable.memories.size() - 1),
       .size = memory.size,
       .type = precision == Precision::Int8    ? DataType::Int8
               : precision == Precision::Int16 ? DataType::Int16
                                               : DataType::Half,
       .pixelFormat = hardware.atomBytes == 8 ? PixelFormat::FeatureX8 : PixelFormat::Feature,
       .n = batch,
       .c = channels,
       .h = height,
       .w = width,
       .strides = {bytesOf(precision), cube.lineStride, cube.surfaceStride}});
  return cube;
}

ConvOperation Sketch::conv(const Cube &source, int kernels, int side, const std::vector<float> &weights,
                           int padding) {
  const int channels = source.channels, atomicK = hardware.atomicK(precision), atomicC = hardware.atomicC;
  std::vector<float> ordered;
  for (int group = 0; group < kernels; group += atomicK)
    for (int block = 0; block < channels; block += atomicC)
      for (int tap = 0; tap < side * side; ++tap)
        for (int k = group; k < std::min(group + atomicK, kernels); ++k)
          for (int c = block; c < std::min(block + atomicC, channels); ++c)
            ordered.push_back(weights.empty() ? 1 : weights[(k * channels + c) * side * side + tap]);

  ConvOperation op;
  auto &[d, s] = op;
  s.source = source;
  s.weights = constant(encode(ordered, precision));
  d.inPrecision = d.outPrecision = precision;
  d.inputWidth = source.width;
  d.inputHeight = d.release = source.height;
  d.inputChannels = d.kernelChannels = channels;
  d.kernelWidth = d.kernelHeight = side;
  d.padLeft = d.padRight = d.padTop = d.padBottom = padding;
  d.outputWidth = source.width + 2 * padding - side + 1;
  d.outputHeight = source.height + 2 * padding - side + 1;
  d.bytesPerKernel = side * side * channels * bytesOf(precision);
  const uint64_t atoms = ceilDiv(channels, hardware.channelsPerAtom(precision)),
                 perEntry = hardware.entryBytes / hardware.atomBytes;
  d.entriesPerSlice = ceilDiv((atoms % perEntry == 3 ? atoms + 1 : atoms) * source.width, perEntry);
  d.dataBanks = d.weightBanks = hardware.banks / 2;
  s.destination = streamOf({.width = d.outputWidth,
                            .height = d.outputHeight,
                            .channels = static_cast<uint16_t>(kernels),
                            .lineStride = d.outputWidth * hardware.atomBytes});
  return op;
}

SdpOperation Sketch::sdp(const Cube &source, const Cube &destination) const {
  return {{.sourcePrecision = precision, .destinationPrecision = precision},
          {.source = source, .destination = destination}};
}

PdpOperation Sketch::pdp(const Cube &source, const Cube &destination, PoolMode mode, int side,
                         int stride) const {
  PdpOperation op{{.mode = mode, .precision = precision}, {source, destination}};
  op.descriptor.windowWidthMinusOne = op.descriptor.windowHeightMinusOne = side - 1;
  op.descriptor.strideX = op.descriptor.strideY = stride;
  return op;
}

int Sketch::add(const decltype(Operation::work) &work) {
  const int index = static_cast<int>(task.operations.size());
  task.operations.push_back({work});
  const auto latest = [&](size_t engine) {
    int found = index - 1;
    while (found >= 0 && task.operations[found].work.index() != engine)
      --found;
    return found;
  };
  if (const int previous = latest(work.index()); previous >= 0)
    link(previous, index, Event::Programmed);
  const bool listens = std::visit(
      [](const auto &w) {
        if constexpr (requires { w.surface.source; })
          return w.surface.source.kind == MemoryKind::Stream;
        return false;
      },
      work);
  if (const int parent = latest(work.index() - 1); listens && parent >= 0) {
    link(parent, index, Event::Programmed);
    task.operations[index].dependencies.fusedParent = {static_cast<int16_t>(parent), Event::Enabled};
  }
  return index;
}

void Sketch::link(int from, int to, Event event) {
  task.operations[from].dependencies.consumers[task.operations[to].work.index()] = {static_cast<int16_t>(to),
                                                                                    event};
}

Loadable Sketch::finish() const {
  Loadable result = loadable;
  EXPECT_TRUE(task.operations.empty() || appendTask(result, task, slots).ok());
  EXPECT_TRUE(hostTask.operations.empty() || appendTask(result, hostTask, slots).ok());
  if (note)
    attachNote(result, *note);
  return result;
}

Result<Program> Sketch::load(SimulatorOptions options) const {
  options.configuration = options.configuration ? options.configuration : &hardware;
  return Program::load(NVDLA_TRY(writeLoadable(finish())), options);
}

std::vector<float> Sketch::run(SimulatorOptions options, unsigned threads) const {
  const Result<Program> program = load(options);
  EXPECT_TRUE(program.ok()) << program.message();
  std::vector<float> values;
  if (program.ok())
    Device::create(*program, threads)->run([&](const Layer & /*layer*/, const LayerResult &result) {
      values = result.values;
    });
  return values;
}

} // namespace tenon::nvdla
