// A program as text for people.
#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/ProgramState.h"

#include <fmt/ranges.h>

namespace tenon::nvdla {
namespace {

template <typename Enum>
std::string_view pick(Enum value, std::initializer_list<std::string_view> names) {
  return names.begin()[static_cast<size_t>(value)];
}

std::string describe(const Converter &c) {
  return fmt::format("(x - {}) * {} >> {}", c.offset, c.scale, c.truncate);
}
bool isIdentity(const Converter &c) { return c.offset == 0 && c.scale == 1 && c.truncate == 0; }

std::string describePadding(int top, int left, int bottom, int right) {
  return top + left + bottom + right == 0 ? ""
                                          : fmt::format(", padding {} {} {} {}", top, left, bottom, right);
}

std::string describeOperand(const StageStep &step, int32_t bits, bool isFloat, bool isY) {
  if (step.operands)
    return step.stage.mode == OperandMode::PerChannel ? "per channel" : "per element";
  if (isFloat)
    return fmt::format("{}", isY ? std::bit_cast<float>(bits) : fromHalf(static_cast<uint16_t>(bits)));
  return fmt::format("{}", isY ? bits : static_cast<int16_t>(bits));
}

std::string describeStage(const StageStep &step, bool isFloat, bool isY) {
  const SdpStage &s = step.stage;
  std::vector<std::string> parts;
  if (step.usesMultiplier)
    parts.push_back("multiply " + describeOperand(step, s.multiplierOperand, isFloat, isY));
  if (s.truncate != 0 && !isFloat && (step.usesMultiplier || !isY))
    parts.push_back(fmt::format(">> {}", s.truncate));
  if (step.usesAlu)
    parts.insert(isY ? parts.end() : parts.begin(),
                 fmt::format("{} {}{}", pick(s.alu, {"max", "min", "add"}),
                             describeOperand(step, s.aluOperand, isFloat, isY),
                             s.shift != 0 && !isFloat && !isY ? fmt::format(" << {}", s.shift) : ""));
  if (s.activation != Activation::None)
    parts.emplace_back(pick(s.activation, {"", "ReLU", "LUT", "PReLU"}));
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", "));
}

class Printer {
public:
  explicit Printer(const MemoryMap &map) : map(map) {}

  std::string text;

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args &&...args) {
    text += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  std::string address(uint64_t at) const {
    if (at >= map.size)
      return "stream";
    const size_t id = std::upper_bound(map.starts.begin(), map.starts.end(), at) - map.starts.begin() - 1;
    return at == map.starts[id] ? fmt::format("m{}", id) : fmt::format("m{}+{}", id, at - map.starts[id]);
  }

  std::string cube(const View &v) const {
    return fmt::format("{}x{}x{} {} {}", v.channels, v.height, v.width, nameOf(v.precision),
                       address(v.start));
  }

  void ports(std::string_view what, const std::vector<Binding> &bindings, bool noted) {
    for (size_t i = 0; i < bindings.size(); ++i) {
      const auto &[port, tensor, view, itemStride, dimgFormat] = bindings[i];
      line("{} {} {:?}: {} {}, stored as {}x{} ({}){}", what, i, port.name, fmt::join(port.shape, "x"),
           nameOf(port.type), tensor.n, cube(view),
           tensor.pixelFormat < PixelFormat::Feature ? "image" : "features",
           noted && port.scale != 1 ? fmt::format(", scale {:.6g}", port.scale) : "");
    }
  }

  void operation(size_t index, const ConvStep &step) {
    const ConvDescriptor &d = step.descriptor;
    const WeightSource &w = step.weightSource;
    const uint32_t columns = step.pixel ? w.channels / step.source.channels : d.kernelWidth;
    line("  {:>4} CONV  {}{} -> {}x{}x{}{}", index, cube(step.source),
         step.pixel          ? " (image)"
         : step.isWinograd() ? " (Winograd)"
                             : "",
         w.kernels, d.outputHeight, d.outputWidth, d.batch > 1 ? fmt::format(", batch {}", d.batch) : "");
    line("             kernel {}x{} {}{}, stride {}x{}{}{}, banks {}+{}{}{}{}", d.kernelHeight, columns,
         address(w.start), w.mask ? " (compressed)" : "", d.strideY, d.strideX,
         d.dilationX * d.dilationY > 1 ? fmt::format(", dilation {}x{}", d.dilationY, d.dilationX) : "",
         describePadding(d.padTop, d.padLeft, d.padBottom, d.padRight), d.dataBanks, d.weightBanks,
         d.weightReuse ? ", weights reused" : "", d.dataReuse ? ", input reused" : "",
         d.outConverter.truncate && step.precision() != Precision::Fp16
             ? fmt::format(", >> {}", d.outConverter.truncate)
             : "");
  }

  void operation(size_t index, const SdpStep &step) {
    line("  {:>4} SDP   {} -> {}", index, step.source ? cube(*step.source) : "stream",
         cube(step.destination));
    for (size_t i = 0; i < step.stages.size(); ++i)
      if (const StageStep &stage = step.stages[i]; stage.stage.enable)
        line("             {}: {}{}", pick(i, {"X1", "X2", "Y"}),
             describeStage(stage, step.isFloat(), i == 2),
             stage.operands ? fmt::format(" (operands {})", address(stage.operands->start)) : "");
    if (!step.isFloat() && !isIdentity(step.descriptor.outConverter))
      line("             out: {}", describe(step.descriptor.outConverter));
  }

  void operation(size_t index, const PdpStep &step) {
    const PdpDescriptor &d = step.descriptor;
    line("  {:>4} PDP   {} -> {}", index, cube(step.source), cube(step.destination));
    line("             {} {}x{}, stride {}x{}{}{}", pick(d.mode, {"average", "max", "min"}),
         d.windowHeightMinusOne + 1, d.windowWidthMinusOne + 1, d.strideY, d.strideX,
         describePadding(d.padTop, d.padLeft, d.padBottom, d.padRight),
         d.splits > 1 ? fmt::format(", in {} pieces", d.splits) : "");
  }

  void operation(size_t index, const CdpStep &step) {
    const CdpDescriptor &d = step.descriptor;
    line("  {:>4} CDP   {} -> {}", index, cube(step.source), cube(step.destination));
    line("             {}LUT {}{}",
         d.bypassSquareSum ? "" : fmt::format("squares of {} channels, ", d.localSize), d.lut,
         d.bypassMultiplier ? "" : ", multiply by the input");
    if (d.inPrecision != Precision::Fp16)
      line("             in: {}; out: {}", describe(d.inConverter), describe(d.outConverter));
  }

  void operation(size_t index, const RubikStep &step) {
    line("  {:>4} RUBIK {} -> {}, {}", index, cube(step.source), cube(step.destination),
         pick(step.descriptor.mode, {"contract", "split", "merge"}));
  }

  void operation(size_t index, const BdmaStep &step) {
    for (const auto &[from, to] : step.transfers)
      line("  {:>4} BDMA  {} -> {}, {}x{} lines of {} bytes", index, address(from.start), address(to.start),
           from.surfaces, from.lines, from.lineBytes);
  }

  void operation(size_t index, const EmuStep &step) {
    const EmuOperation &op = step.operation;
    line("  {:>4} EMU   {} -> {}, {}", index, cube(step.source), cube(step.destination),
         op.kind == EmuKind::Softmax ? "softmax"
                                     : fmt::format("({} + {} * x) ^ {}", op.shift, op.scale, op.power));
  }

  void layer(const Layer &layer, const Step &step) {
    if (!layer.nodes.empty())
      line("  nodes {:?}", fmt::join(layer.nodes, ", "));
    if (step.conv)
      operation(layer.operations.front(), *step.conv);
    if (step.sdp)
      operation(layer.operations[step.conv ? 1 : 0], *step.sdp);
    if (step.last)
      std::visit([&](const auto &last) { operation(layer.operations.back(), last); }, *step.last);
    if (layer.engines != "EMU")
      line("             estimate: {}", describeEstimate(layer.estimate));
  }

  static std::string describeEstimate(const Estimate &e) {
    return fmt::format("{} cycles, {} bytes read, {} written", e.cycles, e.bytesRead, e.bytesWritten);
  }

private:
  const MemoryMap &map;
};

} // namespace

std::string Program::listing() const {
  Printer out(state->map);
  out.line("NVDLA loadable for {}, {} descriptor layout, {} bytes in {} memories", configuration().name,
           layoutOf(state->loadable) == Layout::Old ? "old" : "current", memoryBytes(),
           state->loadable.memories.size());
  out.ports("input", state->inputBindings, hasNote());
  out.ports("output", state->outputBindings, hasNote());
  Estimate total;
  for (size_t i = 0; i < state->layers.size(); ++i) {
    const Layer &layer = state->layers[i];
    if (i == 0 || layer.task != state->layers[i - 1].task)
      out.line("\ntask {} ({})", layer.task, layer.engines == "EMU" ? "host" : "device");
    out.layer(layer, state->steps[i]);
    total.cycles += layer.estimate.cycles;
    total.bytesRead += layer.estimate.bytesRead;
    total.bytesWritten += layer.estimate.bytesWritten;
    total.multiplyAdds += layer.estimate.multiplyAdds;
  }
  out.line("\n{} layers, {} multiply-adds; estimate: {}", state->layers.size(), total.multiplyAdds,
           Printer::describeEstimate(total));
  return std::move(out.text);
}

} // namespace tenon::nvdla
