#include "driver/Approximating.h"

#include "approximate/Ranges.h"
#include "approximate/Tuning.h"
#include "driver/Graph.h"

namespace tenon {
namespace {

Expected<Approximation> readTuned(const CompileOptions &options) {
  if (options.precision != "fp32")
    return badInput("--tuning gives each layer's precision, so leave out --precision {}", options.precision);
  if (options.calibration == ownInputs)
    return badInput("with --tuning, --calibration takes a table and not '{}'", ownInputs);
  Approximation approximation = TENON_TRY(readTuningPoint(options.tuning));
  if (!options.calibration.empty())
    approximation.table = TENON_TRY(readCalibration(options.calibration));
  return approximation;
}

} // namespace

Expected<std::shared_ptr<const Approximation>> resolveApproximation(const CompileOptions &options) {
  if (options.approximation)
    return options.approximation;
  if (!options.tuning.empty())
    return std::make_shared<const Approximation>(TENON_TRY(readTuned(options)));
  if (options.precision == "fp16" && options.target != "nvdla" && options.calibration.empty())
    return std::make_shared<const Approximation>(Approximation{.others = {Precision::Fp16}});
  const bool isInt8 = options.precision == "int8";
  if (!isInt8 && options.calibration.empty())
    return nullptr;
  if (!isInt8 && options.target != "nvdla")
    return badInput("--calibration gives the ranges for int8, but the precision is {}; add --precision int8",
                    options.precision);
  if (options.calibration == ownInputs)
    return badInput("--calibration {} is for run, verify, bench, test and fuzz; here, give a table",
                    ownInputs);
  Approximation approximation{.others = {Precision::Int8}};
  if (!options.calibration.empty())
    approximation.table = TENON_TRY(readCalibration(options.calibration));
  return std::make_shared<const Approximation>(std::move(approximation));
}

Expected<CalibrationTable> matchToModel(const CalibrationTable &table, const std::string &model,
                                        const CompileOptions &options) {
  const Graph graph = TENON_TRY(Graph::load(model, exactly(options)));
  return TENON_TRY(Ranges::match(graph.function(), table)).named();
}

} // namespace tenon
