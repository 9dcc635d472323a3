#include "accuracy/tune/Ranking.h"

namespace tenon::tune {

Expected<std::vector<LayerCost>> rankLayers(Laboratory &laboratory) {
  const Subject &subject = laboratory.subject();
  const std::vector<double> margins = TENON_TRY(laboratory.fp32Margins(Samples::Search));
  const std::vector<Damage> damages =
      TENON_TRY(laboratory.damageOfEachLayer(subject.everywhere({Precision::Int8})));
  double total = std::numeric_limits<double>::min();
  for (const Damage &damage : damages)
    total += damage.disturbance;
  std::vector<LayerCost> costs;
  for (const auto [layer, damage] : llvm::zip(subject.layers(), damages))
    if (layer.takes({Precision::Int8}))
      costs.push_back({layer.name, layer.node, damage, predictDamage(margins, damage.disturbance),
                       damage.disturbance / total});
  llvm::stable_sort(costs, [](const LayerCost &a, const LayerCost &b) { return a.share > b.share; });
  return costs;
}

Expected<std::vector<LayerCost>> rankLayers(const std::string &model, const CompileOptions &compileOptions,
                                            int threads, const DataSet &data, const CalibrationTable &table,
                                            const LaboratoryOptions &options) {
  const Subject subject = TENON_TRY(Subject::open(model, compileOptions, threads));
  Journal journal;
  // The probe takes the first samples, and files are often sorted by class.
  Laboratory laboratory(subject, {data.split(data.size(), 0).first.cached()}, table, journal, options);
  return rankLayers(laboratory);
}

} // namespace tenon::tune
