#include "targets/nvdla/emit/Emission.h"

#include "targets/nvdla/emit/Operations.h"
#include "targets/nvdla/emit/Tables.h"

namespace tenon::nvdla::compiler {
namespace {

/// Visits the work of one layer.
struct LayerWriter {
  const Network &network;
  const Layer &layer;
  Operations &operations;

  const Hardware &hardware() const { return network.hardware; }
  Extent extent() const { return network.extentOf(layer.output); }
  double inputScale() const { return network.maps[layer.input].scale; }
  double outputScale() const { return network.maps[layer.output].scale; }

  template <typename Visit>
  void forImages(Visit visit) const {
    for (int64_t image = 0; image < extent().n; ++image)
      visit(network.whole(layer.input, image), network.whole(layer.output, image));
  }

  void operator()(const Convolution &convolution) const {
    const StoredProgram stored = operations.store(programFor(network, layer), extent());
    for (const Block &block : blocksOf(convolution, network.extentOf(layer.input).c, hardware())) {
      const int64_t firstChannel = convolution.channelOf(block.firstFilter, hardware().lanes());
      const DenseShape shape{
          network.whole(layer.input, 0).someChannels(block.firstInputChannel, block.inputChannels),
          network.whole(layer.output, 0).someChannels(firstChannel, block.filters), convolution.rows,
          convolution.columns, network.maps[layer.input].isImage};
      const Kernels kernels = denseKernels(convolution, block, stored.program.filterFactors, hardware());
      operations.convolve(shape, extent().n, kernels.data(), stored);
    }
  }

  void operator()(const Pointwise & /*work*/) const {
    const StoredProgram stored = operations.store(programFor(network, layer), extent());
    forImages([&](const View &from, const View &to) { operations.pointwise(from, to, stored); });
  }

  void operator()(const Pooling &pooling) const {
    forImages([&](const View &from, const View &to) { operations.pool(from, to, pooling); });
  }

  void useTable(CdpDescriptor fields, const Lut &lut) const {
    fields.inPrecision = fields.outPrecision = hardware().precision;
    fields.inConverter.enable = fields.outConverter.enable = 1;
    forImages([&](const View &from, const View &to) { operations.lookUp(from, to, fields, lut); });
  }

  void operator()(const Lookup &lookup) const {
    useTable({.bypassSquareSum = 1, .bypassMultiplier = 1},
             lookupTable(lookup, inputScale(), outputScale()).lut);
  }

  void operator()(const ResponseNorm &norm) const {
    constexpr int maxShift = 31;
    const Table table = normTable(norm, inputScale(), hardware());
    useTable({.outConverter = converterFor(inputScale() * table.unit / outputScale(), maxShift),
              .localSize = static_cast<uint8_t>(norm.size)},
             table.lut);
  }

  void operator()(const Move &move) const {
    const StoredProgram copy{copyingProgram(hardware())};
    for (const Piece &piece : move.pieces)
      if (piece.kind == Piece::Pick)
        operations.convolve({piece.from, piece.to, piece.rows, piece.columns}, 1,
                            oneHotKernels(piece, hardware()).data(), copy);
      else if (piece.columns.stride > 1)
        operations.pool(piece.from, piece.to, {PoolMode::Max, piece.rows, piece.columns});
      else
        operations.pointwise(piece.kind == Piece::Zeros ? View() : piece.from, piece.to, copy);
  }

  void operator()(const Join &join) const {
    for (const auto &[map, corner] : join.parts) {
      const Map &part = network.maps[map];
      if (part.parent == layer.output && part.channelInParent == corner.c)
        continue;
      const StoredProgram copy{copyingProgram(hardware(), part.scale / outputScale())};
      for (int64_t image = 0; image < part.extent.n; ++image)
        operations.pointwise(network.whole(map, image),
                             network.whole(layer.output, corner.n + image)
                                 .someChannels(corner.c, part.extent.c)
                                 .region(corner.h, part.extent.h, corner.w, part.extent.w),
                             copy);
    }
  }

  void operator()(const Alias & /*work*/) const {}

  void operator()(const Softmax & /*work*/) const {
    forImages([&](const View &from, const View &to) { operations.softmax(from, to); });
  }
};

TensorDescriptor describeTensor(const Map &map, const Place &place, const Hardware &hardware) {
  TensorDescriptor tensor;
  tensor.size = map.extent.n * place.imageStride;
  tensor.type = hardware.isInt8() ? DataType::Int8 : DataType::Half;
  tensor.pixelFormat =
      hardware.atomBytes() == nvSmall.atomBytes ? PixelFormat::FeatureX8 : PixelFormat::Feature;
  tensor.n = map.extent.n;
  tensor.c = map.extent.c;
  tensor.h = map.extent.h;
  tensor.w = map.extent.w;
  tensor.strides[0] = hardware.elementBytes();
  tensor.strides[1] = place.lineStride;
  tensor.strides[2] = map.isImage ? 0 : place.surfaceStride;
  if (map.isImage) {
    tensor.format = DataFormat::Nhwc;
    tensor.category = DataCategory::Image;
    tensor.pixelFormat = hardware.isInt8() ? PixelFormat::A8B8G8R8 : PixelFormat::A16B16G16R16F;
    tensor.c = imageComponents;
  }
  return tensor;
}

void addPorts(const Network &network, const std::vector<MapId> &maps, uint16_t flag, std::vector<Port> &ports,
              Emitted &emitted, std::vector<uint16_t> &slots) {
  Loadable &loadable = emitted.loadable;
  for (size_t place = 0; place < maps.size(); ++place) {
    const Map &map = network.maps[maps[place]];
    ports[place].scale = map.scale;
    TensorDescriptor tensor = describeTensor(map, emitted.places[maps[place]], network.hardware);
    tensor.name = ports[place].name;
    tensor.memory = loadable.memories.size();
    slots.push_back(addMemory(loadable, {.flags = static_cast<uint16_t>(Memory::allocated | flag),
                                         .size = tensor.size,
                                         .bindId = static_cast<uint16_t>(place),
                                         .tensor = static_cast<uint16_t>(loadable.tensors.size())}));
    loadable.tensors.push_back(std::move(tensor));
  }
}

} // namespace

Result<Emitted> emit(const Network &network, Note note) {
  constexpr int64_t page = 4096;
  Constants constants;
  const MemoryPlan plan = planMemory(network, constants);
  NVDLA_REQUIRE(plan.poolSize <= INT32_MAX,
                "its feature maps need {} MiB at once, and a loadable addresses 2 GiB", plan.poolSize >> 20);
  Emitted emitted{.places = plan.places, .completions = std::vector<Moment>(network.maps.size())};
  Schedule schedule(plan.places);
  Operations operations(network, plan.places, constants, schedule);
  for (const Layer &layer : network.layers) {
    schedule.setNote({layer.nodes, network.maps[layer.output].scale});
    std::visit(LayerWriter{network, layer, operations}, layer.work);
    emitted.completions[layer.output] = schedule.last();
  }

  Loadable &loadable = emitted.loadable;
  constants.bytes.resize(std::max<int64_t>(std::ssize(constants.bytes), 1));
  // As in NVIDIA's loadables, the first memory is not used.
  std::vector<uint16_t> slots{addMemory(loadable, {.size = page})};
  slots.push_back(addBlobMemory(loadable, {.name = "tb-0", .data = std::move(constants.bytes)}));
  slots.push_back(addMemory(loadable, {.size = static_cast<uint64_t>(std::max(plan.poolSize, page))}));
  addPorts(network, network.inputs, Memory::input, note.inputs, emitted, slots);
  addPorts(network, network.outputs, Memory::output, note.outputs, emitted, slots);
  for (const uint16_t address : slots)
    emitted.memories.push_back(loadable.addresses[address].memory);
  for (const Schedule::Entry &entry : schedule.entries()) {
    NVDLA_CHECK(std::visit([&](const auto &task) { return appendTask(loadable, task, slots); }, entry.task));
    note.tasks.push_back(entry.notes);
  }
  note.configuration = network.hardware.configuration.name;
  attachNote(loadable, note);
  return emitted;
}

} // namespace tenon::nvdla::compiler
