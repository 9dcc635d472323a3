#include "nvdla/simulator/Sdp.h"

#include "nvdla/simulator/Arithmetic.h"

namespace tenon::nvdla {
namespace {

/// The precision whose atoms set the pace: int8 if either side of an integer step has it.
Precision processingPrecision(const SdpDescriptor &d) {
  return d.destinationPrecision == Precision::Int8 ? Precision::Int8 : d.sourcePrecision;
}

Status checkStageFields(const StageStep &step, bool isY, bool isFloat) {
  const SdpStage &stage = step.stage;
  NVDLA_CHECK(checkRange("enable", stage.enable, 0, 1));
  NVDLA_CHECK(checkRange("the choice of units", static_cast<int>(stage.units), 0, 3));
  NVDLA_CHECK(checkRange("the operand mode", static_cast<int>(stage.mode), 0, 2));
  NVDLA_CHECK(checkRange("the activation", static_cast<int>(stage.activation), 0, 3));
  NVDLA_REQUIRE(stage.activation != (isY ? Activation::Relu : Activation::Lut), "it has no {}",
                isY ? "ReLU" : "LUT");
  NVDLA_REQUIRE(stage.activation != Activation::Prelu || step.usesMultiplier, "PReLU needs the multiplier");
  if (step.usesAlu) {
    NVDLA_CHECK(checkRange("the ALU's operation", static_cast<int>(stage.alu), 0, 3));
    NVDLA_REQUIRE(stage.alu != AluOperation::Equal,
                  "the ALU's comparison is not simulated: it writes no tensor");
  }
  if (stage.mode == OperandMode::PerLayer && !isY) {
    if (step.usesAlu)
      NVDLA_CHECK(checkRange("the ALU's 16-bit operand", stage.aluOperand, INT16_MIN, UINT16_MAX));
    if (step.usesMultiplier)
      NVDLA_CHECK(
          checkRange("the multiplier's 16-bit operand", stage.multiplierOperand, INT16_MIN, UINT16_MAX));
  }
  if (isFloat)
    return {};
  if (!isY) {
    NVDLA_CHECK(checkRange("the left shift", step.usesAlu ? stage.shift : 0, 0, 63));
    return checkRange("the right shift", stage.truncate, 0, 63);
  }
  for (const Converter &converter : {stage.aluConverter, stage.multiplierConverter})
    if (converter.enable && stage.mode != OperandMode::PerLayer)
      NVDLA_CHECK(checkConverter("an operand's converter", converter, 32));
  return {};
}

Result<View> placeOperands(Planner &planner, const SdpStep &sdp, const StageStep &step, const Cube &cube,
                           std::string_view role) {
  const Precision stored = step.stage.precision;
  NVDLA_CHECK(checkRange("the operands' precision", static_cast<int>(stored), 0, 2));
  NVDLA_REQUIRE(stored != Precision::Int8 || processingPrecision(sdp.descriptor) == Precision::Int8,
                "one-byte operands need int8 data");
  View view = sdp.destination;
  view.start = 0;
  // The hardware knows only the operands' size, and reads them as the kind of number that it works in.
  view.precision = stored == Precision::Int8 ? stored : sdp.isFloat() ? Precision::Fp16 : Precision::Int16;
  view.atomChannels = planner.configuration.channelsPerAtom(processingPrecision(sdp.descriptor));
  view.elementStride = bytesOf(stored) * (step.usesAlu && step.usesMultiplier ? 2 : 1);
  view.pixelStride = view.atomChannels * view.elementStride;
  const uint32_t alignment = planner.configuration.atomBytes;
  if (step.stage.mode == OperandMode::PerElement) {
    view.lineStride = cube.lineStride;
    view.surfaceStride = cube.surfaceStride;
    return planner.place(cube, view, alignment, Use::Read, role);
  }
  NVDLA_CHECK(planner.checkKind(cube.kind, role));
  view.start = NVDLA_TRY(planner.place(cube.slot, {cube.offset, uint64_t{view.channels} * view.elementStride},
                                       alignment, Use::Read, role));
  view.surfaceStride = view.pixelStride;
  view.lineStride = view.pixelStride = 0;
  return view;
}

Result<StageStep> planStage(Planner &planner, const SdpStep &sdp, const SdpStage &stage, const Cube &cube,
                            bool isY, std::string_view role) {
  StageStep step{stage};
  if (!stage.enable)
    return step;
  NVDLA_REQUIRE(!isY || planner.configuration.hasYStage || planner.options.allowMissingYStage,
                "{} does not have this stage or its LUT", planner.configuration.name);
  step.usesAlu = stage.units == StageUnits::Alu || stage.units == StageUnits::Both;
  step.usesMultiplier = stage.units == StageUnits::Multiplier || stage.units == StageUnits::Both;
  NVDLA_CHECK(checkStageFields(step, isY, sdp.isFloat()));
  if (stage.mode != OperandMode::PerLayer && stage.units != StageUnits::None)
    step.operands = NVDLA_TRY(placeOperands(planner, sdp, step, cube, role));
  return step;
}

/// The source or the destination. SDP takes the size of both from the source's cube.
Result<View> placeData(Planner &planner, const SdpStep &step, Cube cube, const Cube &size,
                       Precision precision, Use use, std::string_view role) {
  cube.width = size.width;
  cube.height = size.height;
  cube.channels = static_cast<uint16_t>(step.processedChannels);
  const uint32_t atom = planner.configuration.atomBytes;
  const bool isBurst =
      size.width == 1 && size.height == 1 && step.descriptor.batch == 1 && cube.kind != MemoryKind::Stream;
  NVDLA_REQUIRE(
      !isBurst || cube.surfaceStride == atom,
      "the {} is one pixel, which SDP moves as packed atoms, but its surface stride is {} and not {}", role,
      cube.surfaceStride, atom);
  View view = cube.kind == MemoryKind::Stream ? planner.streamed(cube, precision)
                                              : NVDLA_TRY(planner.placeFeatures(cube, precision, use, role));
  view.channels = size.channels;
  return view;
}

Status planBatch(Planner &planner, const SdpOperation &operation) {
  const SdpDescriptor &d = operation.descriptor;
  NVDLA_CHECK(checkRange("the batch", d.batch, 1, planner.configuration.hasBatchMode ? 32 : 1));
  if (d.batch == 1)
    return {};
  const Cube &destination = operation.surface.destination;
  NVDLA_REQUIRE(operation.surface.source.kind == MemoryKind::Stream && destination.kind != MemoryKind::Stream,
                "a batch has to come from CONV and go to memory");
  Footprint item = planner.accesses.back().footprint;
  for (uint64_t i = 1; i < d.batch; ++i) {
    item.start = destination.offset + i * d.batchStride;
    (void)NVDLA_TRY(
        planner.place(destination.slot, item, planner.configuration.atomBytes, Use::Write, "destination"));
  }
  return {};
}

} // namespace

Result<SdpStep> planSdp(Planner &planner, const SdpOperation &operation) {
  const SdpDescriptor &d = operation.descriptor;
  const SdpSurface &s = operation.surface;
  SdpStep step{d};
  NVDLA_CHECK(planner.checkPrecision(d.sourcePrecision));
  NVDLA_CHECK(planner.checkPrecision(d.destinationPrecision));
  NVDLA_REQUIRE(!step.isFloat() || d.destinationPrecision != Precision::Int8,
                "SDP cannot turn fp16 into int8");
  NVDLA_REQUIRE(d.convMode != ConvMode::Winograd ||
                    (s.source.kind == MemoryKind::Stream && s.destination.kind != MemoryKind::Stream),
                "in Winograd mode SDP has to read from CONV and write to memory");
  if (!step.isFloat())
    NVDLA_CHECK(checkConverter("the output converter", d.outConverter, 32));
  NVDLA_CHECK(planner.checkSize(s.source, "source"));
  step.processedChannels =
      roundUp(s.source.channels, planner.configuration.channelsPerAtom(processingPrecision(d)));

  if (s.source.kind != MemoryKind::Stream)
    step.source =
        NVDLA_TRY(placeData(planner, step, s.source, s.source, d.sourcePrecision, Use::Read, "source"));
  step.destination = NVDLA_TRY(
      placeData(planner, step, s.destination, s.source, d.destinationPrecision, Use::Write, "destination"));
  NVDLA_CHECK(planBatch(planner, operation));

  const std::array<const SdpStage *, 3> stages = {&d.x1, &d.x2, &d.y};
  const std::array<const Cube *, 3> cubes = {&s.x1, &s.x2, &s.y};
  constexpr std::array<std::string_view, 3> names = {"X1", "X2", "Y"},
                                            roles = {"X1 operand", "X2 operand", "Y operand"};
  for (size_t i = 0; i < stages.size(); ++i) {
    const Result<StageStep> stage = planStage(planner, step, *stages[i], *cubes[i], i == 2, roles[i]);
    NVDLA_REQUIRE(stage.ok(), "stage {}: {}", names[i], stage.message());
    step.stages[i] = *stage;
  }
  if (d.y.enable && d.y.activation == Activation::Lut)
    step.lut = NVDLA_TRY(planner.lut(d.lut));
  return step;
}

} // namespace tenon::nvdla
