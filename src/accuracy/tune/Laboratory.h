// Makes the measurements that the search and the ranking ask for, each only once.
#pragma once

#include "accuracy/tune/Journal.h"
#include "accuracy/tune/Margins.h"
#include "accuracy/tune/Speed.h"

namespace tenon::tune {

/// Says what is being done, and how much of it is. `total` is 0 where that is not known.
using ProgressHandler = std::function<void(const std::string &activity, int64_t done, int64_t total)>;

struct LaboratoryOptions {
  /// Which output has the answer, and how.
  EvaluationOptions scoring;
  /// On how many samples each layer's knobs are tried alone.
  int64_t probeSamples = 64;
  /// Take speeds from HPVM's cost model instead of the clock.
  bool modelledSpeed = false;
  ProgressHandler onProgress;
};

enum class Samples : std::uint8_t { Search, HeldOut };

class Laboratory {
public:
  /// `samples` holds the data for each of `Samples`, or for the first alone. Where that has no labels, fp32's
  /// answers stand in.
  Laboratory(const Subject &subject, std::vector<DataSet> samples, CalibrationTable table, Journal &journal,
             LaboratoryOptions options);

  const Subject &subject() const { return model; }

  Expected<std::vector<double>> fp32Margins(Samples which);
  Expected<double> fp32Milliseconds();
  Expected<Damage> damageOf(const Setting &setting, Samples which);
  Expected<Speed> speedOf(const Setting &setting, Timing timing = Timing::Quick);
  /// For each layer, the damage if it alone has its knobs from `setting`.
  Expected<std::vector<Damage>> damageOfEachLayer(const Setting &setting);

private:
  struct Baseline {
    std::vector<double> margins;
    std::vector<int64_t> labels;
    bool probabilities = false;
  };

  Expected<const Baseline *> baselineOn(Samples which);
  Expected<Executable *> compiled(const Setting &setting);
  Expected<Evaluation> evaluateOn(Executable &program, const DataSet &data,
                                  const std::string &activity) const;
  /// `data` is a prefix of the samples. The program is made only if the journal lacks `key`.
  Expected<Damage> recordDamage(const std::string &key, const std::string &activity, Samples which,
                                const DataSet &data, llvm::function_ref<Expected<Executable *>()> program);
  void announce(const std::string &activity) const;

  const Subject &model;
  std::vector<DataSet> samples;
  CalibrationTable table;
  Journal &journal;
  LaboratoryOptions options;
  std::map<Samples, Baseline> baselines;
  std::unique_ptr<Executable> fp32, latest;
  Setting latestSetting;
};

/// The first `count` samples, or all if there are fewer.
DataSet firstOf(const DataSet &data, int64_t count);

} // namespace tenon::tune
