#include "approximate/HpvmTuning.h"

#include <llvm/ADT/StringExtras.h>

#include <array>

namespace tenon {
namespace {

using llvm::StringRef;
using Words = llvm::SmallVector<StringRef>;

constexpr int fp32Number = 11, fp16Number = 12;
/// From a skipping's number to that of the same one in half precision.
constexpr int toHalfPrecision = 30;
constexpr std::array<StringRef, 12> operationNames{"conv",      "group_conv", "mul",          "add",
                                                   "batchnorm", "relu",       "clipped_relu", "tanh",
                                                   "pool_max",  "pool_mean",  "pool_min",     "softmax"};

/// The kind and the number, as a file has them.
std::pair<std::string, int> hpvmKnobOf(const Knobs &knobs) {
  const bool half = knobs.precision == Precision::Fp16;
  const std::optional<Skipping> skipping = skippingNumbered(knobs.skipping);
  if (!skipping)
    return {nameOf(knobs.precision), half ? fp16Number : fp32Number};
  const std::string kind = skipping->kind == Skipping::FilterElements ? "samp" : "perf";
  return {half ? kind + "_fp16" : kind, knobs.skipping + (half ? toHalfPrecision : 0)};
}

Expected<Knobs> parseKnob(StringRef kind, StringRef numberText) {
  int number = 0;
  if (numberText.getAsInteger(10, number))
    return badInput("'{}' is not a knob's number", numberText.str());
  for (const Precision precision : {Precision::Fp32, Precision::Fp16}) {
    // HPVM ignores the number after a precision, and its own files have 1, 11 and 12 after either.
    if (kind == nameOf(precision))
      return Knobs{precision};
    for (const Skipping &skipping : allSkippings())
      if (const Knobs knobs{precision, skipping.number()}; hpvmKnobOf(knobs) == std::pair(kind.str(), number))
        return knobs;
  }
  return badInput("Tenon has no knob '{} {}'; it has fp32, fp16, perf 121 to 138, perf_fp16 151 to 168, "
                  "samp 231 to 239 and samp_fp16 261 to 269",
                  kind.str(), number);
}

bool isNumber(StringRef word, double &number) {
  return llvm::to_float(word, number) && std::isfinite(number);
}

class Parser {
public:
  Error read(const Words &words) {
    if (words.front() == "+++++")
      return open();
    if (words.front() == "-----")
      return close();
    if (state == Heading)
      return readHeading(words);
    if (state == Nodes)
      return readNode(words);
    if (!tuning.points.empty())
      return badInput("'{}' is outside any configuration; each starts with +++++", words.front().str());
    // The time of a batch, or a title.
    if (double time = 0; words.size() == 1 && isNumber(words.front(), time))
      tuning.fp32Milliseconds = time;
    return Error::success();
  }

  Expected<Tuning> finish() {
    if (state != Between)
      return badInput("the last configuration has no ----- line; the file may be cut short");
    if (tuning.points.empty())
      return badInput("it is neither JSON from tenon tune nor an HPVM configuration, which has a +++++ line");
    tuning.origin.listsEveryProduct = true;
    return tuning;
  }

private:
  Error open() {
    if (state != Between)
      return badInput("the configuration before this one has no ----- line");
    tuning.points.emplace_back();
    state = Heading;
    nodes = convolutions = products = 0;
    return Error::success();
  }

  Error close() {
    if (state != Nodes)
      return badInput("----- ends no configuration");
    state = Between;
    return Error::success();
  }

  Error readHeading(const Words &words) {
    TuningPoint &point = tuning.points.back();
    double energy = 0, percent = 0;
    if (words.size() != 5 || !isNumber(words[1], point.speedup) || !isNumber(words[2], energy) ||
        !isNumber(words[3], percent) || !isNumber(words[4], point.loss))
      return badInput("a configuration starts with its name, speedup, energy, accuracy and accuracy loss");
    point.top1 = percent / 100;
    state = Nodes;
    return Error::success();
  }

  Error readNode(const Words &words) {
    if (words.size() < 5 || words.size() % 3 != 2 || (words[1] != "gpu" && words[1] != "cpu"))
      return badInput("a node has a number, gpu or cpu, and then for each operation its name, a knob's kind "
                      "and that knob's number");
    if (int64_t number = 0; words[0].getAsInteger(10, number) || number != ++nodes)
      return badInput("'{}' is not the next node's number; they count from 1", words[0].str());
    for (size_t first = 2; first < words.size(); first += 3)
      TENON_CHECK(readOperation(words[first], TENON_TRY(parseKnob(words[first + 1], words[first + 2]))));
    return Error::success();
  }

  Error readOperation(StringRef name, const Knobs &knobs) {
    if (!llvm::is_contained(operationNames, name))
      return badInput("HPVM has no operation '{}'", name.str());
    if (name.ends_with("conv"))
      tuning.points.back().layers[fmt::format("conv{}", ++convolutions)] = knobs;
    else if (knobs.skipping != 0)
      return badInput("only convolutions can be perforated or sampled, not '{}'", name.str());
    else if (name == "mul")
      tuning.points.back().layers[fmt::format("gemm{}", ++products)] = knobs;
    return Error::success();
  }

  Tuning tuning;
  enum { Between, Heading, Nodes } state = Between;
  int64_t nodes = 0, convolutions = 0, products = 0;
};

Expected<std::string> formatPoint(const TuningPoint &point, size_t number, llvm::ArrayRef<HpvmNode> nodes) {
  // Energy is not measured, so it is given as equal to fp32's.
  std::string text = fmt::format("+++++\nconf{} {:.6g} 1 {:.6g} {:.6g}\n", number, point.speedup,
                                 100 * point.top1, point.loss);
  for (const auto [place, node] : llvm::enumerate(nodes)) {
    const auto found = point.layers.find(node.layer);
    const Knobs knobs = found == point.layers.end() ? Knobs() : found->second;
    if (knobs.precision == Precision::Bf16 || knobs.precision == Precision::Int8)
      return badInput("HPVM has no knob for {}, which the layer {} uses", nameOf(knobs), node.layer);
    text += fmt::format("{} gpu", place + 1);
    for (const auto [order, operation] : llvm::enumerate(node.operations)) {
      const auto [kind, knob] = hpvmKnobOf(order == 0 ? knobs : Knobs());
      text += fmt::format(" {} {} {}", operation, kind, knob);
    }
    text += '\n';
  }
  return text + "-----\n";
}

} // namespace

Expected<Tuning> parseHpvmTuning(std::string_view text) {
  std::string lines(text);
  if (!StringRef(lines).contains('\n'))
    std::ranges::replace(lines, '\r', '\n');
  Parser parser;
  int64_t number = 0;
  for (const StringRef line : llvm::split(lines, '\n')) {
    ++number;
    Words words;
    llvm::SplitString(line.split('#').first, words, " \t\r,;");
    if (!words.empty())
      TENON_CHECK(withContext(parser.read(words), fmt::format("line {}", number)));
  }
  return parser.finish();
}

Expected<std::string> formatHpvmTuning(const Tuning &tuning, llvm::ArrayRef<HpvmNode> nodes) {
  std::string text = fmt::format("{:.6g}\n", tuning.fp32Milliseconds);
  size_t written = 0;
  text += TENON_TRY(formatPoint(tuning.points[tuning.chosen], ++written, nodes));
  for (const auto [place, point] : llvm::enumerate(tuning.points))
    if (place != tuning.chosen)
      text += TENON_TRY(formatPoint(point, ++written, nodes));
  return text;
}

} // namespace tenon
