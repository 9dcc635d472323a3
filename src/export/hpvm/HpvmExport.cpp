#include "export/hpvm/HpvmExport.h"

#include "data/DataSet.h"
#include "export/hpvm/Builder.h"
#include "export/hpvm/Folder.h"
#include "export/hpvm/Source.h"
#include "io/RawElements.h"
#include "support/Files.h"

namespace tenon::hpvmc {
namespace {

constexpr int64_t defaultBatch = 100;

/// From the model's type and layout to float32 NCHW.
Tensor asStored(const Tensor &sample, const Port &input, const Image &stored) {
  Tensor floats = sample.aligned();
  if (sample.type() != ElementType::Float32) {
    floats = Tensor(ElementType::Float32, sample.shape());
    for (auto [index, element] : llvm::enumerate(floats.mutableElements<float>()))
      element = static_cast<float>(sample.getDouble(static_cast<int64_t>(index)));
  }
  return input.channelsLast ? transposed(floats.reshaped({stored.area(), stored.channels})) : floats;
}

/// The samples are fitted to the model's own inputs, so the options mean what they do in `tenon eval`.
Expected<DataSet> openData(const Network &network, DataOptions options) {
  std::vector<ValueInfo> inputs;
  for (const Port &input : network.inputs) {
    Shape shape = toShape(input.shape);
    shape.insert(shape.begin(), 1);
    inputs.push_back({input.name, input.type, shape});
  }
  const std::optional<size_t> scores = network.scores();
  if (!scores && !options.labels.empty())
    return badInput("{}: no output has a score for each class, so the program could not use labels",
                    options.labels.front());
  std::vector<int64_t> classCounts;
  if (scores)
    classCounts.push_back(network.shapeOf(network.outputs[*scores]).channels);
  options.batch.reset();
  const DataSet set = TENON_TRY(DataSet::open(options, inputs, Labels::IfPresent, classCounts));
  if (scores)
    TENON_CHECK(set.checkLabels(classCounts.front()));
  return set;
}

Expected<WrittenData> writeData(const Network &network, const std::string &name, const ExportOptions &options,
                                Folder &folder) {
  const DataSet set = TENON_TRY(openData(network, options.data.at(name)));
  std::vector<std::unique_ptr<OutputFile>> files;
  files.reserve(network.inputs.size());
  for (size_t index = 0; index < network.inputs.size(); ++index)
    files.push_back(TENON_TRY(OutputFile::create(
        TENON_TRY(folder.addToWeights(fmt::format("{}_{}.bin", name, numbered("input", index)))))));
  for (int64_t sample = 0; sample < set.size(); ++sample) {
    const std::vector<Tensor> values = TENON_TRY(set.inputsOf(sample));
    for (auto [value, input, file] : llvm::zip(values, network.inputs, files)) {
      if (value.size() != elementCount(input.shape))
        return badInput("input '{}' takes samples of {}, not {}", input.name, formatExtents(input.shape),
                        value.describe());
      TENON_CHECK(file->write(bytesOf(asStored(value, input, network.shapeOf(input)))));
    }
    if (options.progress)
      options.progress(sample + 1, set.size());
  }
  for (const std::unique_ptr<OutputFile> &file : files)
    TENON_CHECK(file->commit());

  const WrittenData written{set.size(), set.hasLabels() && network.scores(), set.recipe()};
  if (written.hasLabels) {
    Tensor labels(ElementType::Int32, {set.size()});
    for (int64_t sample = 0; sample < set.size(); ++sample)
      labels.setInteger(sample, set.label(sample));
    TENON_CHECK(writeFile(TENON_TRY(folder.addToWeights(name + "_labels.bin")), bytesOf(labels)));
  }
  return written;
}

Expected<Written> writeAll(const Network &network, const ExportOptions &options, Folder &folder) {
  Written written{folder.sourcePath(), folder.weightsPath(),
                  options.batch.value_or(network.batch > 1 ? *network.batch : defaultBatch)};
  std::error_code cause;
  const std::filesystem::path weights =
      std::filesystem::weakly_canonical(std::filesystem::absolute(folder.weightsPath(), cause), cause);
  if (cause)
    return badInput("cannot find the full path of '{}': {}", written.weights, cause.message());
  TENON_CHECK(writeFile(TENON_TRY(folder.addSource()),
                        sourceOf(network, {options.isForCudnn, written.batch, weights})));
  for (const std::string &name : llvm::make_first_range(options.data))
    written.data[name] = TENON_TRY(writeData(network, name, options, folder));
  for (const Node &node : network.nodes)
    for (const Weight &weight : node.weights) {
      TENON_CHECK(
          writeFile(TENON_TRY(folder.addToWeights(nameOf(node, weight) + ".bin")), bytesOf(weight.values)));
      ++written.weightFiles;
    }
  TENON_CHECK(folder.commit());
  return written;
}

} // namespace

Expected<Written> exportNetwork(const Network &network, const ExportOptions &options,
                                const std::string &output) {
  const std::unique_ptr<Folder> folder = TENON_TRY(Folder::create(output));
  Expected<Written> written = writeAll(network, options, *folder);
  if (!written)
    return folder->withFinalNames(written.takeError());
  return written;
}

} // namespace tenon::hpvmc
