#include "accuracy/tune/Tuner.h"

#include "accuracy/Calibrating.h"
#include "driver/Approximating.h"
#include "driver/Plugins.h"
#include "targets/cpu/machine/Machine.h"

#include <fmt/ranges.h>
#include <llvm/Support/xxhash.h>

#include <cmath>

namespace tenon::tune {
namespace {

constexpr int64_t calibrationSamples = 256;

uint64_t chained(uint64_t hash, llvm::ArrayRef<uint8_t> bytes) {
  const std::array words{hash, llvm::xxh3_64bits(bytes)};
  return llvm::xxh3_64bits(llvm::ArrayRef(reinterpret_cast<const uint8_t *>(words.data()), sizeof(words)));
}

/// Of the samples as the model gets them, and of their labels.
Expected<std::string> fingerprintOf(const DataSet &data, const ProgressHandler &onProgress) {
  uint64_t hash = 0;
  for (int64_t batch = 0; batch < data.batchCount(); ++batch) {
    if (onProgress)
      onProgress("Reading the data", batch * data.batchSize(), data.size());
    for (const Tensor &input : TENON_TRY(data.inputsOf(batch)))
      hash = chained(hash, {reinterpret_cast<const uint8_t *>(input.bytes()), input.byteSize()});
  }
  for (int64_t sample = 0; sample < data.size(); ++sample)
    hash = chained(hash + data.label(sample), {});
  return fmt::format("{:016x}", hash);
}

bool usesInt8(llvm::ArrayRef<Setting> settings) {
  return llvm::any_of(settings, [](const Setting &setting) {
    return llvm::any_of(setting, [](const Knobs &knobs) { return knobs.precision == Precision::Int8; });
  });
}

class Tuner {
public:
  Tuner(const std::string &model, CompileOptions given, const TunerOptions &options)
      : model(model), compileOptions(std::move(given)), options(options),
        tablePath(std::exchange(compileOptions.calibration, {})),
        tuningPath(std::exchange(compileOptions.tuning, {})) {}

  Expected<TunerResult> run(const DataSet &all) {
    if (all.size() < 2)
      return badInput("tuning needs at least 2 samples: one to search with, and one to hold out");
    const Subject subject = TENON_TRY(Subject::open(model, compileOptions, options.threads));
    if (!tablePath.empty())
      TENON_CHECK(readTable());
    const std::vector<Setting> given = TENON_TRY(givenSettings(subject));
    const DataSet data = all.cached();
    TENON_CHECK(openJournal(subject, data));

    const int64_t heldOutCount = std::clamp<int64_t>(
        std::lround(options.heldOutShare * static_cast<double>(data.size())), 1, data.size() - 1);
    const auto [heldOut, searched] = data.split(heldOutCount, options.seed);
    warnOfFewSamples(searched.size());
    const bool searchesInt8 = llvm::is_contained(options.knobs.precisions, Precision::Int8) &&
                              usesInt8(subject.everywhere({Precision::Int8}));
    if (tablePath.empty() && (searchesInt8 || usesInt8(given)))
      TENON_CHECK(calibrateOn(firstOf(searched, calibrationSamples)));

    Laboratory laboratory(subject, {searched, heldOut}, table, result.journal, options.laboratory);
    result.search = TENON_TRY(search(laboratory, options.knobs, options.maxLoss, given));
    if (searchesInt8)
      result.ranking = TENON_TRY(rankLayers(laboratory));
    result.hpvmNodes = subject.hpvmNodes();
    result.tuning.searchSamples = searched.size();
    result.tuning.heldOutSamples = heldOut.size();
    TENON_CHECK(fillTuning(laboratory));
    return std::move(result);
  }

private:
  void note(const std::string &text) const {
    if (options.onNote)
      options.onNote(text);
  }

  /// The search must use the table just as the tuning file will hold it.
  Error readTable() {
    const CalibrationTable named =
        TENON_TRY(matchToModel(TENON_TRY(readCalibration(tablePath)), model, compileOptions));
    table = TENON_TRY(parseCalibration(TENON_TRY(formatCalibration(named, TableFormat::Tenon)), tablePath));
    return Error::success();
  }

  Expected<std::vector<Setting>> givenSettings(const Subject &subject) const {
    std::vector<Setting> settings;
    if (tuningPath.empty())
      return settings;
    const Tuning tuning = TENON_TRY(readTuning(tuningPath));
    for (const TuningPoint &point : tuning.points)
      settings.push_back(TENON_TRY(subject.settingOf(point, tuning.origin)));
    return settings;
  }

  /// The budget and the knobs change what is measured, but no measurement.
  Expected<std::string> describeOptions() const {
    const std::string ranges = TENON_TRY(formatCalibration(table, TableFormat::Tenon));
    const CompileOptions &own = compileOptions;
    const EvaluationOptions &scoring = options.laboratory.scoring;
    return fmt::format("{}", std::tuple(options.heldOutShare, options.seed, options.threads,
                                        nameOf(options.rangeMethod.kind), options.rangeMethod.percentile,
                                        llvm::xxh3_64bits(ranges), options.laboratory.probeSamples, own.cpu,
                                        own.tileFor, own.optimisationLevel, own.winograd,
                                        llvm::xxh3_64bits(scoring.output), scoring.threshold.value_or(0))) +
           pluginIdentity(own);
  }

  Error openJournal(const Subject &subject, const DataSet &data) {
    const Journal::Context context{{"model", subject.graphFingerprint()},
                                   {"data", TENON_TRY(fingerprintOf(data, options.laboratory.onProgress))},
                                   {"options", TENON_TRY(describeOptions())},
                                   {"processor", cpu::hostProcessorName()},
                                   {"version of Tenon", TENON_VERSION}};
    result.journal = TENON_TRY(Journal::open(options.progressPath, context));
    if (!result.journal.changes().empty())
      note(fmt::format("the {} changed since {} was written, so tuning starts again",
                       fmt::join(result.journal.changes(), " and the "), options.progressPath));
    else if (result.journal.resumedCount() > 0)
      note(fmt::format("resuming with {} measurements from {}", result.journal.resumedCount(),
                       options.progressPath));
    return Error::success();
  }

  void warnOfFewSamples(int64_t count) const {
    if (const double least = Damage{static_cast<double>(count)}.cautiousLoss(); least > options.maxLoss)
      note(fmt::format("{} samples for the search cannot show a loss below {:.3g} points, so only fp32 is "
                       "likely to pass; give more data or a larger --max-loss",
                       count, least));
  }

  Error calibrateOn(const DataSet &data) {
    auto measure = [&]() -> Expected<std::string> {
      auto report = [&](int64_t done, int64_t total) {
        if (options.laboratory.onProgress)
          options.laboratory.onProgress("Calibrating", done, total);
        return true;
      };
      return formatCalibration(
          TENON_TRY(calibrate(model, compileOptions, options.threads, data, options.rangeMethod, report)),
          TableFormat::Tenon);
    };
    table = TENON_TRY(parseCalibration(TENON_TRY(result.journal.text("calibration", measure)),
                                       "the calibration table in " + options.progressPath));
    return Error::success();
  }

  Error fillTuning(Laboratory &laboratory) {
    const double top1 = top1Of(TENON_TRY(laboratory.fp32Margins(Samples::Search)));
    Tuning &tuning = result.tuning;
    for (const size_t place : result.search.paretoSet) {
      const Trial &trial = result.search.trials[place];
      if (place == result.search.chosen)
        tuning.chosen = tuning.points.size();
      tuning.points.push_back({laboratory.subject().byName(trial.setting), trial.speedup,
                               top1 - trial.damage.loss() / 100, trial.damage.loss(), trial.heldOut->loss()});
      if (usesInt8(trial.setting))
        tuning.table = table;
    }
    tuning.origin.weights = laboratory.subject().weightsFingerprint();
    tuning.model = model;
    tuning.processor = options.laboratory.modelledSpeed ? "HPVM's cost model" : cpu::hostProcessorName();
    tuning.maxLoss = options.maxLoss;
    tuning.fp32Milliseconds = TENON_TRY(laboratory.fp32Milliseconds());
    return Error::success();
  }

  const std::string &model;
  CompileOptions compileOptions;
  const TunerOptions &options;
  std::string tablePath, tuningPath;
  CalibrationTable table;
  TunerResult result;
};

} // namespace

Expected<TunerResult> tuneModel(const std::string &model, CompileOptions compileOptions, const DataSet &data,
                                const TunerOptions &options) {
  return Tuner(model, std::move(compileOptions), options).run(data);
}

} // namespace tenon::tune
