// The records that NVDLA's firmware and the host's emulator read, byte for byte, in the current layout.
// Padding is spelled out, so a record can be copied to and from a blob as it is. Sizes are true counts unless
// a name says otherwise. A default-constructed record holds neutral values, not zeros.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace tenon::nvdla {

static_assert(std::endian::native == std::endian::little, "descriptors are little-endian");

/// An absent slot, operation or table.
inline constexpr int16_t noIndex = -1;

enum class Engine : uint8_t { Bdma, Conv, Sdp, Pdp, Cdp, Rubik };
inline constexpr int engineCount = 6;

enum class Precision : uint8_t { Int8, Int16, Fp16 };

constexpr uint32_t bytesOf(Precision precision) { return precision == Precision::Int8 ? 1 : 2; }

//===--- The task and its dependency graph ---===//

/// Lies at slot 0 of a DLA task. A slot is a position in the task's own address list.
struct NetworkDescriptor {
  int16_t operationsSlot = noIndex, surfacesSlot = noIndex, dependenciesSlot = noIndex, lutsSlot = noIndex;
  int16_t roiArraySlot = noIndex, roiSurfaceSlot = noIndex, statisticsSlot = noIndex, reserved = 0;
  std::array<int16_t, engineCount> firstOperation = {noIndex, noIndex, noIndex, noIndex, noIndex, noIndex};
  uint16_t roiCount = 1, operationCount = 0, lutCount = 0, addressCount = 0;
  int16_t inputLayer = 0;
  uint8_t dynamicRoi = 0, unused = 0;
};

enum class Event : uint8_t { None, Completed, Programmed, Enabled, WeightsFetched, DataFetched };

/// When `event` happens to the operation that holds the link, the count of operation `index` drops by one.
struct Link {
  int16_t index = noIndex;
  Event event = Event::Completed;
  uint8_t unused = 0;
};

struct Dependencies {
  int16_t index = 0;
  int8_t roiIndex = 0;
  Engine engine = Engine::Bdma;
  uint8_t count = 0; ///< Of the links that point here.
  std::array<uint8_t, 3> unused = {};
  std::array<Link, engineCount> consumers = {}; ///< By the consumer's engine.
  Link fusedParent;                             ///< The operation that streams into this one.
};

//===--- Shared parts ---===//

enum class MemoryKind : uint16_t { Dram, Sram, Stream };

struct Cube {
  MemoryKind kind = MemoryKind::Dram;
  int16_t slot = noIndex;
  uint32_t offset = 0, size = 0;
  uint16_t width = 0, height = 0, channels = 0, unused = 0;
  uint32_t lineStride = 0, surfaceStride = 0, planeStride = 0;
};

/// (x - offset) * scale / 2^truncate.
struct Converter {
  int16_t scale = 1;
  uint8_t truncate = 0, enable = 0;
  int32_t offset = 0;
};

/// The surface record of PDP, CDP and RUBIK.
struct SurfacePair {
  Cube source, destination;
};

//===--- CONV ---===//

enum class ConvMode : uint8_t { Direct, Winograd };
enum class WeightFormat : uint8_t { Dense, Compressed };

/// The formats that Tenon names. The others, up to `Feature`, are further kinds of pixel.
enum class PixelFormat : uint8_t {
  R8 = 0,
  R16 = 3,
  R16I = 4,
  R16F = 5,
  A16B16G16R16 = 6,
  A16B16G16R16F = 8,
  A8B8G8R8 = 12,
  Feature = 36,   ///< In a CONV descriptor, on every configuration. In a tensor, with 32-byte atoms.
  FeatureX8 = 37, ///< In a tensor only: 8-byte atoms.
};

struct ConvSurface {
  Cube weights, weightMask, weightGroupSizes, source, destination;
  std::array<uint32_t, 2> chromaOffset = {}; ///< An int64 that is aligned to four bytes only.
  uint32_t chromaLineStride = 0;
};

struct ConvDescriptor {
  ConvMode mode = ConvMode::Direct;
  uint8_t dataReuse = 0, weightReuse = 0, skipDataRelease = 0, skipWeightRelease = 0, unused0 = 0;
  uint16_t entriesPerSlice = 0;
  PixelFormat dataFormat = PixelFormat::Feature;
  uint8_t pixelMapping = 0;
  uint16_t fetchGrain = 1;
  std::array<uint8_t, 8> unused1 = {};
  uint8_t batch = 1;
  WeightFormat weightFormat = WeightFormat::Dense;
  uint8_t dataBanks = 0, weightBanks = 0;
  uint32_t batchStride = 0;
  uint8_t postExtension = 0, signedPixels = 0;
  uint16_t release = 0;
  uint16_t inputWidth = 0, inputHeight = 0, inputChannels = 0;
  uint16_t kernelWidth = 0, kernelHeight = 0, kernelChannels = 0;
  uint16_t outputWidth = 0, outputHeight = 0;
  uint32_t bytesPerKernel = 0;
  std::array<int16_t, 4> means = {};
  uint8_t useMeans = 0, strideX = 1, strideY = 1;
  uint8_t padLeft = 0, padRight = 0, padTop = 0, padBottom = 0, dilationX = 1, dilationY = 1;
  std::array<uint8_t, 2> unused2 = {};
  uint8_t winogradTruncate = 0;
  Precision inPrecision = Precision::Int8, outPrecision = Precision::Int8;
  int16_t padValue = 0;
  Converter inConverter, outConverter;
};

//===--- SDP ---===//

enum class AluOperation : uint8_t { Max, Min, Sum, Equal };
enum class StageUnits : uint8_t { None, Multiplier, Alu, Both };
enum class OperandMode : uint8_t { PerLayer, PerChannel, PerElement };
enum class Activation : uint8_t { None, Relu, Lut, Prelu };

struct SdpStage {
  uint8_t enable = 0;
  AluOperation alu = AluOperation::Sum;
  StageUnits units = StageUnits::None;
  OperandMode mode = OperandMode::PerLayer;
  Activation activation = Activation::None;
  uint8_t shift = 0, truncate = 0;
  Precision precision = Precision::Int16; ///< Of operands in memory.
  int32_t aluOperand = 0, multiplierOperand = 1;
  Converter aluConverter, multiplierConverter;
};

struct SdpSurface {
  Cube source, x1, x2, y, destination;
};

struct SdpDescriptor {
  Precision sourcePrecision = Precision::Int8, destinationPrecision = Precision::Int8;
  int16_t lut = noIndex;
  Converter outConverter;
  ConvMode convMode = ConvMode::Direct;
  uint8_t batch = 1;
  uint16_t unused = 0;
  uint32_t batchStride = 0;
  SdpStage x1, x2, y;
};

//===--- PDP, CDP, RUBIK, BDMA ---===//

enum class PoolMode : uint8_t { Average, Max, Min };

struct PdpDescriptor {
  uint16_t inWidthFirst = 0, inWidthMiddle = 0, inWidthLast = 0;
  uint16_t outWidthFirst = 0, outWidthMiddle = 0, outWidthLast = 0;
  uint8_t splits = 1;
  PoolMode mode = PoolMode::Max;
  uint8_t windowWidthMinusOne = 0, windowHeightMinusOne = 0, strideX = 1, strideY = 1;
  uint8_t padLeft = 0, padRight = 0, padTop = 0, padBottom = 0;
  Precision precision = Precision::Int8;
  uint8_t unused = 0;
  std::array<int32_t, 7> padMultiples = {}; ///< One to seven times the padding value.
};

struct CdpDescriptor {
  Precision inPrecision = Precision::Int8, outPrecision = Precision::Int8;
  int16_t lut = noIndex;
  Converter inConverter, outConverter;
  uint8_t localSize = 3, bypassSquareSum = 0, bypassMultiplier = 0, unused = 0;
};

enum class RubikMode : uint8_t { Contract, Split, Merge };

struct RubikDescriptor {
  RubikMode mode = RubikMode::Contract;
  Precision precision = Precision::Int8;
  uint8_t strideX = 1, strideY = 1;
};

struct BdmaTransfer {
  int16_t sourceSlot = 0, destinationSlot = 0;
  uint32_t lineSize = 0, lines = 0, sourceLineStride = 0, destinationLineStride = 0;
  uint32_t surfaces = 0, sourceSurfaceStride = 0, destinationSurfaceStride = 0;
};

struct BdmaSurface {
  uint8_t sourceKind = 0, destinationKind = 0; ///< As `MemoryKind`.
  uint16_t transferCount = 0;
  std::array<BdmaTransfer, 20> transfers = {};
};

struct BdmaDescriptor {
  uint16_t transferCount = 0, unused = 0;
};

//===--- Look-up tables ---===//

enum class LutTable : uint8_t { Le, Lo };
enum class LutMethod : uint8_t { Exponential, Linear };

/// scale / 2^shift. In fp16, `scale` holds the bits of the slope.
struct LutSlope {
  int16_t scale = 0;
  int8_t shift = 0;
  uint8_t unused = 0;
};

/// In fp16 the entries are fp16 bits, and the ends of the ranges are fp32 bits.
struct Lut {
  std::array<int16_t, 65> le = {};
  std::array<int16_t, 257> lo = {};
  int8_t leShift = 0; ///< The first exponent of an exponential table, or log2 of a linear table's step.
  uint8_t unused0 = 0;
  int8_t loShift = 0;
  uint8_t unused1 = 0;
  uint64_t leStart __attribute__((packed, aligned(4))) = 0, leEnd __attribute__((packed, aligned(4))) = 0;
  uint64_t loStart __attribute__((packed, aligned(4))) = 0, loEnd __attribute__((packed, aligned(4))) = 0;
  LutSlope leUnderflow, leOverflow, loUnderflow, loOverflow;
  LutTable hybridPriority = LutTable::Le, underflowPriority = LutTable::Le, overflowPriority = LutTable::Le;
  LutMethod leMethod = LutMethod::Linear;
};

//===--- The host's emulator ---===//

enum class EmuKind : uint8_t { Power, Softmax };
enum class EmuFormat : uint16_t { Int8 = 0, Int8X8 = 1, Int16 = 2, Fp16 = 3 };

/// Not byte for byte: the stored form is unaligned.
struct EmuBuffer {
  int16_t slot = noIndex;
  uint32_t offset = 0, size = 0;
  EmuFormat format = EmuFormat::Fp16;
  uint16_t width = 0, height = 0, channels = 0;
  uint32_t lineStride = 0, surfaceStride = 0;
};

/// Not byte for byte: this joins an operation and its buffers.
struct EmuOperation {
  EmuKind kind = EmuKind::Softmax;
  float inputScale = 1, outputScale = 1;
  float power = 1, scale = 1, shift = 0; ///< Power: (shift + scale * x) ^ power.
  uint8_t axis = 1;                      ///< Softmax: stored, and ignored.
  EmuBuffer source, destination;
};

static_assert(sizeof(NetworkDescriptor) == 40 && sizeof(Dependencies) == 36 && sizeof(Cube) == 32);
static_assert(sizeof(ConvSurface) == 172 && sizeof(ConvDescriptor) == 92 && sizeof(SdpDescriptor) == 116);
static_assert(sizeof(PdpDescriptor) == 52 && sizeof(CdpDescriptor) == 24 && sizeof(RubikDescriptor) == 4);
static_assert(sizeof(BdmaSurface) == 644 && sizeof(Lut) == 700);

} // namespace tenon::nvdla
