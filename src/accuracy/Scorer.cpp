#include "accuracy/Scorer.h"

#include <fmt/ranges.h>

#include <cmath>

namespace tenon {
namespace {

/// The values for each sample, if the tensor is a list of them whatever its axes of size 1.
std::optional<int64_t> widthOf(const Tensor &output, int64_t batchSize) {
  llvm::ArrayRef<int64_t> shape = output.shape();
  if (!shape.empty() && shape.front() == batchSize)
    shape = shape.drop_front();
  else if (batchSize != 1)
    return std::nullopt;
  if (output.size() == 0 || llvm::count_if(shape, [](int64_t extent) { return extent != 1; }) > 1)
    return std::nullopt;
  return elementCount(shape);
}

/// Several wide integers for a sample would be a list of classes. Narrow ones are quantised scores.
bool couldClassify(const Tensor &output, int64_t batchSize) {
  const std::optional<int64_t> width = widthOf(output, batchSize);
  return width && (isFloat(output.type()) || width == 1 || byteSizeOf(output.type()) <= 2);
}

Expected<size_t> chooseOutput(const Signature &signature, llvm::ArrayRef<Tensor> outputs, int64_t batchSize,
                              const std::string &name) {
  std::vector<size_t> usable, withScores;
  std::vector<std::string> all;
  for (auto [number, info, output] : llvm::enumerate(signature.outputs, outputs)) {
    all.push_back(fmt::format("'{}' ({})", info.name, output.describe()));
    if (info.part != Part::Whole || (!name.empty() && info.name != name) || !couldClassify(output, batchSize))
      continue;
    usable.push_back(number);
    if (widthOf(output, batchSize) > 1)
      withScores.push_back(number);
  }
  if (usable.size() == 1 || withScores.size() == 1)
    return withScores.empty() ? usable.front() : withScores.front();
  if (!usable.empty())
    return badInput("several outputs could give the classes; name one with --scores: {}",
                    fmt::join(all, ", "));
  return badInput(
      "no output{} has a list of scores or one class id for each of the {} samples of a batch; the "
      "model gives {}",
      name.empty() ? "" : " named '" + name + "'", batchSize, fmt::join(all, ", "));
}

} // namespace

Expected<Scorer> Scorer::create(const Signature &signature, llvm::ArrayRef<Tensor> outputs,
                                const DataSet &data, const EvaluationOptions &options) {
  Scorer scorer(data);
  scorer.output = TENON_TRY(chooseOutput(signature, outputs, data.batchSize(), options.output));
  const Tensor &output = outputs[scorer.output];
  const int64_t width = output.size() / data.batchSize();
  scorer.outputName = signature.outputs[scorer.output].name;
  scorer.shape = Extents(output.shape());
  scorer.threshold = options.threshold;
  scorer.givesIds = width == 1 && !isFloat(output.type()) && !options.threshold;
  if (width == 1 && !scorer.givesIds && !options.threshold)
    return badInput(
        "output '{}' has one score for each sample; give --threshold 0.5 for a probability, or 0 for a "
        "logit",
        scorer.outputName);
  if (options.threshold && (width > 1 || !std::isfinite(*options.threshold)))
    return badInput("--threshold must be finite, and is for a model with one score; output '{}' has {}",
                    scorer.outputName, width);

  Evaluation &evaluation = scorer.evaluation;
  evaluation.predictions.resize(data.size());
  for (int64_t sample = 0; data.hasLabels() && sample < data.size(); ++sample)
    evaluation.labels.push_back(data.label(sample));
  if (scorer.givesIds)
    return scorer;
  evaluation.classCount = std::max<int64_t>(width, 2);
  TENON_CHECK(data.checkLabels(evaluation.classCount));
  evaluation.ranks.resize(evaluation.labels.size());
  if (options.keepScores)
    evaluation.scores = Tensor(ElementType::Float32, {data.size(), evaluation.classCount});
  return scorer;
}

void Scorer::recordScores(int64_t sample, llvm::ArrayRef<double> scores) {
  const bool hasNan = llvm::any_of(scores, [](double score) { return std::isnan(score); });
  evaluation.predictions[sample] = hasNan ? Evaluation::noClass : llvm::max_element(scores) - scores.begin();
  if (evaluation.scores)
    for (auto [number, score] : llvm::enumerate(scores))
      evaluation.scores->setDouble(sample * evaluation.classCount + static_cast<int64_t>(number), score);
  if (evaluation.labels.empty())
    return;
  const int64_t label = evaluation.labels[sample];
  evaluation.ranks[sample] = hasNan ? INT64_MAX : llvm::count_if(scores, [&](double score) {
                                                    return score > scores[label];
                                                  }) + llvm::count(scores.take_front(label), scores[label]);
}

Error Scorer::record(int64_t batch, llvm::ArrayRef<Tensor> outputs) {
  const Tensor &values = outputs[output];
  const int64_t first = batch * data.batchSize(), width = values.size() / data.batchSize();
  if (values.shape() != llvm::ArrayRef(shape))
    return badInput("{}: output '{}' is {}, but was {} for the first sample", data.origin(first), outputName,
                    formatExtents(values.shape()), formatExtents(shape));
  for (int64_t row = 0; row < data.samplesIn(batch); ++row) {
    if (givesIds) {
      evaluation.predictions[first + row] = std::max(values.getInteger(row), Evaluation::noClass);
      continue;
    }
    std::vector<double> scores;
    if (threshold)
      scores.push_back(*threshold);
    for (int64_t number = 0; number < width; ++number)
      scores.push_back(values.getDouble(row * width + number));
    recordScores(first + row, scores);
  }
  return Error::success();
}

Evaluation Scorer::finish() && {
  if (givesIds)
    for (const int64_t id : llvm::concat<const int64_t>(evaluation.predictions, evaluation.labels))
      evaluation.classCount = std::max(evaluation.classCount - 1, std::min(id, INT64_MAX - 1)) + 1;
  return std::move(evaluation);
}

} // namespace tenon
