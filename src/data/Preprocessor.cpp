#include "data/Preprocessor.h"

#include <fmt/ranges.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <cmath>
#include <cstring>
#include <map>

namespace tenon::data {
namespace {

Layout layoutNamed(llvm::StringRef name) {
  return name.empty()            ? Layout::Unknown
         : name.ends_with("chw") ? Layout::ChannelsFirst
                                 : Layout::ChannelsLast;
}

/// Of one image, if only one end of its shape could count colours.
Layout guessLayout(llvm::ArrayRef<Dim> shape) {
  const auto countsColours = [](const Dim &dim) { return dim == 1 || dim == 3 || dim == 4; };
  if (shape.size() != 3 || countsColours(shape.front()) == countsColours(shape.back()))
    return Layout::Unknown;
  return countsColours(shape.front()) ? Layout::ChannelsFirst : Layout::ChannelsLast;
}

/// `wanted` with its open dimensions filled in, if the elements need not move to take that shape.
std::optional<Extents> viewAs(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Dim> wanted) {
  const auto agree = [](int64_t extent, const Dim &dim) { return !dim.isStatic() || dim == extent; };
  if (shape.size() == wanted.size() && llvm::all_of_zip(shape, wanted, agree))
    return Extents(shape);
  const auto extents = llvm::filter_to_vector(shape, [](int64_t extent) { return extent != 1; });
  const auto dims = llvm::filter_to_vector(wanted, [](const Dim &dim) { return dim != 1; });
  if (extents.size() == dims.size() && llvm::all_of_zip(extents, dims, agree)) {
    const int64_t *next = extents.begin();
    return llvm::map_to_vector<6>(wanted, [&](const Dim &dim) { return dim == 1 ? int64_t{1} : *next++; });
  }
  if (dims.size() == 1 && agree(elementCount(shape), dims.front()))
    return llvm::map_to_vector<6>(wanted, [&](const Dim &dim) { return dim == 1 ? 1 : elementCount(shape); });
  if (extents.size() == 1 && product(wanted) == extents.front())
    return staticExtents(wanted);
  return std::nullopt;
}

/// For the two types that an image can have.
void copyElement(std::byte *to, const std::byte *from, size_t width) {
  if (width == 1)
    *to = *from;
  else
    std::memcpy(to, from, sizeof(double));
}

/// Turns an image that is viewed as [rows x columns] into [columns x rows], under the new shape.
Tensor transposed(const Tensor &image, int64_t rows, llvm::ArrayRef<int64_t> shape) {
  const int64_t columns = image.size() / rows;
  const size_t width = byteSizeOf(image.type());
  Tensor result(image.type(), shape);
  const std::byte *from = image.bytes();
  std::byte *to = result.mutableBytes();
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column, from += width)
      copyElement(to + (column * rows + row) * width, from, width);
  return result;
}

Tensor asDoubles(const Tensor &tensor) {
  Tensor result(ElementType::Float64, tensor.shape());
  for (auto [index, element] : llvm::enumerate(result.mutableElements<double>()))
    element = tensor.getDouble(static_cast<int64_t>(index));
  return result;
}

Tensor withChannels(const Tensor &image, llvm::ArrayRef<int64_t> picked) {
  const size_t width = byteSizeOf(image.type());
  Tensor result(image.type(), {image.shape()[0], image.shape()[1], std::ssize(picked)});
  std::byte *to = result.mutableBytes();
  for (int64_t first = 0, size = image.size(); first < size; first += image.shape()[2])
    for (const int64_t channel : picked)
      copyElement(std::exchange(to, to + width), image.bytes() + (first + channel) * width, width);
  return result;
}

/// ITU-R 601 luma, in the 16-bit fractions that Pillow uses.
Tensor greyOf(const Tensor &image) {
  Tensor grey(image.type(), {image.shape()[0], image.shape()[1], 1});
  for (int64_t pixel = 0, size = grey.size(); pixel < size; ++pixel) {
    const double luma = (19595 * image.getDouble(3 * pixel) + 38470 * image.getDouble(3 * pixel + 1) +
                         7471 * image.getDouble(3 * pixel + 2)) /
                        65536;
    grey.setDouble(pixel, isFloat(image.type()) ? luma : std::round(luma));
  }
  return grey;
}

Error checkSteps(const Preprocessing &steps) {
  for (const auto &[flag, size] : {std::pair{"--resize", steps.resize}, {"--crop", steps.crop}})
    if (size.size() > 2 || llvm::any_of(size, [](int64_t extent) { return extent < 1; }))
      return badInput("{} takes one size or two, as in 224 or 240x320", flag);
  if (llvm::is_contained(steps.deviation, 0.0) || steps.scale == 0.0)
    return badInput("neither --std nor --scale can be 0");
  if (steps.mean.size() > 1 && steps.deviation.size() > 1 && steps.mean.size() != steps.deviation.size())
    return badInput("--mean has {} numbers, but --std has {}", steps.mean.size(), steps.deviation.size());
  for (const std::string &layout : {steps.layout, steps.dataLayout})
    if (!llvm::is_contained({"", "nchw", "nhwc", "chw", "hwc"}, layout))
      return badInput("'{}' is not a layout; give nchw or nhwc", layout);
  if (steps.channelOrder != "rgb" && steps.channelOrder != "bgr")
    return badInput("'{}' is not a channel order; give rgb or bgr", steps.channelOrder);
  return Error::success();
}

Expected<Filter> filterNamed(const std::string &name) {
  const std::map<std::string, Filter> filters{{"nearest", Filter::Nearest},
                                              {"bilinear", Filter::Bilinear},
                                              {"bicubic", Filter::Bicubic},
                                              {"lanczos", Filter::Lanczos}};
  if (!filters.contains(name))
    return badInput("'{}' is not an interpolation; give nearest, bilinear, bicubic or lanczos", name);
  return filters.at(name);
}

double pick(const std::vector<double> &values, int64_t channel, double otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

/// A table's cells have no type, so whole numbers up to 255 stand for bytes.
bool holdsBytes(const Tensor &sample) {
  const Tensor values = asDoubles(sample);
  const auto isByte = [](double value) { return value >= 0 && value <= 255 && value == std::floor(value); };
  return llvm::all_of(values.elements<double>(), isByte) &&
         llvm::any_of(values.elements<double>(), [](double value) { return value > 1; });
}

} // namespace

Expected<Preprocessor> Preprocessor::create(const Preprocessing &steps, const ValueInfo &input,
                                            const Tensor &example, Layout layout) {
  TENON_CHECK(checkSteps(steps));
  Preprocessor made;
  made.steps = steps;
  made.inputName = input.name;
  made.type = input.type;
  made.wanted.assign(input.shape.begin() + 1, input.shape.end());
  made.filter = TENON_TRY(filterNamed(steps.interpolation));
  made.modelLayout = guessLayout(made.wanted);
  // A layout that the data has and the model plainly lacks was meant of the data.
  if (const Layout named = layoutNamed(steps.layout);
      named != Layout::Unknown &&
      (made.modelLayout == Layout::Unknown || named != guessLayout(toShape(example.shape()))))
    made.modelLayout = named;
  const bool movesPixels = !steps.resize.empty() || !steps.crop.empty() || steps.channelOrder == "bgr" ||
                           !steps.dataLayout.empty();
  const bool mayBeImage = (example.rank() == 2 || example.rank() == 3) && made.wanted.size() == 3;
  if (movesPixels || layout != Layout::Unknown || (mayBeImage && !viewAs(example.shape(), made.wanted)))
    TENON_CHECK(made.planImages(example, layout));
  TENON_CHECK(made.planScale(example));
  return made;
}

Error Preprocessor::planImages(const Tensor &example, Layout layout) {
  asImages = true;
  if (wanted.size() == 3 && modelLayout == Layout::Unknown)
    return badInput(
        "input '{}' takes samples of {}, which does not show where the channels are; give --layout "
        "nchw or nhwc",
        inputName, formatShape(wanted));
  dataLayout = layout != Layout::Unknown ? layout : layoutNamed(steps.dataLayout);
  Extents shape(example.shape());
  if (const auto extents = staticExtents(wanted);
      extents && shape.size() == 1 && extents->size() == 3 && elementCount(*extents) == shape[0]) {
    shape = *extents;
    if (dataLayout == Layout::Unknown)
      dataLayout = modelLayout;
    if (dataLayout != modelLayout)
      std::rotate(shape.begin(), shape.begin() + (modelLayout == Layout::ChannelsFirst ? 1 : 2), shape.end());
    unflattened = shape;
  }
  if (shape.size() != 2 && shape.size() != 3)
    return badInput("a sample is {}, not an image; for a flat one, give --data-shape", example.describe());
  if (dataLayout == Layout::Unknown)
    dataLayout = shape.size() == 2 ? Layout::ChannelsLast : guessLayout(toShape(shape));
  if (dataLayout == Layout::Unknown)
    return badInput(
        "a sample is {}, but input '{}' takes {}; if it is an image, give --data-layout nchw or nhwc",
        example.describe(), inputName, formatShape(wanted));

  llvm::ArrayRef<Dim> plane = wanted;
  if (wanted.size() == 3) {
    const bool first = modelLayout == Layout::ChannelsFirst;
    plane = first ? plane.drop_front() : plane.drop_back();
    if (const Dim &count = first ? wanted.front() : wanted.back(); count.isStatic())
      channels = count.value();
  } else if (wanted.size() == 2) {
    channels = 1;
  } else if (modelLayout == Layout::Unknown && layout == Layout::ChannelsLast && shape[2] > 1) {
    return badInput(
        "input '{}' takes {} values, in an order that it does not show; give --layout nchw or nhwc",
        inputName, formatShape(wanted));
  }
  if (modelLayout == Layout::Unknown)
    modelLayout = dataLayout;
  // Only a crop can follow the resizing of one side.
  if (const auto size = staticExtents(plane); size && size->size() == 2 && steps.resize.size() == 1 &&
                                              steps.crop.empty() &&
                                              steps.resize[0] >= std::max((*size)[0], (*size)[1]))
    steps.crop.assign(size->begin(), size->end());
  return Error::success();
}

Error Preprocessor::planScale(const Tensor &example) {
  const bool isBytes = example.type() == ElementType::UInt8 || (wanted.size() == 3 && holdsBytes(example));
  if (example.type() == ElementType::UInt8 && steps.scale >= 127.0)
    return badInput("--scale multiplies the 8-bit values; to divide them, write --scale 1/{}", *steps.scale);
  const auto isFraction = [](double value) { return value >= 0 && value <= 1; };
  const std::vector<double> &means = steps.mean.empty() ? steps.foldedMean : steps.mean;
  const std::vector<double> &deviations = steps.deviation.empty() ? steps.foldedDeviation : steps.deviation;
  // torchvision's Normalize follows ToTensor, which brings bytes to that range.
  if (isBytes && !steps.scale && llvm::any_of(means, [](double mean) { return mean > 0; }) &&
      llvm::all_of(means, isFraction) && llvm::all_of(deviations, isFraction))
    steps.scale = 1.0 / 255;
  return Error::success();
}

Expected<Tensor> Preprocessor::arrangeImage(const Tensor &sample) const {
  Tensor image = sample.type() == ElementType::UInt8 ? sample : asDoubles(sample);
  if (!unflattened.empty())
    image = image.reshaped(unflattened);
  const Extents stored(image.shape());
  if (stored.size() == 2)
    image = image.reshaped({stored[0], stored[1], 1});
  else if (dataLayout == Layout::ChannelsFirst)
    image = transposed(image, stored[0], {stored[1], stored[2], stored[0]});
  if (channels == 3 && image.shape()[2] == 1)
    image = withChannels(image, {0, 0, 0});
  if (channels == 1 && image.shape()[2] == 3)
    image = greyOf(image);
  if (!steps.resize.empty())
    image = TENON_TRY(resize(image, steps.resize, filter));
  if (!steps.crop.empty())
    image = TENON_TRY(cropCentre(image, steps.crop.front(), steps.crop.back()));
  const Extents shape(image.shape());
  if (steps.channelOrder == "bgr" && shape[2] != 3)
    return badInput("BGR order needs 3 channels, not {}", shape[2]);
  if (steps.channelOrder == "bgr")
    image = withChannels(image, {2, 1, 0});
  if (modelLayout == Layout::ChannelsFirst)
    return transposed(image, shape[0] * shape[1], {shape[2], shape[0], shape[1]});
  return image;
}

Expected<Tensor> Preprocessor::fit(const Tensor &sample) const {
  if (const std::optional<Extents> shape = viewAs(sample.shape(), wanted))
    return sample.reshaped(*shape);
  return badInput("the sample is {}, but input '{}' takes {}{}", formatExtents(sample.shape()), inputName,
                  formatShape(wanted), asImages ? "; --resize and --crop can change an image's size" : "");
}

Expected<Tensor> Preprocessor::convert(const Tensor &sample) const {
  if (sample.type() == type && !steps.scale && steps.mean.empty() && steps.deviation.empty())
    return sample;
  const auto count = std::max<int64_t>({std::ssize(steps.mean), std::ssize(steps.deviation), 1});
  const bool first = modelLayout == Layout::ChannelsFirst;
  if (count > 1 && sample.rank() == 3 && modelLayout == Layout::Unknown)
    return badInput("--mean and --std go by channel, so give --layout nchw or nhwc");
  const int64_t extent = sample.rank() == 0 ? 1 : first ? sample.shape().front() : sample.shape().back();
  if (count > 1 && count != extent)
    return badInput("--mean and --std take one number or {}, one for each channel, not {}", extent, count);
  const int64_t size = sample.size(), run = first || count == 1 ? size / count : 1;
  const double scale = steps.scale.value_or(1);
  Tensor result(type, sample.shape());
  const bool isUsual = sample.type() == ElementType::UInt8 && type == ElementType::Float32;
  const auto *bytes = reinterpret_cast<const uint8_t *>(sample.bytes());
  auto *floats = reinterpret_cast<float *>(result.mutableBytes());
  for (int64_t start = 0, channel = 0; start < size;
       start += run, channel = channel + 1 == count ? 0 : channel + 1) {
    const double mean = pick(steps.mean, channel, 0), deviation = pick(steps.deviation, channel, 1);
    for (int64_t index = start; index < start + run; ++index) {
      const double value = ((isUsual ? bytes[index] : sample.getDouble(index)) * scale - mean) / deviation;
      if (isUsual) {
        floats[index] = static_cast<float>(value);
        continue;
      }
      result.setDouble(index, value);
      if (!isFloat(type) && result.getDouble(index) != value)
        return badInput("input '{}' is {}, which cannot hold the value {}", inputName, nameOf(type), value);
    }
  }
  return result;
}

Expected<Tensor> Preprocessor::apply(const Tensor &sample) const {
  if (asImages)
    return fit(TENON_TRY(convert(TENON_TRY(arrangeImage(sample)))));
  return convert(TENON_TRY(fit(sample)));
}

std::string Preprocessor::describe() const {
  std::vector<std::string> parts;
  if (!steps.resize.empty())
    parts.push_back(fmt::format("resize {}to {} ({})", steps.resize.size() == 1 ? "the shorter side " : "",
                                fmt::join(steps.resize, "x"), steps.interpolation));
  if (!steps.crop.empty())
    parts.push_back(fmt::format("crop to {}x{}", steps.crop.front(), steps.crop.back()));
  if (steps.channelOrder == "bgr")
    parts.emplace_back("BGR");
  const double scale = steps.scale.value_or(1);
  parts.push_back(scale == 1            ? "unscaled"
                  : std::abs(scale) < 1 ? fmt::format("times 1/{:.6g}", 1 / scale)
                                        : fmt::format("times {:.6g}", scale));
  if (!steps.mean.empty())
    parts.push_back(fmt::format("minus ({})", fmt::join(steps.mean, ", ")));
  if (!steps.deviation.empty())
    parts.push_back(fmt::format("over ({})", fmt::join(steps.deviation, ", ")));
  return fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace tenon::data
