#include "data/Resize.h"

#include "data/ImageFile.h"

#include <cmath>
#include <cstring>
#include <numbers>

namespace tenon::data {
namespace {

/// Pillow sums 8-bit pixels in fixed point, and rounds after each axis.
constexpr int fractionBits = 22;

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

double radiusOf(Filter filter) { return filter == Filter::Bilinear ? 1 : filter == Filter::Bicubic ? 2 : 3; }

double weightAt(Filter filter, double distance) {
  if (distance >= radiusOf(filter))
    return 0;
  if (filter == Filter::Bilinear)
    return 1 - distance;
  if (filter == Filter::Lanczos)
    return sinc(distance) * sinc(distance / 3);
  // Keys's cubic, with a = -1/2.
  return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                      : -0.5 * (((distance - 5) * distance + 8) * distance - 4);
}

/// The run of old pixels that make a new one.
struct Taps {
  int64_t first = 0;
  std::vector<double> weights;
  std::vector<int32_t> fixedWeights;
};

Taps tapsAround(double centre, double step, int64_t extent, Filter filter) {
  const double stretch = std::max(step, 1.0), radius = radiusOf(filter) * stretch;
  Taps taps{.first = std::max<int64_t>(static_cast<int64_t>(std::floor(centre - radius + 0.5)), 0)};
  const int64_t end = std::min(static_cast<int64_t>(std::floor(centre + radius + 0.5)), extent);
  double total = 0;
  for (int64_t at = taps.first; at < end; ++at)
    total += taps.weights.emplace_back(
        weightAt(filter, std::abs((static_cast<double>(at) - centre + 0.5) * (1 / stretch))));
  for (double &weight : taps.weights) {
    weight /= total;
    taps.fixedWeights.push_back(static_cast<int32_t>(std::lround(std::ldexp(weight, fractionBits))));
  }
  return taps;
}

std::vector<Taps> tapsOf(int64_t from, int64_t to, Filter filter) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  std::vector<Taps> taps;
  // For the nearest pixel Pillow adds up its steps, whose rounding decides the ties.
  double walked = step / 2;
  for (int64_t at = 0; at < to; ++at, walked += step)
    taps.push_back(filter == Filter::Nearest
                       ? Taps{std::min(static_cast<int64_t>(walked), from - 1), {1}, {1 << fractionBits}}
                       : tapsAround((static_cast<double>(at) + 0.5) * step, step, from, filter));
  return taps;
}

uint8_t blend(const uint8_t *pixels, int64_t stride, const Taps &taps) {
  int32_t sum = 1 << (fractionBits - 1);
  for (int64_t tap = 0; tap < std::ssize(taps.fixedWeights); ++tap)
    sum += pixels[tap * stride] * taps.fixedWeights[tap];
  return static_cast<uint8_t>(std::clamp(sum >> fractionBits, 0, 255));
}

double blend(const double *pixels, int64_t stride, const Taps &taps) {
  double sum = 0;
  for (int64_t tap = 0; tap < std::ssize(taps.weights); ++tap)
    sum += pixels[tap * stride] * taps.weights[tap];
  return sum;
}

template <typename T>
Tensor resizeAxis(const Tensor &image, size_t axis, int64_t extent, Filter filter) {
  Extents shape(image.shape());
  const int64_t before = std::exchange(shape[axis], extent);
  if (before == extent)
    return image;
  const int64_t stride = rowMajorStrides(shape)[axis];
  const std::vector<Taps> allTaps = tapsOf(before, extent, filter);
  Tensor result(image.type(), shape);
  T *to = result.mutableElements<T>().data();
  const std::span<const T> from = image.elements<T>();
  for (size_t line = 0; line < from.size(); line += before * stride)
    for (const Taps &taps : allTaps)
      for (int64_t inner = 0; inner < stride; ++inner)
        *to++ = blend(&from[line + taps.first * stride + inner], stride, taps);
  return result;
}

template <typename T>
Tensor resizeBoth(const Tensor &image, int64_t height, int64_t width, Filter filter) {
  return resizeAxis<T>(resizeAxis<T>(image, 1, width, filter), 0, height, filter);
}

Error checkSize(int64_t height, int64_t width) {
  if (height > maxPixels / width)
    return badInput("an image of {}x{} pixels would be too large", height, width);
  return Error::success();
}

/// Python rounds a half to even; an odd padding has its larger part after the image.
int64_t cropStart(int64_t extent, int64_t kept) {
  const int64_t spare = extent - kept;
  return spare / 2 + (spare % 4 == 3 ? 1 : 0);
}

} // namespace

Expected<Tensor> resize(const Tensor &image, llvm::ArrayRef<int64_t> size, Filter filter) {
  int64_t height = size.front(), width = size.back();
  TENON_CHECK(checkSize(height, width));
  if (size.size() == 1) {
    const int64_t shorter = std::min(image.shape()[0], image.shape()[1]);
    height = size[0] * image.shape()[0] / shorter;
    width = size[0] * image.shape()[1] / shorter;
  }
  TENON_CHECK(checkSize(std::max(height, image.shape()[0]), width));
  return image.type() == ElementType::UInt8 ? resizeBoth<uint8_t>(image, height, width, filter)
                                            : resizeBoth<double>(image, height, width, filter);
}

Expected<Tensor> cropCentre(const Tensor &image, int64_t height, int64_t width) {
  TENON_CHECK(checkSize(height, width));
  const int64_t oldHeight = image.shape()[0], oldWidth = image.shape()[1];
  const int64_t pixelSize = image.shape()[2] * static_cast<int64_t>(byteSizeOf(image.type()));
  const int64_t top = cropStart(oldHeight, height), left = cropStart(oldWidth, width);
  Tensor result(image.type(), {height, width, image.shape()[2]});
  for (int64_t row = std::max<int64_t>(top, 0); row < std::min(top + height, oldHeight); ++row)
    std::memcpy(result.mutableBytes() + ((row - top) * width + std::max<int64_t>(-left, 0)) * pixelSize,
                image.bytes() + (row * oldWidth + std::max<int64_t>(left, 0)) * pixelSize,
                std::min(width, oldWidth) * pixelSize);
  return result;
}

} // namespace tenon::data
