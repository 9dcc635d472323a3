#include "data/Records.h"

#include "data/Arrays.h"
#include "data/CifarPickle.h"
#include "io/RawElements.h"

#include <cmath>

namespace tenon::data {
namespace {

constexpr std::array<int64_t, 3> cifarShape{3, 32, 32};
constexpr int64_t cifarImageSize = 3 * 32 * 32;

Source cifarSource(const std::string &path, int64_t count) {
  return {.path = path,
          .size = count,
          .origin = rowsOf(path),
          .layout = Layout::ChannelsFirst,
          .labels = LabelList{.path = path, .origin = rowsOf(path)}};
}

/// A record is a label and three planes. CIFAR-100 has a coarse label before the fine one.
std::optional<Source> openCifar(const std::string &path, const Bytes &bytes, bool coarse) {
  for (const int64_t labelBytes : {1, 2}) {
    const int64_t stride = labelBytes + cifarImageSize;
    if (std::ssize(bytes.view) % stride != 0)
      continue;
    Source source = cifarSource(path, std::ssize(bytes.view) / stride);
    for (int64_t index = 0; index < source.size; ++index) {
      const auto label = static_cast<uint8_t>(bytes.view[index * stride + (coarse ? 0 : labelBytes - 1)]);
      source.labels->texts.push_back(std::to_string(label));
    }
    source.read = [=](int64_t index) -> Expected<Tensor> {
      return Tensor::borrow(ElementType::UInt8, cifarShape, &bytes.view[index * stride + labelBytes],
                            bytes.owner);
    };
    return source;
  }
  return std::nullopt;
}

Expected<Source> openPickle(const std::string &path, const Bytes &bytes, bool coarse) {
  const std::optional<CifarPickle> batch = scanCifarPickle(bytes.view, coarse);
  if (!batch || std::ssize(batch->pixels) % cifarImageSize != 0)
    return badInput("{}: this pickle is not a whole CIFAR batch; save the arrays with numpy.savez", path);
  const int64_t count = std::ssize(batch->pixels) / cifarImageSize;
  Source source = cifarSource(path, count);
  for (const int64_t label : batch->labels)
    source.labels->texts.push_back(std::to_string(label));
  const int64_t imageStep = batch->isColumnMajor ? 1 : cifarImageSize;
  const int64_t pixelStep = batch->isColumnMajor ? count : 1;
  source.read = [=, pixels = Bytes{batch->pixels, bytes.owner}](int64_t index) -> Expected<Tensor> {
    Tensor image(ElementType::UInt8, cifarShape);
    for (int64_t pixel = 0; pixel < cifarImageSize; ++pixel)
      image.mutableBytes()[pixel] =
          static_cast<std::byte>(pixels.view[index * imageStep + pixel * pixelStep]);
    return image;
  };
  return source;
}

Expected<ElementType> typeNamed(const std::string &name) {
  for (int64_t number = 1; number <= static_cast<int64_t>(ElementType::BFloat16); ++number)
    if (const std::optional<ElementType> type = elementTypeFromNumber(number); type && nameOf(*type) == name)
      return *type;
  return badInput("--data-type {}: give a type by NumPy's name, such as uint8, int32 or float32", name);
}

/// Bytes of another type, read as floats, soon give a NaN or an absurd size.
bool looksLikeItsType(const Tensor &array) {
  constexpr int64_t probes = 1 << 16;
  for (int64_t index = 0; index < std::min(array.size(), probes) && isFloat(array.type()); ++index)
    if (const double size = std::abs(array.getDouble(index)); size != 0 && !(size > 1e-30 && size < 1e15))
      return false;
  return true;
}

Expected<Tensor> rawArray(const Bytes &bytes, const DataOptions &options, const ValueInfo &input) {
  const ElementType type = options.dataType.empty() ? input.type : TENON_TRY(typeNamed(options.dataType));
  Extents shape(options.dataShape.begin(), options.dataShape.end());
  if (shape.empty()) {
    const auto extents = staticExtents(llvm::ArrayRef(input.shape).drop_front());
    if (!extents)
      return badInput("it has no header, so give the shape of a sample, as in --data-shape 3x32x32");
    shape = *extents;
  }
  const uint64_t size = TENON_TRY(storedByteSize(type, shape));
  if (size == 0 || bytes.view.size() % size != 0)
    return badInput(
        "its {} bytes are not a whole number of CIFAR records, or of {}[{}] samples (row {} is cut "
        "short); for raw data, give --data-shape and --data-type",
        bytes.view.size(), nameOf(type), formatExtents(shape),
        bytes.view.size() / std::max<uint64_t>(size, 1) + 1);
  // A shape with as many axes as the input's counts the samples too.
  if (shape.size() == input.shape.size() && (shape[0] == 1 || size == bytes.view.size()))
    shape.erase(shape.begin());
  const int64_t count = std::ssize(bytes.view) / static_cast<int64_t>(byteSizeOf(type)) / elementCount(shape);
  shape.insert(shape.begin(), count);
  const Tensor array = TENON_TRY(tensorOverBytes(type, shape, bytes.view, bytes.owner));
  if (options.dataType.empty() && !looksLikeItsType(array))
    return badInput("it has no header, and does not look like {}; give the type, as in --data-type uint8",
                    nameOf(type));
  return array;
}

} // namespace

Expected<Source> openRecords(const std::string &path, const Bytes &bytes, const DataOptions &options,
                             const ValueInfo &input) {
  const bool coarse = options.labelColumn == "first" || options.labelColumn == "1";
  const bool saidToBeRaw = !options.dataShape.empty() || !options.dataType.empty();
  if (!saidToBeRaw && isPickledDictionary(bytes.view))
    return openPickle(path, bytes, coarse);
  const std::optional<Source> cifar = openCifar(path, bytes, coarse);
  if (cifar && !saidToBeRaw)
    return *cifar;
  Expected<Tensor> array = rawArray(bytes, options, input);
  if (array)
    return sourceOfArray(path, *array, options, input);
  if (!cifar || (!options.dataShape.empty() && !llvm::equal(options.dataShape, cifarShape)) ||
      (!options.dataType.empty() && options.dataType != "uint8"))
    return withContext(array.takeError(), path);
  llvm::consumeError(array.takeError());
  return *cifar;
}

Expected<LabelList> labelsOfRaw(const std::string &path, const Bytes &bytes, int64_t count) {
  using enum ElementType;
  for (const ElementType type : {UInt8, Int16, Int32, Int64})
    if (bytes.view.size() == count * byteSizeOf(type))
      return labelsOfArray(path, Tensor::borrow(type, {count}, bytes.view.data(), bytes.owner));
  return badInput("{}: its {} bytes are not {} labels of 1, 2, 4 or 8 bytes, one for each sample", path,
                  bytes.view.size(), count);
}

} // namespace tenon::data
