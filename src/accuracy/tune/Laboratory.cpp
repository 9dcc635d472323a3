#include "accuracy/tune/Laboratory.h"

#include <llvm/ADT/Sequence.h>

namespace tenon::tune {
namespace {

using Numbers = Expected<std::vector<double>>;

const char *nameOf(Samples which) { return which == Samples::Search ? "search" : "held-out"; }

std::string keyOf(const Setting &setting) {
  std::string key;
  for (const Knobs &knobs : setting)
    key += " " + tenon::nameOf(knobs);
  return key;
}

} // namespace

DataSet firstOf(const DataSet &data, int64_t count) {
  return data.subset(llvm::to_vector(llvm::seq(std::min(count, data.size()))));
}

Laboratory::Laboratory(const Subject &subject, std::vector<DataSet> samples, CalibrationTable table,
                       Journal &journal, LaboratoryOptions options)
    : model(subject), samples(std::move(samples)), table(std::move(table)), journal(journal),
      options(std::move(options)) {}

void Laboratory::announce(const std::string &activity) const {
  if (options.onProgress)
    options.onProgress(activity, 0, 0);
}

Expected<Executable *> Laboratory::compiled(const Setting &setting) {
  const bool exact = setting == model.fp32();
  std::unique_ptr<Executable> &program = exact ? fp32 : latest;
  if (program && (exact || setting == latestSetting))
    return program.get();
  announce("Compiling " + summarise(setting));
  program.reset();
  program = TENON_TRY(model.compile(setting, table));
  if (!exact)
    latestSetting = setting;
  return program.get();
}

Expected<Evaluation> Laboratory::evaluateOn(Executable &program, const DataSet &data,
                                            const std::string &activity) const {
  EvaluationOptions scoring = options.scoring;
  scoring.keepScores = true;
  scoring.onProgress = [&](int64_t done, int64_t total) {
    if (options.onProgress)
      options.onProgress(activity, done, total);
    return true;
  };
  Executable *worker = &program;
  return evaluate(worker, data, scoring);
}

Expected<const Laboratory::Baseline *> Laboratory::baselineOn(Samples which) {
  if (const auto found = baselines.find(which); found != baselines.end())
    return &found->second;
  const DataSet &data = samples[static_cast<size_t>(which)];
  auto measure = [&]() -> Numbers {
    Executable *program = TENON_TRY(compiled(model.fp32()));
    const Evaluation evaluation = TENON_TRY(evaluateOn(*program, data, "Scoring fp32"));
    const std::vector<int64_t> &labels = data.hasLabels() ? evaluation.labels : evaluation.predictions;
    const bool probabilities = givesProbabilities(evaluation);
    std::vector<double> numbers = marginsOf(evaluation, labels, probabilities);
    numbers.insert(numbers.end(), labels.begin(), labels.end());
    numbers.push_back(probabilities ? 1 : 0);
    return numbers;
  };
  const int64_t count = data.size();
  const std::vector<double> numbers =
      TENON_TRY(journal.numbers(fmt::format("fp32 on {}", nameOf(which)), 2 * count + 1, measure));
  const auto labels = numbers.begin() + count;
  return &(baselines[which] = {{numbers.begin(), labels}, {labels, labels + count}, numbers.back() != 0});
}

Numbers Laboratory::fp32Margins(Samples which) { return TENON_TRY(baselineOn(which))->margins; }

Expected<double> Laboratory::fp32Milliseconds() {
  auto measure = [&]() -> Numbers {
    Executable *program = TENON_TRY(compiled(model.fp32()));
    const std::vector<Tensor> inputs = TENON_TRY(samples.front().inputsOf(0));
    return std::vector{TENON_TRY(measureMilliseconds(*program->artefact(), inputs))};
  };
  return TENON_TRY(journal.numbers("fp32 time", 1, measure)).front();
}

Expected<Damage> Laboratory::recordDamage(const std::string &key, const std::string &activity, Samples which,
                                          const DataSet &data,
                                          llvm::function_ref<Expected<Executable *>()> program) {
  const Baseline *baseline = TENON_TRY(baselineOn(which));
  auto measure = [&]() -> Numbers {
    Executable *made = TENON_TRY(program());
    const Evaluation evaluation = TENON_TRY(evaluateOn(*made, data, activity));
    const Damage damage =
        damageBetween(baseline->margins, marginsOf(evaluation, baseline->labels, baseline->probabilities));
    return std::vector{damage.spoiled, damage.mended, damage.disturbance};
  };
  const std::vector<double> numbers = TENON_TRY(journal.numbers(key, 3, measure));
  return Damage{static_cast<double>(data.size()), numbers[0], numbers[1], numbers[2]};
}

Expected<Damage> Laboratory::damageOf(const Setting &setting, Samples which) {
  const DataSet &data = samples[static_cast<size_t>(which)];
  if (setting == model.fp32())
    return Damage{static_cast<double>(data.size())};
  return recordDamage(fmt::format("{}:{}", nameOf(which), keyOf(setting)), "Scoring " + summarise(setting),
                      which, data, [&] { return compiled(setting); });
}

Expected<Speed> Laboratory::speedOf(const Setting &setting, Timing timing) {
  if (options.modelledSpeed)
    return modelSpeed(setting, model.layers());
  auto measure = [&]() -> Numbers {
    Executable *exact = TENON_TRY(compiled(model.fp32()));
    Executable *candidate = TENON_TRY(compiled(setting));
    announce("Timing " + summarise(setting));
    const std::vector<Tensor> inputs = TENON_TRY(samples.front().inputsOf(0));
    Speed speed =
        TENON_TRY(measureSpeed(*exact->artefact(), *candidate->artefact(), inputs, model.layers(), timing));
    speed.layerTimes.push_back(speed.speedup);
    return speed.layerTimes;
  };
  const std::vector<double> numbers = TENON_TRY(journal.numbers(
      (timing == Timing::Quick ? "speed:" : "speed again:") + keyOf(setting), setting.size() + 1, measure));
  return Speed{numbers.back(), {numbers.begin(), numbers.end() - 1}};
}

Expected<std::vector<Damage>> Laboratory::damageOfEachLayer(const Setting &setting) {
  const DataSet data = firstOf(samples.front(), options.probeSamples);
  std::unique_ptr<Probe> probe;
  std::vector<Damage> damages(setting.size(), {static_cast<double>(data.size())});
  for (size_t layer = 0; layer < setting.size(); ++layer) {
    if (setting[layer] == Knobs())
      continue;
    auto switched = [&]() -> Expected<Executable *> {
      if (!probe) {
        announce("Compiling a probe for " + summarise(setting));
        probe = TENON_TRY(model.compileProbe(setting, table));
      }
      probe->switchOnOnly(layer);
      return probe.get();
    };
    const std::string name =
        fmt::format("{} alone as {}", model.layers()[layer].name, tenon::nameOf(setting[layer]));
    damages[layer] = TENON_TRY(recordDamage(name, "Scoring " + name, Samples::Search, data, switched));
  }
  return damages;
}

} // namespace tenon::tune
