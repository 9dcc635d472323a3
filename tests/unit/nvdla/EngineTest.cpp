// The engines against their formulas.
#include "nvdla/simulator/Arithmetic.h"
#include "unit/nvdla/Sketch.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace tenon::nvdla {
namespace {

using Values = std::vector<float>;

Values randomIntegers(size_t count, int limit) {
  std::mt19937 random(count);
  Values values(count);
  for (float &value : values)
    value = static_cast<float>(static_cast<int>(random() % (2 * limit + 1)) - limit);
  return values;
}

/// One SDP over a row of pixels of one channel.
Values throughSdp(Precision precision, const Values &input, const SdpStage &x1, const SdpStage &y = {},
                  const Lut &lut = {}) {
  Sketch sketch(nvFull, precision);
  const int width = static_cast<int>(input.size());
  SdpOperation op = sketch.sdp(sketch.features(1, 1, width, input), sketch.features(1, 1, width));
  op.descriptor.x1 = x1;
  op.descriptor.y = y;
  op.descriptor.lut = 0;
  sketch.task.luts = {lut};
  sketch.add(op);
  return sketch.run();
}

/// Of a square input, with a 3x3 kernel and a border of one.
Values convolveByFormula(const Values &input, const Values &weights, int channels, int side, float border) {
  Values sums;
  for (size_t k = 0; k < weights.size(); k += size_t{9} * channels)
    for (int pixel = 0; pixel < side * side; ++pixel) {
      float &sum = sums.emplace_back();
      for (int term = 0; term < channels * 9; ++term) {
        const int y = pixel / side + term % 9 / 3 - 1, x = pixel % side + term % 3 - 1;
        const bool inside = y >= 0 && y < side && x >= 0 && x < side;
        sum += weights[k + term] * (inside ? input[(term / 9 * side + y) * side + x] : border);
      }
    }
  return sums;
}

TEST(Conv, MatchesItsFormulaEverywhere) {
  constexpr int channels = 131, side = 8, kernels = 35;
  const Values input = randomIntegers(size_t{channels} * side * side, 3),
               weights = randomIntegers(size_t{kernels} * channels * 9, 1);
  const Values sums = convolveByFormula(input, weights, channels, side, 2);
  for (const Configuration *hardware : configurations)
    for (const Precision precision : {Precision::Int8, Precision::Int16, Precision::Fp16}) {
      if (!hardware->supports(precision))
        continue;
      Sketch sketch(*hardware, precision);
      ConvOperation conv = sketch.conv(sketch.features(channels, side, side, input), kernels, 3, weights, 1);
      conv.descriptor.padValue = static_cast<int16_t>(precision == Precision::Fp16 ? toHalf(2) : 2);
      conv.descriptor.outConverter.truncate = 1;
      sketch.add(conv);
      sketch.add(sketch.sdp(conv.surface.destination, sketch.features(kernels, side, side)));
      Values expected = sums;
      for (float &value : expected)
        if (precision != Precision::Fp16)
          value = precision == Precision::Int8 ? std::clamp(std::round(value / 2), -128.0F, 127.0F)
                                               : std::round(value / 2);
      EXPECT_TRUE(sketch.run() == expected) << hardware->name << ' ' << nameOf(precision);
      EXPECT_TRUE(sketch.run({.portable = true}, 3) == expected)
          << hardware->name << ' ' << nameOf(precision);
    }
}

TEST(Conv, WinogradGivesTheDirectSums) {
  constexpr size_t channels = 16, kernels = 3;
  const Values input = randomIntegers(channels * 4 * 4, 9),
               weights = randomIntegers(kernels * channels * 9, 3);
  // Twice the usual transform on each side keeps the weights whole, and makes the sums four times as large.
  constexpr std::array<std::array<float, 3>, 4> g = {{{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}};
  Values transformed(kernels * channels * 16);
  for (size_t i = 0; i < transformed.size(); ++i) {
    const size_t c = i / (64 * kernels) * 4 + i % 4, k = i / 64 % kernels, row = i / 16 % 4,
                 column = i / 4 % 4;
    for (size_t tap = 0; tap < 9; ++tap)
      transformed[i] += g[row][tap / 3] * g[column][tap % 3] * weights[(k * channels + c) * 9 + tap];
  }
  Sketch sketch(nvFull, Precision::Int16);
  ConvOperation conv = sketch.conv(sketch.features(channels, 4, 4, input), kernels, 3, {}, 1);
  conv.surface.weights = sketch.constant(encode(transformed, Precision::Int16));
  ConvDescriptor &d = conv.descriptor;
  d.padRight = d.padBottom = 3;
  d.inputWidth = d.inputHeight = 8;
  d.kernelWidth = d.kernelHeight = 4;
  d.bytesPerKernel = channels * 32;
  d.entriesPerSlice = d.outConverter.truncate = 2;
  SdpOperation sdp = sketch.sdp(conv.surface.destination, sketch.features(kernels, 4, 4));
  d.mode = sdp.descriptor.convMode = ConvMode::Winograd;
  sketch.add(conv);
  sketch.add(sdp);
  EXPECT_EQ(sketch.run(), convolveByFormula(input, weights, channels, 4, 0));
}

TEST(Conv, LongSumsAreExact) {
  Sketch sketch(nvFull);
  const ConvOperation conv =
      sketch.conv(sketch.features(8191, 1, 1, Values(8191, 127)), 1, 1, Values(8191, 127));
  SdpOperation sdp = sketch.sdp(conv.surface.destination, sketch.features(1, 1, 1));
  sdp.descriptor.outConverter.offset = 8191 * 127 * 127 - 5;
  sketch.add(conv);
  sketch.add(sdp);
  EXPECT_EQ(sketch.run(), Values{5});
}

TEST(Conv, RunsABatchWithCompressedWeights) {
  Sketch sketch(nvFull);
  const Cube input = sketch.port(Memory::input, 3, 1, 2, 2), output = sketch.port(Memory::output, 2, 1, 2, 2);
  ConvOperation conv = sketch.conv(input, 2, 1);
  conv.descriptor.weightFormat = WeightFormat::Compressed;
  conv.surface.weights = sketch.constant({2, 3, 0xff}); // The kernels are 2 0 3 and 0 -1 0.
  conv.surface.weightMask = sketch.constant({0b010101});
  conv.surface.weightGroupSizes = sketch.constant({3, 0, 0, 0});
  SdpOperation sdp = sketch.sdp(conv.surface.destination, output);
  conv.descriptor.batch = sdp.descriptor.batch = 2;
  conv.descriptor.batchStride = sdp.descriptor.batchStride = input.size;
  sketch.add(conv);
  sketch.add(sdp);
  auto device = Device::create(*sketch.load());
  std::vector<int8_t> in(12), out(8);
  std::iota(in.begin(), in.end(), 1);
  ASSERT_TRUE(device->setInput(0, std::as_bytes(std::span(in))).ok());
  device->run();
  ASSERT_TRUE(device->getOutput(0, std::as_writable_bytes(std::span(out))).ok());
  EXPECT_EQ(out, (std::vector<int8_t>{17, 22, -3, -4, 47, 52, -9, -10}));
}

TEST(Conv, UsesWeightsThatBdmaBrings) {
  Sketch sketch(nvFull);
  ConvOperation conv = sketch.conv(sketch.features(2, 1, 1, {3, 4}), 1, 1, {5, -1});
  const Cube copy = sketch.constant(std::vector<uint8_t>(128));
  BdmaOperation bdma{{1}, {.transferCount = 1}};
  bdma.surface.transfers[0] = {conv.surface.weights.slot, copy.slot, 128, 1, 128, 128, 1, 128, 128};
  conv.surface.weights = copy;
  sketch.add(bdma);
  sketch.link(0, sketch.add(conv));
  sketch.add(sketch.sdp(conv.surface.destination, sketch.features(1, 1, 1)));
  EXPECT_EQ(sketch.run(), Values{11});
}

TEST(Conv, ConvertsUnsignedPixelsAndZeroesMissingChannels) {
  Sketch sketch(nvSmall);
  Cube image = sketch.port(Memory::input, 4, 1, 2);
  sketch.loadable.tensors[0].pixelFormat = PixelFormat::A8B8G8R8;
  ConvOperation conv = sketch.conv(image, 1, 1, {1, 2, 0, 1});
  conv.descriptor.dataFormat = PixelFormat::A8B8G8R8;
  conv.descriptor.entriesPerSlice = 1;
  conv.descriptor.inConverter = {.scale = 1, .truncate = 1, .enable = 1};
  conv.descriptor.useMeans = 1;
  conv.descriptor.means = {100, 10, 0, 4};
  sketch.add(conv);
  sketch.add(sketch.sdp(conv.surface.destination, sketch.features(1, 1, 2)));
  auto device = Device::create(*sketch.load());
  const std::vector<uint8_t> full(8, 77), twoChannels = {200, 0, 20, 10};
  ASSERT_TRUE(device->setInput(0, std::as_bytes(std::span(full))).ok());
  ASSERT_TRUE(device->setInput(0, std::as_bytes(std::span(twoChannels))).ok());
  EXPECT_FALSE(device->setInput(0, std::as_bytes(std::span(twoChannels).first(3))).ok());
  Values result;
  device->run([&](const Layer & /*layer*/, const LayerResult &written) { result = written.values; });
  EXPECT_EQ(result, (Values{50 + 10 - 2, -50 + 0 - 2}));
}

TEST(Sdp, RoundsTiesAwayFromZeroAndSaturates) {
  EXPECT_EQ(throughSdp(Precision::Int8, {-3, -1, 1, 3}, {.enable = 1, .truncate = 1}),
            (Values{-2, -1, 1, 2}));
  EXPECT_EQ(
      throughSdp(
          Precision::Int8, {-100, 1, 100},
          {.enable = 1, .units = StageUnits::Both, .shift = 2, .aluOperand = 3, .multiplierOperand = 2}),
      (Values{-128, 26, 127}));
}

TEST(Sdp, PreluPassesPositiveValuesUnshifted) {
  EXPECT_EQ(throughSdp(Precision::Int16, {-40, 0, 40},
                       {.enable = 1,
                        .units = StageUnits::Multiplier,
                        .activation = Activation::Prelu,
                        .truncate = 3,
                        .multiplierOperand = 2}),
            (Values{-10, 0, 40}));
}

TEST(Sdp, YMultipliesBeforeItAdds) {
  const SdpStage stage{.enable = 1, .units = StageUnits::Both, .aluOperand = 1, .multiplierOperand = 10};
  EXPECT_EQ(throughSdp(Precision::Int16, {2}, stage), Values{30});
  EXPECT_EQ(throughSdp(Precision::Int16, {2}, {}, stage), Values{21});
}

TEST(Sdp, Fp16SaturatesAndKeepsSubnormalsAndNan) {
  const Values result =
      throughSdp(Precision::Fp16, {60000, -INFINITY, 0x1p-24F, NAN},
                 {.enable = 1, .units = StageUnits::Multiplier, .multiplierOperand = toHalf(2)});
  EXPECT_EQ(Values(result.begin(), result.begin() + 3), (Values{65504, -65504, 0x1p-23F}));
  EXPECT_TRUE(std::isnan(result[3]));
}

TEST(Sdp, TablesInterpolateAndFollowTheirSlopes) {
  Lut lut{.leShift = 2,
          .loShift = 0,
          .leEnd = 256,
          .loStart = 1000,
          .loEnd = 1256,
          .leUnderflow = {3, 1},
          .loOverflow = {2, 0},
          .overflowPriority = LutTable::Lo};
  lut.le[1] = 10;
  lut.le[2] = 20;
  lut.lo[5] = -7;
  lut.lo[256] = 100;
  EXPECT_EQ(throughSdp(Precision::Int16, {-4, 4, 7, 1005, 1260}, {},
                       {.enable = 1, .activation = Activation::Lut}, lut),
            (Values{-6, 10, 18, -7, 108}));
}

TEST(Pdp, PoolsWhatSdpStreamsAndRoundsAveragesTwice) {
  for (const auto &[mode, expected] :
       {std::pair(PoolMode::Average, 1.0F), {PoolMode::Max, 3.0F}, {PoolMode::Min, -2.0F}}) {
    Sketch sketch(nvSmall);
    const Cube source = sketch.features(1, 2, 2, {3, -2, 0, 0});
    sketch.add(sketch.sdp(source, streamOf(source)));
    sketch.add(sketch.pdp(streamOf(source), sketch.features(1, 1, 1), mode, 2, 2));
    EXPECT_EQ(sketch.run(), Values{expected});
  }
}

TEST(Cdp, NormalisesAcrossChannelsOrOnlyLooksUp) {
  for (const uint8_t bypass : {0, 1}) {
    Sketch sketch(nvSmall);
    Lut &lut = sketch.task.luts.emplace_back(Lut{.loEnd = 256, .hybridPriority = LutTable::Lo});
    std::iota(lut.lo.begin(), lut.lo.end(), 1);
    sketch.add(CdpOperation{{.lut = 0, .bypassSquareSum = bypass, .bypassMultiplier = bypass},
                            {sketch.features(3, 1, 1, {1, 2, 3}), sketch.features(3, 1, 1)}});
    EXPECT_EQ(sketch.run(), (bypass ? Values{2, 3, 4} : Values{6, 30, 42}));
  }
}

TEST(Rubik, SplitsMergesAndContracts) {
  Sketch sketch(nvFull, Precision::Int16);
  const Values values = randomIntegers(size_t{32} * 3, 999);
  const Cube merged = sketch.features(32, 1, 3);
  Cube planes = sketch.constant(std::vector<uint8_t>(1024));
  planes = {
      .slot = planes.slot, .width = 3, .height = 1, .channels = 32, .lineStride = 32, .planeStride = 32};
  sketch.add(
      RubikOperation{{RubikMode::Split, Precision::Int16}, {sketch.features(32, 1, 3, values), planes}});
  sketch.link(0, sketch.add(RubikOperation{{RubikMode::Merge, Precision::Int16}, {planes, merged}}));
  EXPECT_EQ(sketch.run(), values);
  sketch.link(1, sketch.add(RubikOperation{{RubikMode::Contract, Precision::Int16, 2, 1},
                                           {merged, sketch.features(16, 1, 6)}}));
  Values interleaved;
  for (size_t i = 0; i < values.size(); ++i)
    interleaved.push_back(values[i % 2 * 48 + i / 2]);
  EXPECT_EQ(sketch.run(), interleaved);
}

TEST(Emu, TruncatesInt8TowardZero) {
  Sketch sketch(nvSmall);
  EmuBuffer from{sketch.features(3, 1, 1, {4, 4, 4}).slot, 0, 8, EmuFormat::Int8X8, 1, 1, 3, 8, 8}, to = from;
  to.slot = sketch.features(3, 1, 1).slot;
  sketch.hostTask.operations = {
      {.inputScale = 0.5, .outputScale = 1 / 128.0F, .source = from, .destination = to}};
  EXPECT_EQ(sketch.run(), Values(3, 42));
  sketch.hostTask.operations = {{EmuKind::Power, 0.5, 2, 3, -1, -1, 0, from, to}};
  EXPECT_EQ(sketch.run(), Values(3, -13));
}

TEST(Ports, TheNoteGivesScalesShapesAndNodes) {
  Sketch sketch(nvSmall);
  const Cube input = sketch.port(Memory::input, 2, 1, 2);
  sketch.add(sketch.sdp(input, sketch.port(Memory::output, 2, 1, 2)));
  sketch.note = {"nv_small",
                 {{.name = "x", .shape = {1, 2, 2}, .scale = 0.5, .channelsLast = true}},
                 {{.name = "y", .shape = {4}, .scale = 2, .zeroPoint = 1}},
                 {{{{"copy"}, 2}}}};
  const auto program = Program::load(sketch.finish(), {});
  ASSERT_TRUE(program.ok()) << program.message();
  EXPECT_EQ(program->layers().at(0).nodes, std::vector<std::string>{"copy"});
  EXPECT_EQ(program->layers()[0].estimate.bytesRead, 16U);
  EXPECT_NE(program->listing().find("SDP   2x1x2 int8 m0 -> 2x1x2 int8 m1"), std::string::npos)
      << program->listing();
  auto device = Device::create(*program);
  Values values = {1.25, 1000, -1, 0};
  ASSERT_TRUE(device->setInput(0, std::as_bytes(std::span(values))).ok());
  device->run();
  ASSERT_TRUE(device->getOutput(0, std::as_writable_bytes(std::span(values))).ok());
  EXPECT_EQ(values, (Values{2, -6, 252, -2}));
  const std::vector<uint8_t> file = device->outputAsDimg(0);
  EXPECT_EQ(std::string(file.begin(), file.begin() + 4), "DIMG");
  EXPECT_EQ(std::vector<uint8_t>(file.begin() + 36, file.end()), (std::vector<uint8_t>{2, 0xfe, 127, 0}));
  EXPECT_EQ(file[8], 41);
}

TEST(Arithmetic, EveryHalfSurvivesAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    ASSERT_EQ(toHalf(-fromHalf(bits)), bits | 0x8000);
    ASSERT_EQ(toHalf((fromHalf(bits) + fromHalf(bits + 1)) / 2), bits + bits % 2);
  }
}

} // namespace
} // namespace tenon::nvdla
