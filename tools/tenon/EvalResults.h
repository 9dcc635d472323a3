// What `eval` found, as text, JSON, a page and a table of predictions.
#pragma once

#include "Commands.h"
#include "accuracy/Evaluation.h"
#include "report/Report.h"

#include <nlohmann/json_fwd.hpp>

namespace tenon::cli {

/// Fractions.
struct Expectation {
  double value = 0, margin = 0;
};

struct EvalResults {
  DataSet data;
  Evaluation evaluation;
  /// That of `--against`.
  std::optional<Evaluation> other;
  std::optional<Expectation> expectation;

  /// Empty without an expectation.
  std::optional<bool> passed() const;
};

std::string textOf(const Arguments &arguments, const EvalResults &results);
nlohmann::ordered_json jsonOf(const Arguments &arguments, const EvalResults &results);
report::Report reportOf(const Arguments &arguments, const EvalResults &results);
std::string predictionsCsv(const EvalResults &results);

} // namespace tenon::cli
