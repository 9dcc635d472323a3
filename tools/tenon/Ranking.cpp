#include "Ranking.h"

#include "Reports.h"
#include "driver/Approximating.h"

#include <nlohmann/json.hpp>

namespace tenon::cli {

namespace {

tune::ProgressHandler showActivities() {
  struct Shown {
    std::string activity;
    std::optional<Progress> progress;
  };
  return [shown = std::make_shared<Shown>()](const std::string &activity, int64_t done, int64_t total) {
    if (activity != shown->activity) {
      shown->activity = activity;
      shown->progress.reset();
      if (!activity.empty())
        shown->progress.emplace(shown->activity);
    }
    if (shown->progress && total > 0)
      shown->progress->update(done, total);
  };
}

} // namespace

tune::LaboratoryOptions laboratoryOptionsOf(const Arguments &arguments) {
  return {.scoring = {.output = arguments.eval.scores, .threshold = arguments.eval.threshold},
          .probeSamples = arguments.tune.probeSamples,
          .modelledSpeed = arguments.tune.speed == "modelled",
          .onProgress = showActivities()};
}

Expected<std::vector<tune::LayerCost>> rankCalibrated(const Arguments &arguments,
                                                      const CalibrationTable &table) {
  CompileOptions options = exactly(arguments.options);
  const DataSet data = TENON_TRY(openDataFor(arguments.model, options, arguments.data, Labels::IfPresent));
  std::vector<tune::LayerCost> ranking = TENON_TRY(tune::rankLayers(
      arguments.model, options, arguments.threads, data, table, laboratoryOptionsOf(arguments)));
  const report::Report page{
      .command = "calibrate",
      .subject = arguments.model,
      .facts = {{"Data", listBriefly(arguments.data.data)},
                {"Ranges", fmt::format("{}, on {} samples", table.method, table.samples)},
                {"Labels", data.hasLabels() ? "the data's" : "the answers in fp32"}},
      .ranking = reportRanking(ranking)};
  TENON_CHECK(writeReport(arguments, page));
  return ranking;
}

std::string formatRanking(llvm::ArrayRef<tune::LayerCost> ranking, size_t most) {
  if (ranking.empty())
    return "No layer can be made int8, so there is none to rank\n";
  std::string text =
      fmt::format("Layers by the accuracy that int8 costs, each tried alone on {} samples:\n"
                  "  {:<8} {:>7} {:>15} {:>14}  node\n",
                  ranking.front().measured.samples, "layer", "share", "points at risk", "answers lost");
  for (const tune::LayerCost &cost : ranking.take_front(most))
    text += fmt::format("  {:<8} {:>6.1f}% {:>15.2f} {:>14}  {}\n", printable(cost.name), 100 * cost.share,
                        cost.pointsAtRisk(), cost.measured.spoiled, printable(cost.node));
  if (ranking.size() > most)
    text += fmt::format("  and {} more, which --json and --report list\n", ranking.size() - most);
  return text;
}

nlohmann::ordered_json describeRanking(llvm::ArrayRef<tune::LayerCost> ranking) {
  auto list = nlohmann::ordered_json::array();
  for (const tune::LayerCost &cost : ranking)
    list.push_back({{"layer", cost.name},
                    {"node", cost.node},
                    {"share", cost.share},
                    {"disturbance", cost.measured.disturbance},
                    {"points_at_risk", cost.pointsAtRisk()},
                    {"answers_lost", std::lround(cost.measured.spoiled)},
                    {"samples", std::lround(cost.measured.samples)}});
  return list;
}

std::vector<report::RankedLayer> reportRanking(llvm::ArrayRef<tune::LayerCost> ranking) {
  std::vector<report::RankedLayer> rows;
  for (const tune::LayerCost &cost : ranking)
    rows.push_back(
        {cost.name, cost.node, cost.share, cost.pointsAtRisk(), std::lround(cost.measured.spoiled)});
  return rows;
}

} // namespace tenon::cli
