#include "hpvm/runtime/tensors/DataFiles.h"

#include "basics/Halves.h"
#include "basics/Replacing.h"
#include "hpvm/runtime/tensors/HostTensor.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>

namespace tenon::hpvm::tensors {
namespace {

/// In the file that the last batch came from.
std::atomic<size_t> imageCount;

void readHalves(const InputFile &file, size_t offset, void *to, size_t size) {
  std::vector<uint16_t> halves(size / sizeof(float));
  file.read(offset / 2, halves.data(), size / 2);
  std::ranges::transform(halves, static_cast<float *>(to), widenHalf);
}

/// Null unless the file is absent, and the program can do without it.
HostTensor *standInFor(const char *path, const Shape &shape) {
  if (!&tenonHpvmTensorSettings || !path || access(path, F_OK) == 0)
    return nullptr;
  const Settings &settings = tenonHpvmTensorSettings;
  for (const OptionalFile &file : std::span(settings.optionalFiles, settings.optionalFileCount))
    if (std::strcmp(file.path, path) == 0 && file.contents.shape == shape) {
      HostTensor &tensor = makeTensor(shape, Origin::WeightFile);
      tensor.path = path;
      tensor.embeddedDigest = file.contents.digest;
      tensor.fields.host_data = nullptr;
      return &tensor;
    }
  return nullptr;
}

/// For the program to free.
template <typename Label>
Label *copyOf(const std::vector<Label> &labels) {
  auto *copy = static_cast<Label *>(std::calloc(labels.size() + 1, sizeof(Label)));
  if (!copy)
    refuse("there is no memory for ", labels.size(), " labels");
  std::ranges::copy(labels, copy);
  return copy;
}

template <typename Label>
std::vector<Label> labelsIn(const InputFile &file, int start, int end) {
  const size_t count = file.size() / sizeof(Label);
  if (file.size() % sizeof(Label) != 0)
    refuse("'", file.path(), "' has ", file.size(), " bytes, which is not a whole number of 32-bit labels");
  if (start < 0 || end < start || static_cast<size_t>(end) > count)
    refuse("'", file.path(), "' holds ", count, " labels of ", 8 * sizeof(Label),
           " bits, so it lacks those from ", start, " up to ", end);
  std::vector<Label> labels(end - start);
  file.read(start * sizeof(Label), labels.data(), labels.size() * sizeof(Label));
  return labels;
}

/// Programs read all their labels so and then use few or none. A missing one is an error only if it is
/// scored.
template <typename Label>
Label *readFirstLabels(const char *path, int count) {
  const InputFile file(path, "labels");
  const auto held = static_cast<int64_t>(file.size() / sizeof(Label));
  std::vector<Label> labels = labelsIn<Label>(file, 0, static_cast<int>(std::min<int64_t>(count, held)));
  if (held < count)
    warn(
        joined("'", file.path(), "' holds only ", held, " of the ", count, " labels that the program reads"));
  labels.resize(count, static_cast<Label>(missingLabel));
  return copyOf(labels);
}

/// NumPy's usual integers would be read as labels that alternate with zeros.
void checkNotWide(const InputFile &file) {
  constexpr size_t fewest = 8, most = 1024;
  const size_t count = imageCount;
  if (count < fewest || file.size() != count * sizeof(uint64_t))
    return;
  std::vector<uint64_t> labels(std::min(count, most));
  file.read(0, labels.data(), labels.size() * sizeof(uint64_t));
  if (const uint64_t highest = std::ranges::max(labels); highest != 0 && highest <= UINT32_MAX)
    refuse("'", file.path(), "' holds a 64-bit integer for each of the ", count,
           " images; save the labels as 32-bit integers");
}

} // namespace

InputFile::InputFile(const char *path, const char *contents)
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    : name(path ? path : ""), contents(contents),
      file(open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0)
    cannotRead(std::strerror(errno));
  if (!S_ISREG(status.st_mode))
    cannotRead(S_ISDIR(status.st_mode) ? "it is a folder" : "it is a pipe or a device; use a file");
  length = status.st_size;
}

void InputFile::read(size_t offset, void *to, size_t size) const {
  if (!readAll(file, offset, to, size))
    cannotRead(errno == 0 ? "it was cut short while it was read" : std::strerror(errno));
}

void InputFile::cannotRead(const std::string &cause) const {
  refuse("cannot read the ", contents, " '", name, "': ", cause);
}

std::vector<uint32_t> readLabelRange(const char *path, int start, int end) {
  const InputFile file(path, "labels");
  checkNotWide(file);
  return labelsIn<uint32_t>(file, start, end);
}

std::optional<std::string> replaceFile(const std::string &path, std::string_view contents) {
  const int cause = replacing::replaceFile(path, contents);
  return cause == 0 ? std::nullopt : std::optional<std::string>(std::strerror(cause));
}

} // namespace tenon::hpvm::tensors

using namespace tenon::hpvm::tensors;

Tensor *readTrainedWeights(const char *path, int type, long d1, long d2, long d3, long d4) {
  const Shape shape{d1, d2, d3, d4};
  if (HostTensor *tensor = standInFor(path, shape))
    return &tensor->fields;
  const InputFile file(path, "weights");
  const std::string caller = joined(__func__, " of '", file.path(), "'");
  checkElementType(type, caller);
  const size_t size = checkedByteSize(shape, caller);
  const bool isHalf = file.size() == size / 2;
  if (file.size() != size && !(isHalf && &tenonHpvmTensorSettings && tenonHpvmTensorSettings.readsHalves))
    refuse("'", file.path(), "' has the wrong length: it has ", file.size(),
           " bytes, but float32 weights of the shape ", textOf(shape), " take ", size,
           isHalf ? ". If it holds float16, build with --embed-weights or --target nvdla" : "");
  HostTensor &tensor = makeTensor(shape, Origin::WeightFile);
  tensor.path = file.path();
  tensor.storage->fillFrozen([&](size_t offset, void *to, size_t count) {
    isHalf ? readHalves(file, offset, to, count) : file.read(offset, to, count);
  });
  return &tensor.fields;
}

Tensor *readInputBatch(const char *path, long type, long start, long end, long c, long h, long w) {
  const InputFile file(path, "images");
  const std::string caller = joined(__func__, " of '", file.path(), "'");
  checkElementType(type, caller);
  if (start < 0 || end <= start)
    refuse(caller, ": a batch cannot go from image ", start, " up to ", end);
  const size_t imageSize = checkedByteSize({1, c, h, w}, caller), count = file.size() / imageSize;
  if (file.size() % imageSize != 0)
    refuse("'", file.path(), "' has ", file.size(),
           " bytes, which is not a whole number of float32 images of ", c, 'x', h, 'x', w, "; each takes ",
           imageSize);
  if (static_cast<size_t>(end) > count)
    refuse("'", file.path(), "' holds ", count, " images of ", c, 'x', h, 'x', w,
           ", so it lacks the batch from ", start, " up to ", end);
  imageCount = count;
  HostTensor &tensor = makeTensor({end - start, c, h, w}, Origin::Batch);
  tensor.path = file.path();
  file.read(start * imageSize, tensor.fields.host_data, tensor.fields.size_in_bytes);
  return &tensor.fields;
}

uint32_t *readLabelsBatch3(const char *path, int start, int end) {
  return copyOf(readLabelRange(path, start, end));
}

uint32_t *readLabels3(const char *path, int count) { return readFirstLabels<uint32_t>(path, count); }

uint8_t *readLabels(const char *path, int count) { return readFirstLabels<uint8_t>(path, count); }

void dumpOutput(void *tensor, const char *path) {
  const std::span<float> elements = findTensor(tensor, "writing a file")->elements();
  const std::string name = path ? path : "";
  if (const auto cause =
          replaceFile(name, {reinterpret_cast<char *>(elements.data()), elements.size_bytes()}))
    refuse("cannot write '", name, "': ", *cause);
}

void dumpWeightsToFile(const char *path, void *tensor) { dumpOutput(tensor, path); }
