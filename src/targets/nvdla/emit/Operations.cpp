#include "targets/nvdla/emit/Operations.h"

namespace tenon::nvdla::compiler {
namespace {

constexpr int64_t constantBytes = 2;
/// Fetching the weights again now and then lets a task end.
constexpr size_t longestReuse = 1024;

View inputOf(const View &from, const Band &rows, const Band &columns) {
  return from.region(rows.firstInput, rows.inputs, columns.firstInput, columns.inputs);
}

View outputOf(const View &to, const Band &rows, const Band &columns) {
  return to.region(rows.firstOutput, rows.outputs, columns.firstOutput, columns.outputs);
}

template <typename Descriptor>
void setWindows(Descriptor &descriptor, const Window &y, const Window &x, const Band &rows,
                const Band &columns) {
  descriptor.strideY = y.stride;
  descriptor.strideX = x.stride;
  descriptor.padTop = rows.before;
  descriptor.padBottom = rows.after;
  descriptor.padLeft = columns.before;
  descriptor.padRight = columns.after;
}

template <typename Visit>
void forChannels(const View &view, int64_t most, Visit visit) {
  for (int64_t first = 0; first < view.channels; first += most)
    visit(first, std::min(most, view.channels - first));
}

const SdpStage &stageOf(const SdpProgram &program, size_t stage) {
  return stage == 0 ? program.descriptor.x1 : program.descriptor.x2;
}

} // namespace

Cube Operations::packedCube(const View &view, MemoryKind kind) const {
  Cube cube{kind};
  cube.width = view.width;
  cube.height = view.height;
  cube.channels = view.channels;
  cube.lineStride = view.width * hardware.atomBytes();
  cube.surfaceStride = view.height * cube.lineStride;
  cube.size = divideUp(view.channels, hardware.lanes()) * cube.surfaceStride;
  return cube;
}

Cube Operations::cubeOf(const View &view) const {
  const Place &place = places[view.map];
  Cube cube = packedCube(view, MemoryKind::Dram);
  cube.slot = place.slot;
  const int64_t start = place.offset + view.image * place.imageStride;
  if (network.maps[view.map].isImage) {
    cube.offset = start + view.pixel / view.rowStep * place.lineStride;
    cube.channels = imageComponents;
    cube.lineStride = place.lineStride;
    cube.surfaceStride = 0;
    cube.size = view.height * place.lineStride;
    return cube;
  }
  cube.offset =
      start + view.channel / hardware.lanes() * place.surfaceStride + view.pixel * hardware.atomBytes();
  if (view.height > 1)
    cube.lineStride = view.rowStep * hardware.atomBytes();
  // SDP wants a single atom described as packed.
  if (view.height * view.width > 1 || view.channels > hardware.lanes())
    cube.surfaceStride = place.surfaceStride;
  return cube;
}

/// The hardware takes the surfaces of a cube with one pixel to be next to each other, whatever their stride.
bool Operations::isStrayPixel(const View &view) const {
  return view.map != noMap && view.height * view.width == 1 && network.extentOf(view.map).plane() > 1 &&
         view.channels > hardware.lanes();
}

StoredProgram Operations::store(SdpProgram program, const Extent &result) {
  StoredProgram stored{std::move(program)};
  for (size_t stage = 0; stage < stored.offsets.size(); ++stage) {
    const std::vector<int16_t> &numbers = stored.program.operands[stage].constants;
    if (numbers.empty())
      continue;
    const bool isCube = stageOf(stored.program, stage).mode == OperandMode::PerElement;
    // Constants by channel are a plain array, with room for a whole last atom of pairs.
    stored.offsets[stage] = constants.add(
        isCube ? packAtoms(numbers, result, hardware.lanes(), constantBytes)
               : packAtoms(numbers, {1, std::ssize(numbers)}, 2 * hardware.lanes(), constantBytes));
  }
  return stored;
}

Cube Operations::operandCube(const StoredProgram &program, size_t stage, const View &to) const {
  const SdpStage &fields = stageOf(program.program, stage);
  if (fields.mode == OperandMode::PerLayer)
    return {};
  const bool isCube = fields.mode == OperandMode::PerElement;
  View view = isCube ? to : View{noMap, to.image, to.channel, 0, to.channels};
  view.map = program.program.operands[stage].map;
  if (view.map != noMap)
    return cubeOf(view);

  const int64_t bytes = constantBytes * (fields.units == StageUnits::Both ? 2 : 1),
                atom = hardware.lanes() * bytes;
  const Extent extent = network.extentOf(to.map);
  Cube cube = packedCube(view, MemoryKind::Dram);
  cube.slot = constantsSlot;
  cube.lineStride = (view.height > 1 ? view.rowStep : view.width) * atom;
  cube.surfaceStride = (isCube ? extent.plane() : 1) * atom;
  cube.size = isCube ? cube.size / hardware.atomBytes() * atom : to.channels * bytes;
  const int64_t surface =
      (isCube ? to.image * divideUp(extent.c, hardware.lanes()) : 0) + to.channel / hardware.lanes();
  cube.offset = program.offsets[stage] + surface * cube.surfaceStride + view.pixel * atom;
  if (view.height * view.width == 1)
    cube.surfaceStride = atom;
  return cube;
}

void Operations::addSdp(const Cube &source, MapId read, const View &to, const StoredProgram &program) {
  const SdpSurface surface{source, operandCube(program, 0, to), operandCube(program, 1, to), {}, cubeOf(to)};
  std::vector<MapId> reads{read, program.program.operands[0].map, program.program.operands[1].map};
  std::erase(reads, noMap);
  schedule.add({SdpOperation{program.program.descriptor, surface}}, program.program.lut, reads, to.map);
}

ConvOperation Operations::describeTile(const DenseShape &shape, const Band &rows, const Band &columns) const {
  ConvOperation operation;
  auto &[fields, surface] = operation;
  surface.source = cubeOf(inputOf(shape.from, rows, columns));
  surface.destination = packedCube(outputOf(shape.to, rows, columns), MemoryKind::Stream);
  setWindows(fields, shape.rows, shape.columns, rows, columns);
  fields.dilationY = shape.rows.dilation;
  fields.dilationX = shape.columns.dilation;
  fields.entriesPerSlice = entriesPerSlice(shape, columns, hardware);
  fields.release = fields.inputHeight = rows.inputs;
  fields.inputWidth = columns.inputs;
  fields.inputChannels = surface.source.channels;
  fields.outputHeight = rows.outputs;
  fields.outputWidth = columns.outputs;
  fields.kernelHeight = surface.weights.height = shape.rows.size;
  fields.kernelWidth = surface.weights.width = shape.isImage ? 1 : shape.columns.size;
  fields.kernelChannels = surface.weights.channels =
      fields.inputChannels * (shape.isImage ? shape.columns.size : 1);
  fields.bytesPerKernel = shape.kernelSize() * hardware.elementBytes();
  fields.inPrecision = fields.outPrecision = hardware.precision;
  fields.signedPixels = 1;
  fields.outConverter.enable = 1;
  if (shape.isImage)
    fields.dataFormat = hardware.isInt8() ? PixelFormat::A8B8G8R8 : PixelFormat::A16B16G16R16F;
  return operation;
}

void Operations::convolve(const DenseShape &shape, int64_t images, const int16_t *kernels,
                          const StoredProgram &program) {
  const BufferPlan plan = *planBuffer(shape, hardware);
  const std::vector<Band> rowBands = bandsOf(shape.rows, shape.from.height, shape.to.height, plan.rows);
  const std::vector<Band> columnBands =
      bandsOf(shape.columns, shape.from.width, shape.to.width, plan.columns);
  if (isStrayPixel(outputOf(shape.to, rowBands.back(), columnBands.back()))) {
    forChannels(shape.to, hardware.lanes(), [&](int64_t first, int64_t count) {
      DenseShape part = shape;
      part.to = shape.to.someChannels(first, count);
      convolve(part, images, kernels + first * shape.from.channels * shape.rows.size * shape.columns.size,
               program);
    });
    return;
  }
  const std::vector<uint8_t> weights = packKernels(kernels, shape, hardware);
  const int64_t offset = constants.add(weights);
  const size_t count = images * rowBands.size() * columnBands.size();
  size_t done = 0;
  for (DenseShape image = shape; done < count; ++image.from.image, ++image.to.image)
    for (const Band &rows : rowBands)
      for (const Band &columns : columnBands) {
        ConvOperation operation = describeTile(image, rows, columns);
        auto &[fields, surface] = operation;
        surface.weights.slot = constantsSlot;
        surface.weights.offset = offset;
        surface.weights.size = weights.size();
        fields.dataBanks = plan.dataBanks;
        fields.weightBanks = plan.weightBanks;
        fields.weightReuse = plan.keepsWeights && done % longestReuse != 0;
        ++done;
        fields.skipWeightRelease = plan.keepsWeights && done % longestReuse != 0 && done < count;
        schedule.addConvolution(operation, shape.from.map);
        addSdp(surface.destination, noMap, outputOf(image.to, rows, columns), program);
      }
}

void Operations::pointwise(const View &from, const View &to, const StoredProgram &program) {
  forChannels(to, isStrayPixel(from) || isStrayPixel(to) ? hardware.lanes() : maxExtent,
              [&](int64_t first, int64_t count) {
                const View part = to.someChannels(first, count);
                Cube source = from.map == noMap ? packedCube(part, MemoryKind::Dram)
                                                : cubeOf(from.someChannels(first, count));
                if (from.map == noMap) {
                  source.slot = constantsSlot;
                  source.offset = constants.add(std::vector<uint8_t>(source.size));
                }
                addSdp(source, from.map, part, program);
              });
}

void Operations::pool(const View &from, const View &to, const Pooling &pooling) {
  const Band rows = bandsOf(pooling.rows, from.height, to.height, to.height).front();
  for (const Band &columns : bandsOf(pooling.columns, from.width, to.width, widestPool(pooling.rows))) {
    PdpDescriptor fields;
    setWindows(fields, pooling.rows, pooling.columns, rows, columns);
    fields.mode = pooling.mode;
    fields.windowHeightMinusOne = pooling.rows.size - 1;
    fields.windowWidthMinusOne = pooling.columns.size - 1;
    fields.precision = hardware.precision;
    const View source = inputOf(from, rows, columns), result = outputOf(to, rows, columns);
    const bool isStray = isStrayPixel(source) || isStrayPixel(result);
    forChannels(result, isStray ? hardware.lanes() : maxExtent, [&](int64_t first, int64_t count) {
      const SurfacePair surface{cubeOf(source.someChannels(first, count)),
                                cubeOf(result.someChannels(first, count))};
      schedule.add({PdpOperation{fields, surface}}, std::nullopt, {from.map}, to.map);
    });
  }
}

void Operations::lookUp(const View &from, const View &to, const CdpDescriptor &descriptor, const Lut &lut) {
  forChannels(to, maxExtent, [&](int64_t first, int64_t count) {
    const SurfacePair surface{cubeOf(from.someChannels(first, count)), cubeOf(to.someChannels(first, count))};
    schedule.add({CdpOperation{descriptor, surface}}, lut, {from.map}, to.map);
  });
}

void Operations::softmax(const View &from, const View &to) {
  const EmuFormat format = !hardware.isInt8()                          ? EmuFormat::Fp16
                           : hardware.atomBytes() == nvSmall.atomBytes ? EmuFormat::Int8X8
                                                                       : EmuFormat::Int8;
  auto bufferOf = [&](const View &view) {
    const Cube cube = cubeOf(view);
    return EmuBuffer{cube.slot,     cube.offset,     cube.size,         format, 1, 1,
                     cube.channels, cube.lineStride, cube.surfaceStride};
  };
  schedule.addHost({.kind = EmuKind::Softmax,
                    .inputScale = static_cast<float>(network.maps[from.map].scale),
                    .outputScale = static_cast<float>(network.maps[to.map].scale),
                    .source = bufferOf(from),
                    .destination = bufferOf(to)});
}

} // namespace tenon::nvdla::compiler
