// Each case spoils one thing in a loadable that is otherwise accepted.
#include "unit/nvdla/Sketch.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace tenon::nvdla {
namespace {

void expectAccepted(const Sketch &sketch) {
  const Result<Program> program = sketch.load();
  EXPECT_TRUE(program.ok()) << program.message();
}

void expectRefused(const Result<Program> &program, const std::string &why) {
  EXPECT_TRUE(!program.ok() && program.message().find(why) != std::string::npos)
      << "expected \"" << why << "\", got \"" << program.message() << '"';
}

/// CONV 0 and SDP 1 write `first`, CONV 2 and SDP 3 `second`, PDP 4 `pooled`, and CDP 5 the output.
struct Network : Sketch {
  explicit Network(const Configuration &hardware) : Sketch(hardware) {
    input = port(Memory::input, 40, 6, 6);
    first = features(40, 6, 6);
    second = features(40, 6, 6);
    pooled = features(40, 3, 3);
    for (const auto &[from, to] : {std::pair(input, first), {first, second}}) {
      add(conv(from, 40, 3, {}, 1));
      add(sdp(streamOf(to), to));
    }
    add(pdp(second, pooled, PoolMode::Max, 2, 2));
    add(CdpOperation{{.lut = 0}, {pooled, port(Memory::output, 40, 3, 3)}});
    task.luts.emplace_back();
    link(1, 2);
    link(3, 4);
    link(4, 5);
  }

  ConvDescriptor &c(int index = 0) { return at<ConvOperation>(index).descriptor; }
  ConvSurface &cs() { return at<ConvOperation>(0).surface; }
  SdpDescriptor &s() { return at<SdpOperation>(1).descriptor; }
  SdpSurface &ss(int index = 1) { return at<SdpOperation>(index).surface; }
  PdpDescriptor &p() { return at<PdpOperation>(4).descriptor; }
  CdpDescriptor &n() { return at<CdpOperation>(5).descriptor; }
  Link &consumer(int from, Engine engine) {
    return task.operations[from].dependencies.consumers[static_cast<size_t>(engine)];
  }

  Cube input, first, second, pooled;
};

#define REFUSED(hardware, why, ...)                                                                          \
  do {                                                                                                       \
    Network n(hardware);                                                                                     \
    __VA_ARGS__;                                                                                             \
    expectRefused(n.load(), why);                                                                            \
  } while (false)

TEST(Strictness, TheUnspoiledNetworkIsAccepted) {
  for (const Configuration *hardware : configurations)
    expectAccepted(Network(*hardware));
}

TEST(Strictness, WhatAConfigurationLacks) {
  REFUSED(nvLarge, "nv_large has only int8", n.c().inPrecision = Precision::Fp16);
  REFUSED(nvSmall, "nv_small has only int8", n.p().precision = Precision::Int16);
  REFUSED(nvSmall, "stage Y: nv_small does not have", n.s().y.enable = 1);
  REFUSED(nvSmall, "SRAM, which nv_small lacks", n.cs().source.kind = MemoryKind::Sram);
  REFUSED(nvLarge, "no Winograd", n.c().mode = ConvMode::Winograd);
  REFUSED(nvLarge, "compressed weights", n.c().weightFormat = WeightFormat::Compressed);
  REFUSED(nvLarge, "the batch is 2", n.c().batch = 2);
  REFUSED(nvLarge, "(RUBIK): nv_large does not have", n.add(RubikOperation()));
  REFUSED(nvSmall, "(BDMA): nv_small does not have", n.add(BdmaOperation()));
}

TEST(Strictness, AnotherConfiguration) {
  expectRefused(Network(nvFull).load({&nvLarge}),
                "entry_per_slice is 3, but a row takes 6 entries on nv_large");
  expectRefused(Network(nvFull).load({&nvSmall}), "for another configuration");
  expectRefused(Program::load(Network(nvFull).finish(), {}), "give --config");
  REFUSED(nvLarge, "compiled for nv_full, not for nv_large", n.note = Note{"nv_full"});
}

TEST(Strictness, ConvLimits) {
  REFUSED(nvFull, "the stride in width is 9", n.c().strideX = 9);
  REFUSED(nvFull, "the dilation in height is 0", n.c().dilationY = 0);
  REFUSED(nvFull, "the kernel's width is 33", n.c().kernelWidth = 33);
  REFUSED(nvFull, "the leading padding in height is 3", n.c().padTop = 3);
  REFUSED(nvFull, "the output's width is 6, but", n.c().padRight = 0);
  REFUSED(nvFull, "each side has to be 1 to 8192", n.cs().source.height = 8193);
  REFUSED(nvFull, "in Winograd mode a kernel's width is 4", n.c().mode = ConvMode::Winograd);
  REFUSED(nvFull, "bytes_per_kernel is 7", n.c().bytesPerKernel = 7);
  REFUSED(nvFull, "padded to a multiple of 128", n.cs().weights.size -= 32);
  REFUSED(nvFull, "the firmware wants 1 and 0", n.c().outConverter.scale = 2);
  REFUSED(nvFull, "the right shift of the sums is 32", n.c().outConverter.truncate = 32);
  REFUSED(nvFull, "its pixel format has 4", n.c().dataFormat = PixelFormat::A8B8G8R8);
  REFUSED(nvFull, "CONV streams 1x40x6x6 int8, but SDP expects 1x39x6x6", n.ss().source.channels = 39);
}

TEST(Strictness, ConvolutionBuffer) {
  REFUSED(nvFull, "9 data banks and 8 weight banks", n.c().dataBanks = 9);
  REFUSED(nvFull, "the input needs 1 banks", n.c().dataBanks = 0);
  REFUSED(nvSmall, "a group of kernels takes 1 banks", n.c().weightBanks = 0);
  REFUSED(nvSmall, "keeping all weights takes 4 banks", n.c().weightBanks = 3, n.c().skipWeightRelease = 1);
  REFUSED(nvFull, "rows to release is 7", n.c().release = 7);
  REFUSED(nvFull, "the task's first CONV", n.c().weightReuse = 1);
  REFUSED(nvFull, "weights that the CONV before it did not keep",
          n.c(2).weightReuse = n.c().skipWeightRelease = 1);
  REFUSED(nvFull, "input that the CONV before it did not keep", n.c(2).dataReuse = 1);
  REFUSED(nvFull, "divides it into 7 + 8 banks", n.at<ConvOperation>(2).surface.weights = n.cs().weights,
          n.c(2).weightReuse = n.c().skipWeightRelease = 1, n.c(2).dataBanks = 7);
}

TEST(Strictness, SdpLimits) {
  REFUSED(nvFull, "stage Y: it has no ReLU", n.s().y = {.enable = 1, .activation = Activation::Relu});
  REFUSED(nvFull, "stage X2: it has no LUT", n.s().x2 = {.enable = 1, .activation = Activation::Lut});
  REFUSED(nvFull, "PReLU needs the multiplier", n.s().x1 = {.enable = 1, .activation = Activation::Prelu});
  REFUSED(nvFull, "it needs a LUT", n.s().y = {.enable = 1, .activation = Activation::Lut});
  REFUSED(nvFull, "16-bit operand is 70000",
          n.s().x1 = {.enable = 1, .units = StageUnits::Alu, .aluOperand = 70000});
  REFUSED(nvFull, "the right shift is 64", n.s().x1 = {.enable = 1, .truncate = 64});
  REFUSED(nvFull, "the output converter shifts by 64", n.s().outConverter.truncate = 64);
  REFUSED(nvFull, "cannot turn fp16 into int8", n.s().sourcePrecision = Precision::Fp16);
  REFUSED(nvFull, "the source is one pixel", n.input.width = n.input.height = 1,
          n.add(n.sdp(n.input, n.features(40, 1, 1))));
  // Two-byte operands need atoms twice as large.
  REFUSED(nvFull, "the X1 operand ends at byte", n.ss().x1 = n.input,
          n.s().x1 = {.enable = 1, .units = StageUnits::Alu, .mode = OperandMode::PerElement});
}

TEST(Strictness, PdpAndCdpLimits) {
  REFUSED(nvFull, "the window's width is 9", n.p().windowWidthMinusOne = 8);
  REFUSED(nvFull, "the stride in height is 9", n.p().strideY = 9);
  REFUSED(nvFull, "the padding in width is 2", n.p().padRight = 2);
  REFUSED(nvFull, "the output's height is 3, but", n.p().strideY = 1);
  REFUSED(nvFull, "the number of splits is 65", n.p().splits = 65);
  REFUSED(nvFull, "piece 1 of the split starts at column 3", n.p().splits = 2,
          n.p().inWidthFirst = n.p().inWidthLast = 3, n.p().outWidthFirst = 1, n.p().outWidthLast = 2);
  REFUSED(nvFull, "holds 128 output columns for this window, not 129",
          n.add(n.pdp(n.features(1, 2, 258), n.features(1, 1, 129), PoolMode::Max, 2, 2)));
  REFUSED(nvFull, "CDP sums 3, 5, 7 or 9", n.n().localSize = 4);
  REFUSED(nvFull, "does not fit its 8 bits", n.n().inConverter.offset = 300);
  REFUSED(nvFull, "names number 1 of 1", n.n().lut = 1);
}

TEST(Strictness, AlignmentAndBounds) {
  REFUSED(nvFull, "starts at byte 8 of memory 0, and nv_full needs a multiple of 32",
          n.cs().source.offset = 8);
  REFUSED(nvSmall, "needs multiples of 8", n.ss().destination.lineStride += 4);
  REFUSED(nvFull, "the destination ends at byte 2336 of memory 1, which has 2304",
          n.ss().destination.offset = 32);
  REFUSED(nvFull, "the weight data is at slot 99", n.cs().weights.slot = 99);
  REFUSED(nvFull, "the destination overlaps itself", n.ss().destination.lineStride = 32);
  REFUSED(nvFull, "overlaps the source of operation 0 (CONV)", n.ss().destination = n.input);
  REFUSED(nvFull, "past the simulator's 4 GiB", n.loadable.memories[1].size = uint64_t{1} << 40);
  REFUSED(nvFull, "there is an input 1, but no input 0", n.loadable.memories[0].bindId = 1);
  REFUSED(nvFull, "output 0: it ends at byte", n.loadable.tensors[1].offset = 32);
}

TEST(Strictness, Deadlocks) {
  REFUSED(nvFull, "deadlock: operation 2 (CONV) is not on its engine's chain",
          n.consumer(0, Engine::Conv) = {});
  REFUSED(nvFull, "deadlock: the chain of its engine comes back", n.link(2, 0));
  REFUSED(nvFull, "operation 2 (CONV) waits for operation 4 (PDP) to complete", n.link(4, 2));
  REFUSED(nvFull, "operation 1 (SDP) waits for operation 0 (CONV) to complete", n.link(0, 1));
  REFUSED(nvFull, "event 5 of operation 3 (SDP), which never fires", n.link(3, 4, Event::DataFetched));
  REFUSED(nvFull, "no SDP takes the stream of operation 6", n.add(n.conv(n.input, 8, 1)));
  REFUSED(nvFull, "where the firmware expects an operation of RUBIK", n.consumer(1, Engine::Rubik).index = 4);
  // A third SDP gets a register group only when the first has completed.
  REFUSED(nvFull, "operation 6 (SDP) waits for operation 1 (SDP) to complete",
          n.add(n.sdp(n.input, n.features(40, 6, 6))), n.link(6, 0, Event::Programmed));
}

TEST(Strictness, CountsHaveToEqualTheLinks) {
  for (const auto &[change, why] :
       {std::pair(1, "deadlock: operation 0 (CONV) waits for 2 events"), {-1, "starts after 0 events"}}) {
    Loadable loadable = Network(nvFull).finish();
    std::ranges::find(loadable.blobs, BlobKind::Dependencies, &Blob::kind)
        ->data[offsetof(Dependencies, count)] += change;
    expectRefused(Program::load(loadable, {&nvFull}), why);
  }
}

TEST(Strictness, MissingOrderings) {
  REFUSED(nvFull,
          "missing ordering: operation 2 (CONV) reads its source in memory 1, and operation 1 (SDP) writes",
          n.link(1, 2, Event::Enabled));
  REFUSED(nvFull, "missing ordering: operation 5 (CDP) reads", n.consumer(4, Engine::Cdp) = {});
  // SDP fetches a residual as soon as it is enabled, without waiting for its CONV.
  Network residual(nvFull);
  residual.ss(3).x1 = residual.first;
  residual.at<SdpOperation>(3).descriptor.x1 = {
      .enable = 1, .units = StageUnits::Alu, .mode = OperandMode::PerElement, .precision = Precision::Int8};
  expectRefused(residual.load(), "missing ordering: operation 3 (SDP) reads its X1 operand");
  residual.link(1, 3);
  expectAccepted(residual);

  // Reusing a buffer has to wait for its last reader.
  Network reuse(nvFull);
  reuse.add(reuse.sdp(reuse.input, reuse.second));
  expectRefused(
      reuse.load(),
      "missing ordering: operation 6 (SDP) writes its destination in memory 2, and operation 4 (PDP) reads");
  reuse.link(4, 6);
  expectAccepted(reuse);
}

TEST(Strictness, InterleavedRowsNeedNoOrdering) {
  for (const int rows : {2, 3}) {
    Sketch sketch(nvSmall);
    Cube top = sketch.features(16, 4, 4), bottom = top;
    top.height = rows;
    bottom.height = 2;
    bottom.offset = 2 * top.lineStride;
    sketch.add(sketch.sdp(sketch.features(16, rows, 4), top));
    sketch.add(sketch.pdp(sketch.features(16, 2, 4), bottom, PoolMode::Max, 1, 1));
    rows == 2 ? expectAccepted(sketch) : expectRefused(sketch.load(), "missing ordering");
  }
}

} // namespace
} // namespace tenon::nvdla
