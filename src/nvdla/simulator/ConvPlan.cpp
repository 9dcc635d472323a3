#include "nvdla/simulator/Conv.h"

#include "nvdla/simulator/Arithmetic.h"

namespace tenon::nvdla {
namespace {

bool isImage(const ConvDescriptor &d) { return d.dataFormat != PixelFormat::Feature; }

Status checkModes(const Planner &planner, const ConvDescriptor &d) {
  const Configuration &hardware = planner.configuration;
  NVDLA_CHECK(checkRange("the mode", static_cast<int>(d.mode), 0, 1));
  NVDLA_REQUIRE(d.mode == ConvMode::Direct || hardware.hasWinograd, "{} has no Winograd mode", hardware.name);
  NVDLA_CHECK(checkRange("the weight format", static_cast<int>(d.weightFormat), 0, 1));
  NVDLA_REQUIRE(d.weightFormat == WeightFormat::Dense || hardware.hasCompression,
                "{} cannot read compressed weights", hardware.name);
  NVDLA_CHECK(planner.checkPrecision(d.inPrecision));
  NVDLA_CHECK(planner.checkPrecision(d.outPrecision));
  NVDLA_REQUIRE(d.inPrecision == d.outPrecision ||
                    (isImage(d) && d.inConverter.enable && d.inPrecision != Precision::Fp16),
                "going from {} to {} needs an integer image and the input converter", nameOf(d.inPrecision),
                nameOf(d.outPrecision));
  NVDLA_CHECK(checkRange("the batch", d.batch, 1, hardware.hasBatchMode && !isImage(d) ? 32 : 1));
  for (const uint8_t flag :
       {d.dataReuse, d.weightReuse, d.skipDataRelease, d.skipWeightRelease, d.useMeans, d.signedPixels})
    NVDLA_CHECK(checkRange("a flag", flag, 0, 1));
  NVDLA_CHECK(checkRange("the pixel mapping", d.pixelMapping, 0, 0));
  NVDLA_REQUIRE(d.outConverter.scale == 1 && d.outConverter.offset == 0,
                "the output converter has the scale {} and the offset {}, and the firmware wants 1 and 0",
                d.outConverter.scale, d.outConverter.offset);
  if (d.outPrecision != Precision::Fp16)
    NVDLA_CHECK(checkRange("the right shift of the sums", d.outConverter.truncate, 0, 31));
  if (d.inConverter.enable && d.inPrecision != Precision::Fp16)
    NVDLA_CHECK(checkConverter("the input converter", d.inConverter, 16));
  return {};
}

struct Axis {
  std::string_view name;
  int64_t input, output, kernel, stride, dilation, before, after;
};

/// Returns how much of the padded input the windows cover.
Result<uint32_t> checkAxis(const Axis &a, bool image) {
  NVDLA_CHECK(checkRange(fmt::format("the kernel's {}", a.name), a.kernel, 1, 32));
  NVDLA_CHECK(checkRange(fmt::format("the stride in {}", a.name), a.stride, 1, 8));
  NVDLA_CHECK(checkRange(fmt::format("the dilation in {}", a.name), a.dilation, 1, image ? 1 : 32));
  const int64_t window = (a.kernel - 1) * a.dilation + 1, padded = a.before + a.input + a.after;
  NVDLA_CHECK(checkRange(fmt::format("the leading padding in {}", a.name), a.before, 0,
                         std::min<int64_t>(31, window - 1)));
  NVDLA_CHECK(checkRange(fmt::format("the trailing padding in {}", a.name), a.after, 0,
                         std::min<int64_t>(63, window - 1)));
  const int64_t expected = padded < window ? 0 : (padded - window) / a.stride + 1;
  NVDLA_REQUIRE(a.output == expected,
                "the output's {} is {}, but a padded input of {}, a window of {} and a stride of {} give {}",
                a.name, a.output, padded, window, a.stride, expected);
  return static_cast<uint32_t>((a.output - 1) * a.stride + window);
}

Status placeImage(Planner &planner, const ConvSurface &s, ConvStep &step) {
  const ConvDescriptor &d = step.descriptor;
  const Cube &cube = s.source;
  const PixelLayout &pixel = step.pixel.emplace(NVDLA_TRY(layoutOf(d.dataFormat)));
  NVDLA_REQUIRE(cube.channels == pixel.components && d.inPrecision == pixel.precision,
                "the source has {} channels of {}, but its pixel format has {} of {}", cube.channels,
                nameOf(d.inPrecision), pixel.components, nameOf(pixel.precision));
  NVDLA_REQUIRE(d.inputChannels == cube.channels && d.inputHeight == cube.height,
                "the image has {} channels and {} rows, but the descriptor has an input of {} and {}",
                cube.channels, cube.height, d.inputChannels, d.inputHeight);
  const uint32_t alignment = planner.configuration.atomBytes;
  View view = planner.features(cube, d.inPrecision);
  view.atomChannels = pixel.components;
  view.pixelStride = pixel.bytes[0];
  step.source = NVDLA_TRY(planner.place(cube, view, alignment, Use::Read, "source"));
  if (pixel.bytes[1] == 0)
    return {};
  const auto distance = std::bit_cast<int64_t>(s.chromaOffset);
  NVDLA_CHECK(checkRange("the offset of the second plane", distance, -int64_t{cube.offset}, UINT32_MAX));
  step.chroma = {static_cast<uint64_t>(cube.offset + distance), uint64_t{cube.width} * pixel.bytes[1],
                 cube.height, s.chromaLineStride};
  step.chroma.start = NVDLA_TRY(planner.place(cube.slot, step.chroma, alignment, Use::Read, "source"));
  return {};
}

Status placeFeatures(Planner &planner, const Cube &cube, ConvStep &step) {
  const ConvDescriptor &d = step.descriptor;
  NVDLA_REQUIRE(
      step.isWinograd() || (d.inputWidth == cube.width && d.inputHeight == cube.height &&
                            d.inputChannels == cube.channels && d.kernelChannels == cube.channels),
      "the source is {}x{}x{}, but the descriptor has an input of {}x{}x{} and kernels of {} channels",
      cube.channels, cube.height, cube.width, d.inputChannels, d.inputHeight, d.inputWidth, d.kernelChannels);
  for (uint64_t item = d.batch; item-- > 0;) {
    View view = planner.features(cube, d.inPrecision);
    view.start = item * d.batchStride;
    step.source = NVDLA_TRY(planner.place(cube, view, planner.configuration.atomBytes, Use::Read, "source"));
  }
  return {};
}

Status placeWeights(Planner &planner, const ConvSurface &s, ConvStep &step) {
  const Configuration &hardware = planner.configuration;
  const ConvDescriptor &d = step.descriptor;
  WeightSource &w = step.weightSource;
  w = {.precision = d.outPrecision,
       .kernels = s.destination.channels,
       .rows = d.kernelHeight,
       .columns = d.kernelWidth,
       .channels = d.kernelChannels,
       .atomicK = hardware.atomicK(d.outPrecision),
       .atomicC = hardware.atomicC};
  NVDLA_CHECK(checkRange("the post-extension", d.postExtension, 0, isImage(d) ? 2 : 0));
  w.rowsTogether = 1U << d.postExtension;
  NVDLA_REQUIRE(w.rowsTogether == 1 || w.channels * w.rowsTogether <= w.atomicC,
                "post-extension joins {} rows of {} values, more than {}", w.rowsTogether, w.channels,
                w.atomicC);
  if (step.isWinograd()) { // Each kernel's 4x4 values for four channels lie together.
    w.rows = w.rowsTogether = 16;
    w.columns = 1;
    w.atomicC = 4;
  }
  const uint64_t kernelBytes = w.terms() * bytesOf(w.precision);
  NVDLA_REQUIRE(d.bytesPerKernel == kernelBytes, "bytes_per_kernel is {}, but a kernel has {}",
                d.bytesPerKernel, kernelBytes);
  NVDLA_CHECK(checkRange("bytes_per_kernel", d.bytesPerKernel, 1, 1 << 18));
  const auto place = [&](const Cube &cube, uint64_t bytes, std::string_view role) -> Result<uint64_t> {
    NVDLA_CHECK(planner.checkKind(cube.kind, role));
    return planner.place(cube.slot, {cube.offset, bytes}, hardware.atomBytes, Use::ReadWeights, role);
  };
  w.bytes = kernelBytes * w.kernels;
  if (d.weightFormat == WeightFormat::Compressed) {
    w.mask = NVDLA_TRY(place(s.weightMask, ceilDiv(w.terms() * w.kernels, 8), "weight mask"));
    (void)NVDLA_TRY(
        place(s.weightGroupSizes, 4 * ceilDiv(w.kernels, w.atomicK), "list of weight group sizes"));
    w.bytes = s.weights.size;
  }
  NVDLA_REQUIRE(s.weights.size >= w.bytes && s.weights.size % hardware.entryBytes == 0,
                "the weights' size is {}, and {} needs their {} bytes padded to a multiple of {}",
                s.weights.size, hardware.name, w.bytes, hardware.entryBytes);
  w.start = NVDLA_TRY(place(s.weights, s.weights.size, "weight data"));
  return {};
}

/// The entries of the convolution buffer that one row of the input takes.
uint64_t entriesPerRow(const Configuration &hardware, const ConvStep &step) {
  const ConvDescriptor &d = step.descriptor;
  const uint64_t width = step.source.width;
  if (step.isWinograd())
    return uint64_t{d.inputWidth} * d.inputChannels * bytesOf(d.outPrecision) / hardware.entryBytes;
  if (isImage(d))
    return ceilDiv((d.padLeft + width + d.padRight) * step.source.channels * bytesOf(d.outPrecision),
                   hardware.entryBytes);
  const uint64_t atoms = step.source.surfaces(), perEntry = hardware.entryBytes / hardware.atomBytes;
  const uint64_t left = atoms % perEntry;
  return atoms / perEntry * width + (left == 3 ? width : ceilDiv(left * width, perEntry));
}

Status checkBuffer(const Configuration &hardware, const ConvStep &step) {
  const ConvDescriptor &d = step.descriptor;
  const uint64_t entries = entriesPerRow(hardware, step);
  NVDLA_REQUIRE(d.entriesPerSlice == entries, "entry_per_slice is {}, but a row takes {} entries on {}",
                d.entriesPerSlice, entries, hardware.name);
  NVDLA_REQUIRE(d.dataBanks + d.weightBanks <= static_cast<int>(hardware.banks),
                "it takes {} data banks and {} weight banks, and {} has {}", d.dataBanks, d.weightBanks,
                hardware.name, hardware.banks);
  const uint64_t dataBanks = ceilDiv(entries * d.inputHeight * d.batch, hardware.entriesPerBank);
  NVDLA_REQUIRE(d.dataBanks >= dataBanks, "the input needs {} banks on {}, and has {}", dataBanks,
                hardware.name, d.dataBanks);

  const WeightSource &w = step.weightSource;
  const uint64_t group = uint64_t{std::min(w.atomicK, w.kernels)} * d.bytesPerKernel + 128;
  const uint64_t held = d.skipWeightRelease ? w.bytes : std::min(group, w.bytes);
  const uint64_t weightBanks = std::max<uint64_t>(1, ceilDiv(held, hardware.bankBytes()));
  NVDLA_REQUIRE(d.weightBanks >= weightBanks, "{} {} banks on {}, and there are {}",
                d.skipWeightRelease ? "keeping all weights takes" : "a group of kernels takes", weightBanks,
                hardware.name, d.weightBanks);
  NVDLA_CHECK(checkRange("the fetch grain", d.fetchGrain, 1, 4096));
  return checkRange("the number of rows to release", d.release, 1, d.inputHeight);
}

void listRuns(ConvStep &step, uint32_t columns) {
  const ConvDescriptor &d = step.descriptor;
  const uint32_t longestSum = step.precision() == Precision::Int8 ? 1024 : UINT32_MAX;
  const uint32_t channels = step.source.channels, together = d.dilationX == 1 ? columns : 1;
  uint32_t summed = 0;
  for (uint64_t row = 0; row < d.kernelHeight; ++row)
    for (uint64_t column = 0; column < columns; column += together) {
      uint64_t offset = (row * d.dilationY * step.paddedWidth + column * d.dilationX) * channels;
      for (uint32_t left = together * channels; left > 0;) {
        const uint32_t length = std::min(left, longestSum - summed);
        summed = (summed + length) % longestSum;
        step.runs.push_back({offset, length, summed == 0});
        offset += length;
        left -= length;
      }
    }
  step.runs.back().ends = true;
}

Status planWindows(ConvStep &step) {
  const ConvDescriptor &d = step.descriptor;
  const View &source = step.source;
  uint32_t columns = d.kernelWidth;
  if (isImage(d)) {
    NVDLA_REQUIRE(
        d.kernelWidth == 1 && d.kernelChannels % source.channels == 0,
        "with image input a kernel's row folds into its channels, but it has {} columns and {} channels",
        d.kernelWidth, d.kernelChannels);
    columns = d.kernelChannels / source.channels;
  }
  step.paddedWidth = NVDLA_TRY(checkAxis(
      {"width", source.width, d.outputWidth, columns, d.strideX, d.dilationX, d.padLeft, d.padRight},
      isImage(d)));
  step.paddedHeight = NVDLA_TRY(checkAxis({"height", source.height, d.outputHeight, d.kernelHeight, d.strideY,
                                           d.dilationY, d.padTop, d.padBottom},
                                          isImage(d)));
  listRuns(step, columns);
  return {};
}

/// In Winograd mode the descriptor's input is the padded one, with the phases of a stride as channels.
Status checkPatches(const ConvStep &step) {
  const ConvDescriptor &d = step.descriptor;
  const View &source = step.source;
  NVDLA_REQUIRE(!isImage(d) && d.batch == 1 && d.dilationX == 1 && d.dilationY == 1 && !d.inConverter.enable,
                "Winograd mode takes no image, batch, dilation or input converter");
  NVDLA_CHECK(checkRange("the right shift after the input transform", d.winogradTruncate, 0, 3));
  const Axis columns{"width", source.width, d.outputWidth, d.kernelWidth, d.strideX,
                     1,       d.padLeft,    d.padRight};
  const Axis rows{"height", source.height, d.outputHeight, d.kernelHeight, d.strideY,
                  1,        d.padTop,      d.padBottom};
  for (const auto &[a, extended] : {std::pair(columns, d.inputWidth), {rows, d.inputHeight}}) {
    NVDLA_CHECK(checkRange(fmt::format("the stride in {}", a.name), a.stride, 1, 8));
    NVDLA_CHECK(checkRange(fmt::format("the leading padding in {}", a.name), a.before, 0, 31));
    NVDLA_CHECK(checkRange(fmt::format("the trailing padding in {}", a.name), a.after, 0, 63));
    NVDLA_REQUIRE(
        a.kernel == 4 && a.output % 4 == 0 && extended == a.output + 4 &&
            a.before + a.input + a.after == extended * a.stride,
        "in Winograd mode a kernel's {} is 4, the output's a multiple of 4, and the padded input's, over "
        "the stride, 4 more; here they are {}, {} and {}/{}",
        a.name, a.kernel, a.output, a.before + a.input + a.after, a.stride);
  }
  const uint32_t channels = source.storedChannels() * d.strideX * d.strideY;
  NVDLA_REQUIRE(d.inputChannels == channels && d.kernelChannels == channels,
                "in Winograd mode the input and the kernels have {} channels, not {} and {}", channels,
                d.inputChannels, d.kernelChannels);
  return {};
}

} // namespace

Result<ConvStep> planConv(Planner &planner, const ConvOperation &operation) {
  const ConvDescriptor &d = operation.descriptor;
  const Cube &source = operation.surface.source, &destination = operation.surface.destination;
  ConvStep step{d};
  NVDLA_CHECK(checkModes(planner, d));
  NVDLA_CHECK(planner.checkSize(source, "source"));
  NVDLA_CHECK(isImage(d) ? placeImage(planner, operation.surface, step)
                         : placeFeatures(planner, source, step));
  NVDLA_CHECK(planner.checkSize(destination, "destination"));
  NVDLA_REQUIRE(d.outputWidth == destination.width && d.outputHeight == destination.height,
                "the destination is {}x{}, but the descriptor has an output of {}x{}", destination.height,
                destination.width, d.outputHeight, d.outputWidth);
  NVDLA_REQUIRE(
      destination.width > 1 || destination.height > 1 ||
          destination.lineStride == planner.configuration.atomBytes,
      "the destination is one pixel, for which the firmware wants a line stride of {} on {}, not {}",
      planner.configuration.atomBytes, planner.configuration.name, destination.lineStride);
  NVDLA_CHECK(step.isWinograd() ? checkPatches(step) : planWindows(step));
  NVDLA_CHECK(placeWeights(planner, operation.surface, step));
  NVDLA_CHECK(checkBuffer(planner.configuration, step));
  return step;
}

Status checkReuse(const ConvStep &step, const ConvStep *previous) {
  const ConvDescriptor &d = step.descriptor;
  if (!d.weightReuse && !d.dataReuse)
    return {};
  NVDLA_REQUIRE(previous, "it reuses the convolution buffer, but is the task's first CONV");
  const ConvDescriptor &before = previous->descriptor;
  NVDLA_REQUIRE(!d.weightReuse || (before.skipWeightRelease && previous->weightSource == step.weightSource),
                "it reuses weights that the CONV before it did not keep");
  NVDLA_REQUIRE(!d.dataReuse ||
                    (before.skipDataRelease && previous->source.footprint() == step.source.footprint()),
                "it reuses input that the CONV before it did not keep");
  NVDLA_REQUIRE(d.dataBanks == before.dataBanks && (!d.weightReuse || d.weightBanks == before.weightBanks),
                "it reuses the convolution buffer, but divides it into {} + {} banks after {} + {}",
                d.dataBanks, d.weightBanks, before.dataBanks, before.weightBanks);
  return {};
}

} // namespace tenon::nvdla
