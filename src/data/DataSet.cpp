#include "data/DataSet.h"

#include "data/Binding.h"
#include "data/Labels.h"
#include "data/Limits.h"
#include "data/Preprocessor.h"
#include "data/Words.h"

#include <cstring>
#include <mutex>
#include <numeric>
#include <random>

namespace tenon {
namespace {

using namespace data;

/// The samples of one input.
class Stream {
public:
  static Expected<Stream> open(const Binding &binding, const DataOptions &options,
                               const Preprocessing &steps) {
    Stream stream;
    for (const std::string &path : binding.paths) {
      const Source &source = stream.files.emplace_back(TENON_TRY(openSource(path, options, binding.input)));
      Expected<Preprocessor> preprocessor =
          Preprocessor::create(steps, binding.input, TENON_TRY(source.read(0)), source.layout);
      if (!preprocessor)
        return withContext(preprocessor.takeError(), source.path);
      if (!stream.preprocessors.empty() && preprocessor->describe() != stream.recipe())
        return badInput("{} and {} hold different kinds of values; give --scale", stream.files.front().path,
                        source.path);
      stream.preprocessors.push_back(std::move(*preprocessor));
      stream.ends.push_back(stream.size() + source.size);
    }
    stream.shape = Extents(TENON_TRY(stream.read(0)).shape());
    return stream;
  }

  int64_t size() const { return ends.empty() ? 0 : ends.back(); }
  llvm::ArrayRef<Source> sources() const { return files; }
  const Extents &sampleShape() const { return *shape; }
  std::string recipe() const { return preprocessors.front().describe(); }

  std::string origin(int64_t sample) const {
    const auto [file, index] = locate(sample);
    return files[file].origin(index);
  }

  Expected<Tensor> read(int64_t sample) const {
    const auto [file, index] = locate(sample);
    Expected<Tensor> prepared = preprocessors[file].apply(TENON_TRY(files[file].read(index)));
    if (!prepared)
      return withContext(prepared.takeError(), origin(sample));
    if (shape && prepared->shape() != llvm::ArrayRef(*shape))
      return badInput(
          "{}: the sample is {}, but the first is {}; --resize and --crop can give images one size",
          origin(sample), formatExtents(prepared->shape()), formatExtents(*shape));
    return prepared;
  }

private:
  std::pair<size_t, int64_t> locate(int64_t sample) const {
    const size_t file = llvm::upper_bound(ends, sample) - ends.begin();
    return {file, sample - (ends[file] - files[file].size)};
  }

  std::vector<Source> files;
  std::vector<Preprocessor> preprocessors;
  std::vector<int64_t> ends;
  std::optional<Extents> shape;
};

void setRow(Tensor &batch, int64_t row, const Tensor &sample) {
  std::memcpy(batch.mutableBytes() + row * sample.byteSize(), sample.bytes(), sample.byteSize());
}

Expected<int64_t> chooseBatchSize(llvm::ArrayRef<Binding> bindings, std::optional<int64_t> asked) {
  for (const Binding &binding : bindings) {
    if (binding.paths.empty() || !binding.input.shape.front().isStatic())
      continue;
    const int64_t fixed = binding.input.shape.front().value();
    if (fixed < 1 || asked.value_or(fixed) != fixed)
      return badInput("input '{}' takes a batch of {}, not {}", binding.input.name, fixed, asked.value_or(1));
    asked = fixed;
  }
  if (asked.value_or(1) < 1)
    return badInput("a batch holds at least one sample");
  return asked.value_or(1);
}

/// Where samples feed several inputs, preprocessing is for the images among them, or else for the first.
bool takesPreprocessing(const Binding &binding, llvm::ArrayRef<Binding> bindings) {
  const auto takesImages = [](const Binding &one) {
    return !one.paths.empty() && one.input.shape.size() == 4;
  };
  if (llvm::any_of(bindings, takesImages))
    return takesImages(binding);
  return &binding == llvm::find_if(bindings, [](const Binding &one) { return !one.paths.empty(); });
}

} // namespace

struct DataSet::Contents {
  std::vector<Binding> bindings;
  /// One for each binding that has paths. The first is the one that labels and origins speak of.
  std::vector<Stream> streams;
  Labelling labelling;
  int64_t batchSize = 1;
  std::string recipe;
};

class DataSet::Cache {
public:
  explicit Cache(int64_t bytes) : room(bytes) {}

  std::optional<std::vector<Tensor>> find(int64_t sample) {
    const std::scoped_lock lock(mutex);
    const auto found = kept.find(sample);
    return found == kept.end() ? std::nullopt : std::optional(found->second);
  }

  void offer(int64_t sample, const std::vector<Tensor> &tensors) {
    const std::scoped_lock lock(mutex);
    for (const Tensor &tensor : tensors)
      room -= static_cast<int64_t>(tensor.byteSize());
    if (room >= 0)
      kept.emplace(sample, tensors);
  }

private:
  std::mutex mutex;
  std::map<int64_t, std::vector<Tensor>> kept;
  int64_t room;
};

Expected<DataSet> DataSet::open(const DataOptions &options, llvm::ArrayRef<ValueInfo> modelInputs,
                                Labels labels, llvm::ArrayRef<int64_t> classCounts) {
  const auto contents = std::make_shared<Contents>();
  contents->bindings = TENON_TRY(bindInputs(options, modelInputs));
  contents->batchSize = TENON_TRY(chooseBatchSize(contents->bindings, options.batch));
  std::vector<Stream> &streams = contents->streams;
  for (const Binding &binding : contents->bindings) {
    if (binding.paths.empty())
      continue;
    const bool isPreprocessed = takesPreprocessing(binding, contents->bindings);
    streams.push_back(
        TENON_TRY(Stream::open(binding, options, isPreprocessed ? options.preprocessing : Preprocessing())));
    if (isPreprocessed)
      contents->recipe = streams.back().recipe();
    if (streams.back().size() != streams.front().size())
      return badInput("{} has {} samples, but {} has {}", streams.front().sources().front().path,
                      streams.front().size(), binding.paths.front(), streams.back().size());
  }
  const llvm::ArrayRef<Source> sources = streams.front().sources();
  contents->labelling = TENON_TRY(findLabels(sources, options, classCounts));
  if (labels == Labels::Required && contents->labelling.values.empty()) {
    const auto *bare = llvm::find_if(sources, [](const Source &source) { return !source.labels; });
    return badInput("{} holds no labels; give them with --labels", bare->path);
  }
  const int64_t count = std::clamp<int64_t>(options.limit.value_or(INT64_MAX), 1, streams.front().size());
  if (count > data::limits::items)
    return badInput("{}: {} samples are more than the limit of {}; take fewer with --limit",
                    sources.front().path, count, data::limits::items);
  DataSet set;
  set.contents = contents;
  set.chosen.resize(count);
  std::iota(set.chosen.begin(), set.chosen.end(), 0);
  return set;
}

int64_t DataSet::batchSize() const { return contents->batchSize; }

Expected<std::vector<Tensor>> DataSet::prepared(int64_t sample) const {
  if (std::optional<std::vector<Tensor>> kept = cache ? cache->find(chosen[sample]) : std::nullopt)
    return std::move(*kept);
  std::vector<Tensor> tensors;
  tensors.reserve(contents->streams.size());
  for (const Stream &stream : contents->streams)
    tensors.push_back(TENON_TRY(stream.read(chosen[sample])));
  if (cache)
    cache->offer(chosen[sample], tensors);
  return tensors;
}

Expected<std::vector<Tensor>> DataSet::inputsOf(int64_t batch) const {
  std::vector<std::vector<Tensor>> samples;
  samples.reserve(samplesIn(batch));
  for (int64_t row = 0; row < samplesIn(batch); ++row)
    samples.push_back(TENON_TRY(prepared(batch * batchSize() + row)));
  const std::map<std::string, std::vector<int64_t>> shapes = inputShapes();
  std::vector<Tensor> inputs;
  size_t stream = 0;
  for (const Binding &binding : contents->bindings) {
    if (binding.constant) {
      inputs.push_back(*binding.constant);
      continue;
    }
    Tensor &joined = inputs.emplace_back(binding.input.type, shapes.at(binding.input.name));
    for (int64_t row = 0; row < batchSize(); ++row)
      setRow(joined, row, samples[row % samples.size()][stream]);
    ++stream;
  }
  return inputs;
}

std::map<std::string, std::vector<int64_t>> DataSet::inputShapes() const {
  std::map<std::string, std::vector<int64_t>> shapes;
  auto stream = contents->streams.begin();
  for (const Binding &binding : contents->bindings) {
    std::vector<int64_t> &shape = shapes[binding.input.name];
    if (binding.constant) {
      shape = binding.constant->shape();
    } else {
      shape = {batchSize()};
      llvm::append_range(shape, (stream++)->sampleShape());
    }
  }
  return shapes;
}

bool DataSet::hasLabels() const { return !contents->labelling.values.empty(); }
int64_t DataSet::label(int64_t sample) const { return contents->labelling.values[chosen[sample]]; }
std::string DataSet::origin(int64_t sample) const { return contents->streams.front().origin(chosen[sample]); }
std::string DataSet::labelOrigin(int64_t sample) const { return contents->labelling.origin(chosen[sample]); }
llvm::ArrayRef<std::string> DataSet::classNames() const { return contents->labelling.classNames; }

std::string DataSet::recipe() const { return contents->recipe; }

Error DataSet::checkLabels(int64_t classCount) const {
  const Labelling &labelling = contents->labelling;
  if (!labelling.sortedNamesIn.empty() && std::ssize(labelling.classNames) != classCount)
    return badInput(
        "{} names {} classes, but the model has {}, so sorting the names cannot number them; list the "
        "model's classes in a file for --classes",
        labelling.sortedNamesIn, labelling.classNames.size(), classCount);
  if (!labelling.classesFile.empty() && std::ssize(labelling.classNames) != classCount)
    return badInput("{} names {} classes, but the model has {}{}", labelling.classesFile,
                    labelling.classNames.size(), classCount,
                    std::ssize(labelling.classNames) == classCount + 1
                        ? fmt::format("; if {} is not a class, put '# ' before it",
                                      inQuotes(labelling.classNames.front()))
                        : "");
  for (int64_t sample = 0; hasLabels() && sample < size(); ++sample)
    if (label(sample) >= classCount)
      return badInput("{}: the label {} is out of range; the model has {} classes, from 0 to {}",
                      labelOrigin(sample), label(sample), classCount, classCount - 1);
  return Error::success();
}

DataSet DataSet::subset(llvm::ArrayRef<int64_t> samples) const {
  DataSet part;
  part.contents = contents;
  part.cache = cache;
  for (const int64_t sample : samples)
    part.chosen.push_back(chosen[sample]);
  return part;
}

std::pair<DataSet, DataSet> DataSet::split(int64_t count, uint64_t seed) const {
  // The engine's numbers are the same everywhere, unlike those of std::shuffle and the distributions.
  std::mt19937_64 random(seed);
  std::map<int64_t, std::vector<std::pair<uint64_t, int64_t>>> byClass;
  for (int64_t sample = 0; sample < size(); ++sample)
    byClass[hasLabels() ? label(sample) : 0].emplace_back(random(), sample);
  // Each class is spread evenly from 0 to 1.
  std::vector<std::pair<double, int64_t>> places;
  for (auto &members : llvm::make_second_range(byClass)) {
    llvm::sort(members);
    double place = static_cast<double>(random() >> 11) * 0x1p-53;
    for (const int64_t sample : llvm::make_second_range(members))
      places.emplace_back(place++ / static_cast<double>(members.size()), sample);
  }
  llvm::sort(places);
  const auto order = llvm::to_vector(llvm::make_second_range(places));
  const size_t first = std::clamp<int64_t>(count, 0, size());
  return {subset(llvm::ArrayRef(order).take_front(first)), subset(llvm::ArrayRef(order).drop_front(first))};
}

DataSet DataSet::cached(int64_t bytes) const {
  DataSet copy = *this;
  copy.cache = std::make_shared<Cache>(bytes);
  return copy;
}

Expected<Tensor> readPreprocessed(const std::string &path, const ValueInfo &input,
                                  const Preprocessing &steps) {
  if (input.shape.empty())
    return badInput("{}: input '{}' is a scalar, so it cannot be preprocessed", path, input.name);
  const Stream stream = TENON_TRY(Stream::open({input, {path}}, {}, steps));
  Extents shape = stream.sampleShape();
  shape.insert(shape.begin(), stream.size());
  Tensor joined(input.type, shape);
  for (int64_t row = 0; row < stream.size(); ++row)
    setRow(joined, row, TENON_TRY(stream.read(row)));
  return joined;
}

} // namespace tenon
