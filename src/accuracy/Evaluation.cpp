#include "accuracy/Evaluation.h"

#include "accuracy/Scorer.h"
#include "driver/Compilation.h"
#include "driver/TemporaryNames.h"
#include "runtime/cpu_count.h"
#include "support/Files.h"

#include <mutex>
#include <thread>

namespace tenon {
namespace {

Expected<std::vector<Tensor>> runBatch(Executable &worker, const DataSet &data, int64_t batch) {
  Expected<std::vector<Tensor>> outputs = worker.run(TENON_TRY(data.inputsOf(batch)));
  if (!outputs)
    return withContext(outputs.takeError(), data.origin(batch * data.batchSize()));
  return outputs;
}

/// Hands out batches in order. Of several failures it keeps the earliest, so threads do not change the
/// message.
class Batches {
public:
  Batches(const DataSet &data, const EvaluationOptions &options) : data(data), options(options) {}

  void work(Executable &worker) {
    while (const std::optional<int64_t> batch = take())
      settle(*batch, score(worker, *batch));
  }

  Expected<Evaluation> finish() {
    if (failure)
      return makeError(failure->second.blame, failure->second.message);
    return std::move(*scorer).finish();
  }

private:
  std::optional<int64_t> take() {
    const std::scoped_lock lock(mutex);
    return failure || next == data.batchCount() ? std::nullopt : std::optional(next++);
  }

  Error score(Executable &worker, int64_t batch) {
    const std::vector<Tensor> outputs = TENON_TRY(runBatch(worker, data, batch));
    {
      const std::scoped_lock lock(mutex);
      if (!scorer)
        scorer = TENON_TRY(Scorer::create(worker.signature(), outputs, data, options));
    }
    return scorer->record(batch, outputs);
  }

  void settle(int64_t batch, Error error) {
    const std::scoped_lock lock(mutex);
    done += data.samplesIn(batch);
    if (!error && options.onProgress && !options.onProgress(done, data.size()))
      error = badInput("the evaluation was stopped");
    if (!error)
      return;
    Failure found = takeFailure(std::move(error));
    if (!failure || batch < failure->first)
      failure.emplace(batch, std::move(found));
  }

  const DataSet &data;
  const EvaluationOptions &options;
  std::mutex mutex;
  std::optional<Scorer> scorer;
  std::optional<std::pair<int64_t, Failure>> failure;
  int64_t next = 0, done = 0;
};

/// The copies of an artefact map the same weights.
Expected<std::vector<std::unique_ptr<Executable>>>
prepareCopies(const std::string &model, const CompileOptions &options, int count, int threadsEach) {
  std::unique_ptr<TemporaryFolder> folder;
  std::string path = model;
  if (count > 1 && !isArtefact(model) && options.target != "reference") {
    TENON_CHECK(checkOptions(options));
    Graph graph = TENON_TRY(Graph::load(model, options));
    folder = TENON_TRY(TemporaryFolder::create());
    path = folder->pathOf("model.so");
    TENON_CHECK(compileGraph(graph, options, Stage::Artefact, path));
  }
  std::vector<std::unique_ptr<Executable>> copies(count);
  for (std::unique_ptr<Executable> &copy : copies)
    copy = TENON_TRY(inNameOf(model, path, prepare(path, options, threadsEach)));
  return copies;
}

} // namespace

int64_t Evaluation::correct() const {
  return llvm::count_if(llvm::zip(predictions, labels),
                        [](auto pair) { return std::get<0>(pair) == std::get<1>(pair); });
}

std::optional<int64_t> Evaluation::correctWithin(int64_t count) const {
  if (ranks.empty())
    return std::nullopt;
  return llvm::count_if(ranks, [count](int64_t rank) { return rank < count; });
}

Expected<Evaluation> evaluate(llvm::ArrayRef<Executable *> workers, const DataSet &data,
                              const EvaluationOptions &options) {
  if (data.size() == 0)
    return badInput("there are no samples to evaluate");
  Batches batches(data, options);
  std::vector<std::jthread> helpers;
  for (Executable *worker : workers.drop_front())
    helpers.emplace_back([&batches, worker] { batches.work(*worker); });
  batches.work(*workers.front());
  helpers.clear();
  return batches.finish();
}

// A whole batch on each thread needs no synchronising, prepares the data in parallel too, and suits targets
// that run on one thread.
Expected<Evaluation> evaluate(const std::string &model, const CompileOptions &compileOptions, int threads,
                              const DataSet &data, const EvaluationOptions &options) {
  if (threads == 0)
    threads = tenon_host_cpu_count();
  const auto count = static_cast<int>(std::clamp<int64_t>(data.batchCount(), 1, threads));
  const auto copies = TENON_TRY(prepareCopies(model, compileOptions, count, threads / count));
  if (options.onCompiled && !isArtefact(model))
    options.onCompiled(*copies.front());
  std::vector<Executable *> workers;
  llvm::transform(copies, std::back_inserter(workers), [](const auto &copy) { return copy.get(); });
  return evaluate(workers, data, options);
}

std::map<std::pair<int64_t, int64_t>, int64_t> confusionOf(const Evaluation &evaluation) {
  std::map<std::pair<int64_t, int64_t>, int64_t> counts;
  for (auto [label, prediction] : llvm::zip(evaluation.labels, evaluation.predictions))
    ++counts[{label, prediction}];
  return counts;
}

std::vector<int64_t> differingSamples(const Evaluation &first, const Evaluation &second) {
  std::vector<int64_t> samples;
  for (auto [sample, one, other] : llvm::enumerate(first.predictions, second.predictions))
    if (one != other)
      samples.push_back(static_cast<int64_t>(sample));
  return samples;
}

} // namespace tenon
