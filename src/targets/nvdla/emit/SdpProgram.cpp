// In int8, SDP works on 32-bit integers. The first stage multiplies its source into a fine unit that all
// channels share, and from which a residual's scale is a power of two, so that a shift aligns it exactly.
#include "targets/nvdla/emit/SdpProgram.h"

#include "targets/nvdla/emit/Tables.h"

#include <cmath>

namespace tenon::nvdla::compiler {
namespace {

/// Values stay below this many units.
constexpr double headroom = 0x1p30;
constexpr int maxShift = 48, maxBiasShift = 15;
using Numbers = std::vector<int16_t>;

int16_t nearest(double value) {
  return static_cast<int16_t>(std::lrint(std::clamp<double>(value, -INT16_MAX, INT16_MAX)));
}

template <typename Value, typename Convert>
Numbers converted(const std::vector<Value> &values, Convert convert) {
  Numbers numbers(values.size());
  std::ranges::transform(values, numbers.begin(), convert);
  return numbers;
}

double peakOf(const std::vector<double> &values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

/// The least right shift that brings `value` within 16 bits.
int shiftToFit(double value) {
  return value <= INT16_MAX ? 0 : static_cast<int>(std::ceil(std::log2(value / INT16_MAX)));
}

class Encoder {
public:
  Encoder(const Network &network, const Layer &layer)
      : network(network), layer(layer), hardware(network.hardware), extent(network.extentOf(layer.output)),
        convolution(std::get_if<Convolution>(&layer.work)),
        stages(*arrangeStages(layer.steps, convolution != nullptr, extent, hardware)),
        program(copyingProgram(hardware)) {
    for (int64_t filter = 0; convolution && filter < convolution->filters; ++filter)
      program.filterFactors.push_back(stages.filterScale ? valueAt(*stages.filterScale, filter) : 1);
  }

  SdpProgram encodeHalves() {
    auto halves = [](const Step *step) { return step ? converted(step->values, halfBits) : Numbers(); };
    for (size_t index = 0; index < stages.x.size(); ++index)
      setStage(index, halves(stages.x[index].alu), halves(stages.x[index].multiplier));
    encodeCurve();
    return std::move(program);
  }

  SdpProgram encodeIntegers() {
    unit = network.maps[layer.input].scale;
    if (convolution)
      scaleSums();
    else if (!layer.steps.empty())
      scaleElements();
    encodeSecondStage();
    encodeCurve();
    program.descriptor.outConverter = converterFor(unit / outputScale(), maxShift);
    return std::move(program);
  }

private:
  double outputScale() const { return network.maps[layer.output].scale; }
  SdpStage &stageAt(size_t index) { return index == 0 ? program.descriptor.x1 : program.descriptor.x2; }

  void setStage(size_t index, const Numbers &terms, const Numbers &factors) {
    const Stages::Stage &stage = stages.x[index];
    if (!stage.isUsed() && factors.empty())
      return;
    SdpStage &fields = stageAt(index);
    const bool multiplies = stage.multiplier || !factors.empty();
    fields.enable = 1;
    fields.units = stage.alu ? (multiplies ? StageUnits::Both : StageUnits::Alu)
                             : (multiplies ? StageUnits::Multiplier : StageUnits::None);
    if (stage.alu && stage.alu->kind != Step::Add)
      fields.alu = stage.alu->kind == Step::Max ? AluOperation::Max : AluOperation::Min;
    if (stage.relu || (stage.multiplier && stage.multiplier->kind == Step::Leak))
      fields.activation = stage.relu ? Activation::Relu : Activation::Prelu;
    fields.precision = hardware.isInt8() ? Precision::Int16 : Precision::Fp16;
    const Step *only = stage.alu ? stage.alu : stage.multiplier;
    if (only && only->operand != noMap) {
      program.operands[index].map = only->operand;
      fields.precision = hardware.precision;
      fields.mode =
          network.extentOf(only->operand) == extent ? OperandMode::PerElement : OperandMode::PerChannel;
    } else {
      setConstants(index, terms, factors);
    }
  }

  void setConstants(size_t index, const Numbers &terms, const Numbers &factors) {
    SdpStage &fields = stageAt(index);
    const size_t count = std::max(terms.size(), factors.size());
    if (count <= 1) {
      fields.aluOperand = terms.empty() ? 0 : terms[0];
      fields.multiplierOperand = factors.empty() ? 1 : factors[0];
      return;
    }
    fields.mode = std::cmp_equal(count, extent.c) ? OperandMode::PerChannel : OperandMode::PerElement;
    for (size_t place = 0; place < count; ++place)
      for (const Numbers *numbers : {&terms, &factors})
        if (!numbers->empty())
          program.operands[index].constants.push_back((*numbers)[numbers->size() == 1 ? 0 : place]);
  }

  /// The second stage's constants. A limit beyond all values is brought in, so that it costs no precision.
  std::vector<double> secondTerms() const {
    const Step *step = stages.x[1].alu;
    std::vector<double> terms;
    for (size_t place = 0; step && place < step->values.size(); ++place) {
      const double value = step->values[place];
      terms.push_back(step->kind == Step::Min   ? std::min(value, bound)
                      : step->kind == Step::Max ? std::max(value, -bound)
                                                : value);
    }
    return terms;
  }

  /// Sets the first stage's unit and shift, for source units of up to `largest`.
  void chooseUnit(double largest) {
    const auto &[alu, multiplier, relu] = stages.x[1];
    const double residualScale = alu && alu->operand != noMap ? network.maps[alu->operand].scale : 0;
    const double term = alu && alu->isConstant() ? peakOf(secondTerms()) : -INT8_MIN * residualScale;
    const double growth = multiplier && multiplier->kind == Step::Leak ? multiplier->valueRange().peak() : 1;
    unit = std::max({(bound + term) * std::max(growth, 1.0) / headroom, largest / INT16_MAX,
                     std::numeric_limits<double>::min()});
    if (stages.curve)
      unit = std::max(unit, std::min(2 * stages.curve->knee / headroom, largest));
    // A residual whose steps are finer than that is too small to matter beside the source.
    if (residualScale > unit) {
      program.descriptor.x2.shift = static_cast<uint8_t>(std::ilogb(residualScale / unit));
      unit = std::ldexp(residualScale, -program.descriptor.x2.shift);
    }
    uint8_t &shift = program.descriptor.x1.truncate;
    while (shift < maxShift && std::ldexp(largest / unit, shift + 1) <= INT16_MAX)
      ++shift;
  }

  double multiplierUnit() const { return std::ldexp(unit, -program.descriptor.x1.truncate); }

  void scaleElements() {
    const Step one{Step::Multiply, {1}};
    const Step &factors = stages.x[0].multiplier ? *stages.x[0].multiplier : one;
    const double source = unit, largest = source * factors.valueRange().peak();
    bound = -INT8_MIN * largest;
    chooseUnit(largest);
    setStage(0, {}, converted(factors.values, [&](double factor) {
               return nearest(source * factor / multiplierUnit());
             }));
  }

  /// What a unit of each filter's sum is worth if its weights fill int8. Also sets `bound`.
  std::vector<double> sumUnits(const std::vector<double> &biases) {
    std::vector<double> units;
    const int64_t size = convolution->filterSize();
    for (int64_t filter = 0; filter < convolution->filters; ++filter) {
      double peak = 0, total = 0;
      for (int64_t place = filter * size; place < (filter + 1) * size; ++place) {
        peak = std::max<double>(peak, std::abs(convolution->weights[place]));
        total += std::abs(convolution->weights[place]);
      }
      const bool hasGrid = !convolution->gridSteps.empty() && hardware.scalesPerFilter && peak > 0;
      const double worth = std::abs(program.filterFactors[filter]) * unit;
      units.push_back(worth * (hasGrid ? convolution->gridSteps[filter] : peak / INT8_MAX));
      // Rounding can double a weight.
      bound = std::max(bound, 2 * total * worth * -INT8_MIN + std::abs(biases[filter]));
    }
    if (!hardware.scalesPerFilter)
      std::ranges::fill(units, peakOf(units));
    return units;
  }

  /// The biases share one shift. A filter whose weights are tiny beside its bias would push that up and blur
  /// the other biases, so its unit grows instead.
  void fitBiases(const std::vector<double> &biases, std::vector<double> &units) {
    const double largest = peakOf(units), largestBias = peakOf(biases);
    int shift = 0;
    if (largest > 0 && largestBias > 0) {
      const double blur = std::min(outputScale() / 4, largestBias / 1024);
      for (size_t filter = 0; filter < units.size(); ++filter)
        shift = std::max(shift, units[filter] > 0 ? shiftToFit(std::abs(biases[filter]) / units[filter]) : 0);
      shift = std::max(std::min(shift, std::ilogb(blur / largest)), shiftToFit(largestBias / largest));
      shift = std::min(shift, maxBiasShift);
    }
    for (size_t filter = 0; filter < units.size(); ++filter)
      units[filter] = std::max(units[filter], std::ldexp(std::abs(biases[filter]) / INT16_MAX, -shift));
    if (!hardware.scalesPerFilter)
      std::ranges::fill(units, peakOf(units));
    program.descriptor.x1.shift = static_cast<uint8_t>(shift);
  }

  void scaleSums() {
    constexpr double exactEnough = 1024;
    const Step *bias = stages.x[0].alu;
    const double inputScale = unit;
    std::vector<double> biases(convolution->filters);
    for (size_t filter = 0; bias && filter < biases.size(); ++filter)
      biases[filter] = valueAt(*bias, filter);
    std::vector<double> units = sumUnits(biases);
    fitBiases(biases, units);
    chooseUnit(peakOf(units));
    Numbers terms(bias ? extent.c : 0), factors(extent.c);
    for (int64_t filter = 0; filter < convolution->filters; ++filter) {
      // The weights are rounded to the unit that the multiplier really has.
      const double wanted = units[filter] / multiplierUnit();
      const int16_t factor = nearest(wanted < exactEnough ? std::max(std::ceil(wanted), 1.0) : wanted);
      const int64_t channel = convolution->channelOf(filter, hardware.lanes());
      factors[channel] = factor;
      program.filterFactors[filter] *= inputScale / (factor * multiplierUnit());
      if (bias)
        terms[channel] =
            nearest(std::ldexp(biases[filter] / (factor * multiplierUnit()), -program.descriptor.x1.shift));
    }
    if (!hardware.scalesPerFilter)
      factors.resize(1);
    setStage(0, terms, factors);
  }

  Numbers secondFactors(const Step &step) {
    constexpr int int8Bits = 7, int16Bits = 15;
    uint8_t &shift = program.descriptor.x2.truncate;
    if (step.operand != noMap) {
      shift = int8Bits;
      unit *= std::ldexp(network.maps[step.operand].scale, shift);
      return {};
    }
    const double peak = step.valueRange().peak();
    double worth = peak > 0 ? peak / INT16_MAX : 1;
    if (step.kind == Step::Leak) {
      shift = static_cast<uint8_t>(std::clamp(-std::ilogb(worth) - 1, 0, maxShift));
      worth = std::ldexp(1, -shift);
    } else {
      shift = int16Bits;
      unit *= std::ldexp(worth, shift);
    }
    return converted(step.values, [&](double factor) { return nearest(factor / worth); });
  }

  void encodeSecondStage() {
    const std::vector<double> real = secondTerms();
    uint8_t &shift = program.descriptor.x2.shift;
    if (!real.empty())
      shift = static_cast<uint8_t>(shiftToFit(peakOf(real) / unit));
    const Numbers terms =
        converted(real, [&](double term) { return nearest(std::ldexp(term / unit, -shift)); });
    setStage(1, terms, stages.x[1].multiplier ? secondFactors(*stages.x[1].multiplier) : Numbers());
  }

  void encodeCurve() {
    if (!stages.curve)
      return;
    const Table table = curveTable(*stages.curve, unit, hardware);
    program.lut = table.lut;
    unit = table.unit;
    program.descriptor.y.enable = 1;
    program.descriptor.y.activation = Activation::Lut;
    program.descriptor.y.precision = hardware.isInt8() ? Precision::Int16 : Precision::Fp16;
  }

  const Network &network;
  const Layer &layer;
  const Hardware &hardware;
  Extent extent;
  const Convolution *convolution;
  Stages stages;
  SdpProgram program;
  /// What a unit of the value so far is worth, and the most that the first stage's result can be.
  double unit = 1, bound = 0;
};

} // namespace

SdpProgram programFor(const Network &network, const Layer &layer) {
  Encoder encoder(network, layer);
  return network.hardware.isInt8() ? encoder.encodeIntegers() : encoder.encodeHalves();
}

SdpProgram copyingProgram(const Hardware &hardware, double factor) {
  SdpProgram program;
  program.descriptor.sourcePrecision = program.descriptor.destinationPrecision = hardware.precision;
  if (hardware.isInt8())
    program.descriptor.outConverter = converterFor(factor, maxShift);
  return program;
}

} // namespace tenon::nvdla::compiler
