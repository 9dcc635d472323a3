#include "unit/nvdla/Trace.h"

#include "nvdla/simulator/Arithmetic.h"

#include <fstream>
#include <map>
#include <sstream>
#include <utility>

namespace tenon::nvdla {
namespace {

namespace fs = std::filesystem;

uint64_t number(const std::string &text) { return std::stoull(text, nullptr, 0); }

std::vector<std::string> wordsOf(std::string line) {
  std::ranges::replace_if(line, [](char c) { return std::strchr("(){},;:\"#", c); }, ' ');
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// Reads both forms of data file: lines of bytes, and lines with an offset, a size and a payload.
std::vector<uint8_t> readData(const fs::path &path) {
  std::vector<uint8_t> bytes;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const size_t payload = line.find("payload:"), start = line.find_first_not_of(' ');
    if (payload == std::string::npos && (start == std::string::npos || line.compare(start, 2, "0x") != 0))
      continue;
    size_t at =
        payload == std::string::npos ? bytes.size() : std::strtoull(&line[line.find(':') + 1], nullptr, 0);
    char *next = &line[payload == std::string::npos ? 0 : payload + 8];
    for (const char *before = nullptr; before != next; ++at) {
      before = next;
      const auto byte = static_cast<uint8_t>(std::strtoul(before, &next, 16));
      if (before != next && at >= bytes.size())
        bytes.resize(at + 1);
      if (before != next)
        bytes[at] = byte;
    }
  }
  return bytes;
}

class Mapper {
public:
  explicit Mapper(const Configuration &hardware) : trace{Sketch(hardware)} {}

  Trace map(const fs::path &folder) && {
    const fs::path transactions = folder / "input.txn";
    std::ifstream file(fs::exists(transactions) ? transactions
                                                : folder / (folder.filename().string() + ".cfg"));
    for (std::string line; std::getline(file, line);)
      if (const std::vector<std::string> words = wordsOf(line); words.size() >= 3 && line[0] != '#')
        obey(folder, words);
    createMemories();
    if (field("CDMA.D_OP_ENABLE"))
      trace.sketch.add(conv());
    if (field("SDP.D_OP_ENABLE"))
      trace.sketch.add(sdp());
    if (field("PDP.D_OP_ENABLE"))
      trace.sketch.add(pdp());
    if (field("CDP.D_OP_ENABLE"))
      trace.sketch.add(cdp());
    const Cube checked = cubeAt(checkedAddress);
    trace.memory = checked.slot - 1;
    trace.offset = checked.offset;
    return std::move(trace);
  }

private:
  void obey(const fs::path &folder, const std::vector<std::string> &w) {
    if (w[0] == "reg_write")
      write(w[1], number(w[2]));
    else if (w[0] == "write_reg" && w.size() > 3)
      write(w[3], number(w[2]));
    else if (w[0] == "mem_init")
      stores.emplace_back(number(w[2]), std::vector<uint8_t>(number(w[3])));
    else if (w[0] == "mem_load" || w[0] == "load_mem")
      stores.emplace_back(number(w[w[0] == "mem_load" ? 2 : 1]), readData(folder / w[3]));
    if (w[0] == "check_crc") {
      checkedAddress = number(w[3]);
      trace.size = number(w[4]);
      trace.crc = number(w[5]);
    } else if (w[0] == "dump_mem") {
      checkedAddress = number(w[1]);
      trace.size = number(w[2]);
      trace.expected = readData(folder / w[3]);
    }
  }

  void write(const std::string &name, uint32_t value) {
    if (name.find("S_LUT_ACCESS_CFG") != std::string::npos) {
      writesLo = value >> 16 & 1;
      entry = value & 0x3ff;
    } else if (name.find("S_LUT_ACCESS_DATA") == std::string::npos) {
      registers.emplace_back(name, value);
    } else if (entry < (writesLo ? table.lo.size() : table.le.size())) {
      (writesLo ? table.lo.data() : table.le.data())[entry++] = static_cast<int16_t>(value);
    }
  }

  /// Of the last value written. In a `.txn` file a remark may follow the name without a space.
  uint32_t field(const std::string &name, int first = 0, int bits = 32) const {
    const std::string prefix = "NVDLA_" + name + "_0";
    for (auto written = registers.rbegin(); written != registers.rend(); ++written)
      if (written->first.starts_with(prefix))
        return written->second >> first & ((uint64_t{1} << bits) - 1);
    return 0;
  }
  uint32_t count(const std::string &name, int first = 0, int bits = 13) const {
    return field(name, first, bits) + 1;
  }

  /// One memory for each cluster of the addresses that the trace fills or checks.
  void createMemories() {
    constexpr uint64_t margin = 1 << 18;
    std::map<uint64_t, uint64_t> ranges = {{checkedAddress, checkedAddress + trace.size}}, clusters;
    for (const auto &[address, bytes] : stores)
      ranges[address] = std::max(ranges[address], address + bytes.size());
    for (const auto &[start, end] : ranges) {
      const uint64_t low = (start - std::min(start, margin)) / 4096 * 4096;
      uint64_t &last =
          clusters.empty() || low > clusters.rbegin()->second ? clusters[low] : clusters.rbegin()->second;
      last = std::max(last, end + margin);
    }
    for (const auto &[start, end] : clusters) {
      std::vector<uint8_t> image(end - start);
      for (const auto &[address, bytes] : stores)
        if (address >= start && address < end)
          std::ranges::copy(bytes, &image[address - start]);
      slotsByStart[start] = trace.sketch.constant(std::move(image)).slot;
    }
  }

  Cube cubeAt(uint64_t address) const {
    const auto after = slotsByStart.upper_bound(address);
    if (after == slotsByStart.begin())
      return {};
    return {.slot = std::prev(after)->second,
            .offset = static_cast<uint32_t>(address - std::prev(after)->first)};
  }

  /// `size`, at the address and with the strides in the registers that start with `prefix`.
  Cube cube(const std::string &prefix, Cube size) const {
    const Cube place = cubeAt(field(prefix + "_BASE_ADDR_LOW"));
    size.slot = place.slot;
    size.offset = place.offset;
    size.lineStride = field(prefix + "_LINE_STRIDE");
    size.surfaceStride = field(prefix + "_SURFACE_STRIDE");
    return size;
  }

  static Cube sized(uint16_t width, uint16_t height, uint16_t channels) {
    return {.width = width, .height = height, .channels = channels};
  }
  Cube sizeOf(const std::string &prefix) const {
    return sized(count(prefix + "_WIDTH"), count(prefix + "_HEIGHT"), count(prefix + "_CHANNEL"));
  }

  Converter converter(const std::string &prefix, const std::string &shift, int offsetBits = 32,
                      int shiftBits = 6, const std::string &suffix = "") const {
    return {static_cast<int16_t>(field(prefix + "_SCALE" + suffix)),
            static_cast<uint8_t>(field(prefix + shift + suffix, 0, shiftBits)), 1,
            static_cast<int32_t>(field(prefix + "_OFFSET" + suffix, 0, offsetBits))};
  }

  int16_t addLut(const std::string &unit) {
    const auto end = [&](const std::string &name) {
      const std::string prefix = unit + ".S_LUT_" + name;
      return unit == "SDP" ? field(prefix) : uint64_t{field(prefix + "_HIGH")} << 32 | field(prefix + "_LOW");
    };
    const auto slope = [&](const std::string &name, int side) {
      return LutSlope{static_cast<int16_t>(field(unit + ".S_LUT_" + name + "_SLOPE_SCALE", 16 * side, 16)),
                      static_cast<int8_t>(field(unit + ".S_LUT_" + name + "_SLOPE_SHIFT", 5 * side, 5))};
    };
    Lut &lut = trace.sketch.task.luts.emplace_back(table);
    lut.leMethod = static_cast<LutMethod>(field(unit + ".S_LUT_CFG", 0, 1));
    lut.underflowPriority = static_cast<LutTable>(field(unit + ".S_LUT_CFG", 4, 1));
    lut.overflowPriority = static_cast<LutTable>(field(unit + ".S_LUT_CFG", 5, 1));
    lut.hybridPriority = static_cast<LutTable>(field(unit + ".S_LUT_CFG", 6, 1));
    lut.leShift = field(unit + ".S_LUT_INFO", lut.leMethod == LutMethod::Linear ? 8 : 0, 8);
    lut.loShift = field(unit + ".S_LUT_INFO", 16, 8);
    lut.leStart = end("LE_START");
    lut.leEnd = end("LE_END");
    lut.loStart = end("LO_START");
    lut.loEnd = end("LO_END");
    lut.leUnderflow = slope("LE", 0);
    lut.leOverflow = slope("LE", 1);
    lut.loUnderflow = slope("LO", 0);
    lut.loOverflow = slope("LO", 1);
    return 0;
  }

  ConvOperation conv() const {
    ConvOperation op;
    auto &[d, s] = op;
    d.inPrecision = static_cast<Precision>(field("CDMA.D_MISC_CFG", 8, 2));
    d.outPrecision = static_cast<Precision>(field("CDMA.D_MISC_CFG", 12, 2));
    d.entriesPerSlice = count("CDMA.D_ENTRY_PER_SLICE", 0, 14);
    d.fetchGrain = count("CDMA.D_FETCH_GRAIN", 0, 12);
    d.release = count("CSC.D_RELEASE", 0, 12);
    d.dataBanks = count("CDMA.D_BANK", 0, 5);
    d.weightBanks = count("CDMA.D_BANK", 16, 5);
    s.source = cubeAt(field("CDMA.D_DAIN_ADDR_LOW_0"));
    s.source.width = d.inputWidth = count("CDMA.D_DATAIN_SIZE_0");
    s.source.height = d.inputHeight = count("CDMA.D_DATAIN_SIZE_0", 16);
    s.source.channels = d.inputChannels = count("CDMA.D_DATAIN_SIZE_1");
    s.source.lineStride = field("CDMA.D_LINE_STRIDE");
    s.source.surfaceStride = field("CDMA.D_SURF_STRIDE");
    s.weights = cubeAt(field("CDMA.D_WEIGHT_ADDR_LOW"));
    s.weights.size = field("CDMA.D_WEIGHT_BYTES");
    d.kernelWidth = count("CSC.D_WEIGHT_SIZE_EXT_0", 0, 5);
    d.kernelHeight = count("CSC.D_WEIGHT_SIZE_EXT_0", 16, 5);
    d.kernelChannels = count("CSC.D_WEIGHT_SIZE_EXT_1");
    d.bytesPerKernel = count("CDMA.D_WEIGHT_SIZE_0", 0, 18);
    d.outputWidth = count("CSC.D_DATAOUT_SIZE_0");
    d.outputHeight = count("CSC.D_DATAOUT_SIZE_0", 16);
    s.destination = streamOf(sized(d.outputWidth, d.outputHeight, count("CSC.D_DATAOUT_SIZE_1")));
    s.destination.lineStride = d.outputWidth * trace.sketch.hardware.atomBytes;
    d.strideX = count("CDMA.D_CONV_STRIDE", 0, 3);
    d.strideY = count("CDMA.D_CONV_STRIDE", 16, 3);
    d.dilationX = count("CSC.D_DILATION_EXT", 0, 5);
    d.dilationY = count("CSC.D_DILATION_EXT", 16, 5);
    d.padLeft = field("CDMA.D_ZERO_PADDING", 0, 5);
    d.padRight = field("CDMA.D_ZERO_PADDING", 8, 6);
    d.padTop = field("CDMA.D_ZERO_PADDING", 16, 5);
    d.padBottom = field("CDMA.D_ZERO_PADDING", 24, 6);
    d.padValue = field("CSC.D_ZERO_PADDING_VALUE");
    d.inConverter = converter("CDMA.D_CVT", "_NONE", 16);
    d.inConverter.enable = field("CDMA.D_CVT_CFG", 0, 1);
    d.inConverter.truncate = field("CDMA.D_CVT_CFG", 4, 6);
    d.outConverter.truncate = field("CACC.D_CLIP_CFG", 0, 5);
    return op;
  }

  SdpStage stage(const std::string &name, const std::string &reader) const {
    const std::string prefix = "SDP.D_DP_" + name, config = prefix + "_CFG",
                      fetch = "SDP_RDMA.D_" + reader + "RDMA_CFG";
    const bool isY = name == "EW", alu = !field(config, 1, 1), multiplier = !field(config, 4, 1);
    SdpStage s{.enable = !field(config, 0, 1),
               .alu = static_cast<AluOperation>(field(config, 2, 2)),
               .units = static_cast<StageUnits>(2 * alu + multiplier)};
    if (!field(config, 6, 1))
      s.activation = isY ? Activation::Lut : Activation::Relu;
    if (multiplier && field(config, 5, 1))
      s.activation = Activation::Prelu;
    if ((alu && field(prefix + "_ALU_CFG", 0, 1)) || (multiplier && field(prefix + "_MUL_CFG", 0, 1)))
      s.mode = field(fetch, 4, 1) ? OperandMode::PerElement : OperandMode::PerChannel;
    s.precision = static_cast<Precision>(field(fetch, 3, 1));
    s.shift = field(prefix + "_ALU_CFG", 8, 6);
    s.truncate =
        isY ? std::min(field(prefix + "_TRUNCATE_VALUE", 0, 10), 255U) : field(prefix + "_MUL_CFG", 8, 6);
    s.aluOperand = field(prefix + "_ALU_SRC_VALUE", 0, isY ? 32 : 16);
    s.multiplierOperand = field(prefix + "_MUL_SRC_VALUE", 0, isY ? 32 : 16);
    s.aluConverter = converter(prefix + "_ALU_CVT", "_TRUNCATE", 32, 6, "_VALUE");
    s.aluConverter.enable = !field(prefix + "_ALU_CFG", 1, 1);
    s.multiplierConverter = converter(prefix + "_MUL_CVT", "_TRUNCATE", 32, 6, "_VALUE");
    s.multiplierConverter.enable = !field(prefix + "_MUL_CFG", 1, 1);
    return s;
  }

  /// Registers can ask a stage for PReLU and for its other activation, but a descriptor names one. The idle
  /// stage before it then does the arithmetic and the PReLU.
  void shareOutActivations(const std::string &name, SdpStage &stage, const Cube &operands, SdpStage &idle,
                           Cube &idleOperands, Activation other) const {
    if (!stage.enable || stage.activation != Activation::Prelu || field("SDP.D_DP_" + name + "_CFG", 6, 1) ||
        idle.enable)
      return;
    idle = std::exchange(stage, {.enable = 1, .activation = other});
    idleOperands = operands;
  }

  SdpOperation sdp() {
    SdpOperation op;
    auto &[d, s] = op;
    const Cube size = sizeOf("SDP.D_DATA_CUBE");
    s.source = field("SDP.D_FEATURE_MODE_CFG", 0, 1) ? streamOf(size) : cube("SDP_RDMA.D_SRC", size);
    s.destination = field("SDP.D_FEATURE_MODE_CFG", 1, 1) ? streamOf(size) : cube("SDP.D_DST", size);
    s.x1 = cube("SDP_RDMA.D_BS", size);
    s.x2 = cube("SDP_RDMA.D_BN", size);
    s.y = cube("SDP_RDMA.D_EW", size);
    d.sourcePrecision = static_cast<Precision>(field("SDP.D_DATA_FORMAT", 0, 2));
    d.destinationPrecision = static_cast<Precision>(field("SDP.D_DATA_FORMAT", 2, 2));
    d.outConverter = converter("SDP.D_CVT", "_SHIFT");
    d.x1 = stage("BS", "B");
    d.x2 = stage("BN", "N");
    d.y = stage("EW", "E");
    shareOutActivations("BN", d.x2, s.x2, d.x1, s.x1, Activation::Relu);
    shareOutActivations("EW", d.y, s.y, d.x2, s.x2, Activation::Lut);
    trace.usesYStage = d.y.enable;
    if (d.y.enable && d.y.activation == Activation::Lut)
      d.lut = addLut("SDP");
    return op;
  }

  PdpOperation pdp() const {
    PdpOperation op;
    auto &[d, s] = op;
    const Cube size = sizeOf("PDP.D_DATA_CUBE_IN");
    s.source = field("PDP.D_OPERATION_MODE_CFG", 4, 1) ? cube("PDP_RDMA.D_SRC", size) : streamOf(size);
    s.destination = cube("PDP.D_DST", sizeOf("PDP.D_DATA_CUBE_OUT"));
    d.precision = static_cast<Precision>(field("PDP.D_DATA_FORMAT", 0, 2));
    d.mode = static_cast<PoolMode>(field("PDP.D_OPERATION_MODE_CFG", 0, 2));
    d.splits = count("PDP.D_OPERATION_MODE_CFG", 8, 8);
    d.inWidthFirst = count("PDP.D_PARTIAL_WIDTH_IN", 0, 10);
    d.inWidthLast = count("PDP.D_PARTIAL_WIDTH_IN", 10, 10);
    d.inWidthMiddle = count("PDP.D_PARTIAL_WIDTH_IN", 20, 10);
    d.outWidthFirst = count("PDP.D_PARTIAL_WIDTH_OUT", 0, 10);
    d.outWidthLast = count("PDP.D_PARTIAL_WIDTH_OUT", 10, 10);
    d.outWidthMiddle = count("PDP.D_PARTIAL_WIDTH_OUT", 20, 10);
    d.windowWidthMinusOne = field("PDP.D_POOLING_KERNEL_CFG", 0, 4);
    d.windowHeightMinusOne = field("PDP.D_POOLING_KERNEL_CFG", 8, 4);
    d.strideX = count("PDP.D_POOLING_KERNEL_CFG", 16, 4);
    d.strideY = count("PDP.D_POOLING_KERNEL_CFG", 20, 4);
    d.padLeft = field("PDP.D_POOLING_PADDING_CFG", 0, 3);
    d.padTop = field("PDP.D_POOLING_PADDING_CFG", 4, 3);
    d.padRight = field("PDP.D_POOLING_PADDING_CFG", 8, 3);
    d.padBottom = field("PDP.D_POOLING_PADDING_CFG", 12, 3);
    for (size_t i = 0; i < d.padMultiples.size(); ++i)
      d.padMultiples[i] = field(fmt::format("PDP.D_POOLING_PADDING_VALUE_{}_CFG", i + 1));
    return op;
  }

  CdpOperation cdp() {
    const Cube size = sizeOf("CDP_RDMA.D_DATA_CUBE");
    CdpOperation op{{.lut = addLut("CDP")}, {cube("CDP_RDMA.D_SRC", size), cube("CDP.D_DST", size)}};
    CdpDescriptor &d = op.descriptor;
    d.inConverter = converter("CDP.D_DATIN", "_SHIFTER", 8, 5);
    d.outConverter = converter("CDP.D_DATOUT", "_SHIFTER", 25);
    d.localSize = 3 + 2 * field("CDP.D_LRN_CFG", 0, 2);
    d.bypassSquareSum = field("CDP.D_FUNC_BYPASS", 0, 1);
    d.bypassMultiplier = field("CDP.D_FUNC_BYPASS", 1, 1);
    return op;
  }

  Trace trace;
  std::vector<std::pair<std::string, uint32_t>> registers;
  std::vector<std::pair<uint64_t, std::vector<uint8_t>>> stores;
  std::map<uint64_t, int16_t> slotsByStart;
  uint64_t checkedAddress = 0;
  Lut table;
  bool writesLo = false;
  size_t entry = 0;
};

} // namespace

Trace readTrace(const fs::path &folder, const Configuration &hardware) {
  return Mapper(hardware).map(folder);
}

uint32_t crc32Of(std::span<const uint8_t> bytes) {
  uint32_t crc = ~0U;
  for (const uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit)
      crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

} // namespace tenon::nvdla
