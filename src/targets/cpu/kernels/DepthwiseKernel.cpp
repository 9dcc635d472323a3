// A depthwise convolution in the blocked layout, where a pixel is one vector.
//
// A tile is a run of pixels along the last spatial axis, which share their loads. There is too little
// arithmetic to repay a padded copy, so padding is skipped instead: by loop bounds on the outer axes, and
// on the last by tests in the edge tiles, which fold away when the shape is static.
//
// 8-bit integers are multiplied in float32, which is faster, while that holds every sum exactly.

#include "ir/Constants.h"
#include "support/Planted.h"
#include "targets/cpu/code/Cast.h"
#include "targets/cpu/kernels/Product.h"
#include "transforms/Algorithms.h"

#include <cstring>

namespace tenon::cpu {
namespace {

constexpr int64_t maxUnrolledTaps = 11;
constexpr int64_t pixelsPerTask = 1024;

constexpr int64_t mostExactTaps = (1 << 24) / (UINT8_MAX * UINT8_MAX);

Tensor converted(const Tensor &tensor, ElementType type) {
  Tensor result(type, tensor.shape());
  for (int64_t index = 0; index < tensor.size(); ++index)
    result.setDouble(index, tensor.getDouble(index));
  return result;
}

/// [block][tap][lane].
Packing packFilters(int64_t channels, int64_t taps, int64_t lanes, ElementType type) {
  const auto elementBytes = static_cast<int64_t>(byteSizeOf(type));
  const auto bytes = static_cast<int64_t>(llvm::alignTo(channels, lanes)) * taps * elementBytes;
  auto write = [=](const Tensor &given, OutputFile &file) {
    const Tensor weights = given.type() == type ? given : converted(given, type);
    std::string packed(bytes, 0);
    for (int64_t channel = 0; channel < channels; ++channel)
      for (int64_t tap = 0; tap < taps; ++tap)
        std::memcpy(&packed[((channel / lanes * taps + tap) * lanes + channel % lanes) * elementBytes],
                    weights.bytes() + (channel * taps + tap) * elementBytes, elementBytes);
    return file.write(packed);
  };
  return {bytes, write};
}

class DepthwiseGenerator {
public:
  DepthwiseGenerator(Kernel &kernel, tn::ConvOp conv)
      : kernel(kernel), code(kernel.code), conv(conv), lanes(conv.inputBlock()),
        taps(elementCount(conv.window())), last(conv.window().size() - 1),
        shape(tn::shapeOf(conv.getResult())), output(code.dims(shape)),
        input(code.dims(tn::shapeOf(conv.getInput()))), inputStrides(rowMajorStrides(input)),
        padLow(code.dims(conv.getPadLow().getValues())), packed(tn::isConstant(conv.getWeights())),
        emulatesIntegers(transforms::isIntegerLayer(conv) && taps <= mostExactTaps),
        type(emulatesIntegers ? ElementType::Float32 : tn::elementTypeOf(conv)) {
    if (packed)
      kernel.pack(conv.getWeights(), packFilters(conv.outputChannels(), taps, lanes, type));
  }

  void generate() {
    const Dim width = shape[last + 2];
    const Dim rows = product(llvm::ArrayRef(shape).slice(2, last));
    const int64_t maxTile = code.machine().vectors.registers / 2;
    const int64_t tile = width.isStatic() ? ceilDiv(width, ceilDiv(width, maxTile)).value() : maxTile / 2;
    const int64_t rowsPerTask = std::max<int64_t>(pixelsPerTask / (width.isStatic() ? width.value() : 64), 1);
    kernel.info.description = fmt::format("depthwise, tile {}x{}", tile, lanes);
    kernel.forEachTask({shape[0], shape[1], ceilDiv(rows, rowsPerTask)}, [&](const Ints &task) {
      image = task[0];
      block = task[1];
      bias = conv.getBias() ? loadChannels(kernel.buffer(conv.getBias()), 1)
                            : Value(Vec::filled(code, code.storageType(type), lanes, 0));
      const Int firstRow = task[2] * rowsPerTask;
      code.loop(firstRow, min(firstRow + rowsPerTask, code.dim(rows)), [&](const Int &index) {
        row = unflatten(index, llvm::ArrayRef(output).slice(2, last));
        emitRow(tile);
      });
    });
  }

private:
  Value loadChannels(const Pointer &from, int64_t stride) {
    const int64_t channels = conv.outputChannels();
    const Bool active =
        channels % lanes == 0 ? Bool() : less(code.laneNumbers(lanes) + block * lanes, channels);
    return code.load(from + block * (lanes * stride), {lanes, active}, stride);
  }

  Vec loadFilter(const Int &tap) {
    const Pointer weights{kernel.buffer(conv.getWeights()).base, code.storageType(type)};
    return {code, packed ? code.load(weights + (block * taps + tap) * lanes, {lanes})
                         : loadChannels(weights + tap, taps)};
  }

  Vec loadPixel(const Pointer &from) {
    const Vec pixel = typed(code, code.load(from, {lanes}), tn::elementTypeOf(conv.getInput()));
    if (!transforms::isIntegerLayer(conv))
      return pixel;
    return (pixel.convert(code.getI32Type()) - static_cast<int64_t>(conv.getZeroPoint()))
        .convert(code.storageType(type));
  }

  /// The value of the kernel's body that the sums stand for, after any conversion that this needs.
  Value finish(Values &sums) {
    if (!emulatesIntegers)
      return conv.getResult();
    auto cast = conv->hasOneUse() ? mlir::dyn_cast<tn::CastOp>(*conv->user_begin()) : nullptr;
    if (cast && tn::elementTypeOf(cast) == type && !conv.getBias())
      return cast.getResult();
    for (Value &sum : sums) {
      const Vec whole = Vec(code, sum).convert(code.getI32Type());
      sum = conv.getBias() ? whole + whole.with(bias) : whole;
    }
    return conv.getResult();
  }

  void emitRow(int64_t tile) {
    const int64_t stride = conv.getStrides()[last];
    const int64_t reach = (conv.window()[last] - 1) * conv.getDilations()[last];
    const Int width = output[last + 2];
    const Int tiles = width / tile;
    const Int firstInner = min(ceilDiv(padLow[last], stride * tile), tiles);
    const Int innerPixels = ceilDiv(max(input[last + 2] + padLow[last] - reach, 0), stride);
    const Int endInner = max(min(innerPixels / tile, tiles), firstInner);
    code.loop(0, firstInner, [&](const Int &index) { emitTile(index * tile, tile, true); });
    code.loop(firstInner, endInner, [&](const Int &index) { emitTile(index * tile, tile, false); });
    code.loop(endInner, tiles, [&](const Int &index) { emitTile(index * tile, tile, true); });
    if (!width.isStatic())
      code.loop(tiles * tile, width, [&](const Int &pixel) { emitTile(pixel, 1, true); });
    else if (width.value() % tile != 0)
      emitTile(tiles * tile, width.value() % tile, true);
  }

  void emitTile(const Int &firstPixel, int64_t pixels, bool atEdge) {
    const Pointer plane = kernel.buffer(conv.getInput()) + image * inputStrides[0] + block * inputStrides[1];
    const Value initial = emulatesIntegers ? Value(Vec::filled(code, code.getF32Type(), lanes, 0)) : bias;
    Values sums = emitOuterTaps(
        0, plane, 0, Values(pixels, initial),
        [&](const Pointer &line, const Int &tap, const Values &carried) {
          return emitLine(line, tap, firstPixel * conv.getStrides()[last] - padLow[last], atEdge, carried);
        });
    const Value anchor = finish(sums);
    emitEpilogue(kernel, anchor, sums, 1, [&](const Int &pixel, int64_t) {
      Coordinates at{{image}, {block}};
      for (const Int &coordinate : row)
        at.push_back({coordinate});
      at.append({{firstPixel + pixel}, {0, 1}});
      return Position(at, {lanes});
    });
  }

  Values emitOuterTaps(size_t axis, const Pointer &from, const Int &tap, const Values &sums,
                       llvm::function_ref<Values(const Pointer &, const Int &, const Values &)> line) {
    const int64_t size = conv.window()[axis];
    if (axis == last)
      return line(code.fix(from), tap * size, sums);
    const int64_t dilation = conv.getDilations()[axis];
    const Int origin = row[axis] * conv.getStrides()[axis] - padLow[axis];
    auto tapsBefore = [&](const Int &edge) { return min(ceilDiv(max(edge - origin, 0), dilation), size); };
    return code.loop(
        tapsBefore(0), tapsBefore(input[axis + 2]), sums, [&](const Int &index, const Values &carried) {
          return emitOuterTaps(axis + 1, from + (origin + index * dilation) * inputStrides[axis + 2],
                               tap * size + index, carried, line);
        });
  }

  /// Adds one line of the filter to a tile whose first window starts at column `origin`.
  Values emitLine(const Pointer &line, const Int &firstTap, const Int &origin, bool atEdge,
                  const Values &sums) {
    const int64_t stride = conv.getStrides()[last];
    const int64_t dilation = conv.getDilations()[last];
    auto addTap = [&](Value sum, const Vec &filter, const Int &column) {
      const Int end = planted("last-column-as-padding", conv) ? input[last + 2] - 1 : input[last + 2];
      const Bool valid = atEdge ? inRange(column, end) : Bool();
      auto add = [&] {
        return Values{multiplyAdd(filter.with(loadPixel(line + column * lanes)), filter, filter.with(sum))};
      };
      return code.branch(valid, add, [&] { return Values{sum}; })[0];
    };
    const int64_t size = conv.window()[last];
    if (size > maxUnrolledTaps)
      return code.loop(0, size, sums, [&](const Int &tap, Values carried) {
        const Vec filter = loadFilter(firstTap + tap);
        for (auto [pixel, sum] : llvm::enumerate(carried))
          sum = addTap(sum, filter, origin + tap * dilation + static_cast<int64_t>(pixel) * stride);
        return carried;
      });

    // Pixel by pixel, so that a load is soon finished with and few are live at once.
    llvm::SmallVector<Vec> filters;
    for (int64_t tap = 0; tap < size; ++tap)
      filters.push_back(loadFilter(firstTap + tap));
    Values result = sums;
    for (auto [pixel, sum] : llvm::enumerate(result))
      for (int64_t tap = 0; tap < size; ++tap)
        sum = addTap(sum, filters[tap], origin + tap * dilation + static_cast<int64_t>(pixel) * stride);
    return result;
  }

  Kernel &kernel;
  Code &code;
  tn::ConvOp conv;
  int64_t lanes, taps;
  size_t last; ///< The last spatial axis, counted among the spatial axes.
  Shape shape;
  Ints output, input, inputStrides, padLow;
  bool packed, emulatesIntegers;
  ElementType type; ///< Of the arithmetic.

  // Where the code being emitted is.
  Int image, block;
  Ints row;
  Value bias;
};

} // namespace

void generateDepthwise(Kernel &kernel, tn::ConvOp conv) { DepthwiseGenerator(kernel, conv).generate(); }

} // namespace tenon::cpu
