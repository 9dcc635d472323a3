#include "Calibrate.h"

#include "Destinations.h"
#include "Ranking.h"
#include "accuracy/Calibrating.h"
#include "accuracy/Evaluation.h"
#include "driver/Approximating.h"
#include "support/Files.h"
#include "support/Outputs.h"

#include <llvm/Support/FileSystem.h>
#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const CalibrationTable &table) {
  Json report{{"format", "calibration"}, {"table_format", nameOf(table.format)}};
  if (!table.method.empty())
    report["method"] = table.method;
  if (table.samples > 0)
    report["samples"] = table.samples;
  Json &entries = report["entries"] = Json::array();
  for (const CalibrationEntry &entry : table.entries) {
    Json &record = entries.emplace_back(Json{{"name", entry.name}});
    if (!entry.layer.empty())
      record.update({{"layer", entry.layer}, {"nodes", entry.nodes}});
    record.update({{"scale", entry.range.scale()}, {"min", entry.range.low}, {"max", entry.range.high}});
  }
  return report;
}

Expected<CalibrationTable> measure(const Arguments &arguments) {
  if (!arguments.options.calibration.empty() || isCalibrationTable(arguments.model))
    return badInput("give --data to make a table, or a table to convert, but not both");
  const RangeMethod method = TENON_TRY(methodOf(arguments.calibrate));
  CompileOptions options = exactly(arguments.options);
  const DataSet data = TENON_TRY(openDataFor(arguments.model, options, arguments.data, Labels::IfPresent));
  Progress progress("Calibrating");
  return calibrate(arguments.model, options, arguments.threads, data, method,
                   [&](int64_t done, int64_t total) {
                     progress.update(done, total);
                     return true;
                   });
}

Expected<CalibrationTable> readToConvert(const Arguments &arguments) {
  const std::string &given = arguments.options.calibration;
  if (given.empty() && !isCalibrationTable(arguments.model)) {
    TENON_CHECK(MappedFile::open(arguments.model).takeError());
    return badInput("give samples for {} with --data, or a table to convert with --calibration",
                    arguments.model);
  }
  if (!arguments.calibrate.method.empty() || arguments.calibrate.percentile)
    return badInput("a method needs --data; converting a table keeps its ranges");
  const CalibrationTable table = TENON_TRY(readCalibration(given.empty() ? arguments.model : given));
  if (given.empty() || arguments.model.empty())
    return table;
  return matchToModel(table, arguments.model, arguments.options);
}

bool wantsRanking(const Arguments &arguments) { return arguments.tune.rank || arguments.report; }

Error checkArguments(const Arguments &arguments) {
  if (wantsRanking(arguments) && arguments.data.data.empty())
    return badInput("ranking the layers needs samples; give them with --data");
  if (arguments.report)
    TENON_CHECK(checkDistinct({{"--output", arguments.output}, {"--report", *arguments.report}}));
  if (arguments.model.empty() && arguments.options.calibration.empty())
    return badInput("MODEL is required\nRun with --help for the options.");
  if (isArtefact(arguments.model))
    return badInput("{} is already compiled; give the model that it came from", arguments.model);
  // A table may be converted in place.
  Arguments kept = arguments;
  kept.options.calibration.clear();
  TENON_CHECK(checkDestination(kept, "--output", arguments.output));
  if (!llvm::sys::fs::equivalent(arguments.output, arguments.options.calibration))
    forbidReading(arguments.output, "--output");
  return Error::success();
}

} // namespace

Expected<RangeMethod> methodOf(const CalibrateArguments &arguments) {
  using enum RangeMethod::Kind;
  RangeMethod method;
  if (arguments.percentile)
    method = {Percentile, *arguments.percentile};
  for (const RangeMethod::Kind kind : {MinMax, Percentile, Entropy, LeastSquares})
    if (arguments.method == nameOf(kind))
      method.kind = kind;
  if (arguments.percentile && method.kind != Percentile)
    return badInput("--percentile does not apply to --method {}", arguments.method);
  if (!(method.percentile > 50 && method.percentile <= 100))
    return badInput("--percentile {} must be above 50 and at most 100, such as 99.99", method.percentile);
  return method;
}

void printTable(const CalibrationTable &table, bool json) {
  if (json) {
    setJsonResult(describe(table));
    return;
  }
  print(fmt::format("Calibration table in the {} format, with {} entries\n", nameOf(table.format),
                    table.entries.size()));
  if (!table.method.empty())
    print(fmt::format("By {}, on {} samples\n", printable(table.method), table.samples));
  print(fmt::format("{:>15} {:>12} {:>12}  {}\n", "Scale", "Min", "Max", "Name"));
  for (const CalibrationEntry &entry : table.entries)
    print(fmt::format("{:>15} {:>12.6g} {:>12.6g}  {}{}\n", entry.range.scale(), entry.range.low,
                      entry.range.high, printable(entry.name),
                      entry.layer.empty() ? "" : " (" + printable(entry.layer) + ")"));
}

Expected<ExitCode> calibrateCommand(const Arguments &arguments) {
  TENON_CHECK(checkArguments(arguments));
  const auto start = std::chrono::steady_clock::now();
  CalibrationTable table =
      TENON_TRY(arguments.data.data.empty() ? readToConvert(arguments) : measure(arguments));
  table.format = tableFormatNamed(arguments.calibrate.format).value_or(TableFormat::Tenon);
  TENON_CHECK(writeFile(arguments.output, TENON_TRY(formatCalibration(table, table.format))));
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  Json json{{"output", arguments.output}, {"seconds", seconds}};
  json.update(describe(table));
  const std::string origin =
      arguments.data.data.empty() ? "" : fmt::format(", by {} on {} samples,", table.method, table.samples);
  std::string ranking;
  if (wantsRanking(arguments)) {
    const std::vector<tune::LayerCost> costs = TENON_TRY(rankCalibrated(arguments, table));
    json["ranking"] = describeRanking(costs);
    ranking = formatRanking(costs, costs.size());
  }
  if (arguments.json)
    setJsonResult(json);
  else
    print(fmt::format("Wrote {} ranges to {}{} in {:.1f} s\n{}", table.entries.size(), arguments.output,
                      origin, seconds, ranking));
  return ExitCode::Success;
}

} // namespace tenon::cli
