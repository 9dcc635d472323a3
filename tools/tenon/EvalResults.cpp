#include "EvalResults.h"

#include "Output.h"
#include "Reports.h"

#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using Class = report::Classification::Class;

/// Longer lists are cut short in the text.
constexpr size_t mostLines = 20;

std::string givenName(const DataSet &data, int64_t label) {
  return label >= 0 && label < std::ssize(data.classNames()) ? data.classNames()[label] : "";
}

std::string nameOfClass(const DataSet &data, int64_t label) {
  const std::string name = givenName(data, label), number = std::to_string(label);
  return label == Evaluation::noClass     ? "none"
         : name.empty() || name == number ? number
                                          : number + " " + name;
}

double fraction(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

std::string shareText(int64_t part, int64_t whole) {
  return fmt::format("{:.2f}% ({} of {})", 100 * fraction(part, whole), part, whole);
}

/// Those that are a label or a prediction.
std::vector<Class> classesOf(const EvalResults &results) {
  std::map<int64_t, Class> byLabel;
  for (const auto &[cell, count] : confusionOf(results.evaluation)) {
    byLabel.try_emplace(cell.second);
    byLabel[cell.first].samples += count;
    byLabel[cell.first].correct += cell.first == cell.second ? count : 0;
  }
  std::vector<Class> classes;
  classes.reserve(byLabel.size());
  for (const auto &[label, counts] : byLabel)
    classes.push_back({label, nameOfClass(results.data, label), counts.samples, counts.correct});
  return classes;
}

std::vector<Class> labelledClassesOf(const EvalResults &results) {
  std::vector<Class> classes = classesOf(results);
  std::erase_if(classes, [](const Class &one) { return one.samples == 0; });
  return classes;
}

std::vector<report::Classification::Difference> differencesOf(const EvalResults &results) {
  const DataSet &data = results.data;
  std::vector<report::Classification::Difference> differences;
  if (results.other)
    for (const int64_t sample : differingSamples(results.evaluation, *results.other))
      differences.push_back({data.origin(sample),
                             data.hasLabels() ? nameOfClass(data, data.label(sample)) : "",
                             nameOfClass(data, results.evaluation.predictions[sample]),
                             nameOfClass(data, results.other->predictions[sample])});
  return differences;
}

std::vector<report::Fact> summaryOf(const Arguments &arguments, const EvalResults &results) {
  const Evaluation &evaluation = results.evaluation;
  const int64_t size = evaluation.size();
  std::vector<report::Fact> facts{{"Samples", fmt::format("{}, {}", size, results.data.recipe())}};
  if (results.data.hasLabels())
    facts.push_back({"Top-1", shareText(evaluation.correct(), size)});
  if (const std::optional<int64_t> correct = evaluation.correctWithin(5))
    facts.push_back({"Top-5", shareText(*correct, size)});
  if (const int64_t count = llvm::count(evaluation.predictions, Evaluation::noClass))
    facts.push_back({"No class", shareText(count, size) + ", from a NaN score or a negative id"});
  if (results.other) {
    const std::string accuracy =
        results.data.hasLabels() ? ", with top-1 " + shareText(results.other->correct(), size) : "";
    facts.push_back({"Against", arguments.eval.against + accuracy});
    facts.push_back({"Differing", shareText(std::ssize(differingSamples(evaluation, *results.other)), size)});
  }
  return facts;
}

std::string verdictOf(const EvalResults &results) {
  if (!results.expectation)
    return "";
  return fmt::format("Top-1 is {:.2f}%, which is {} {:.4g} points of the expected {:.6g}%.",
                     100 * results.evaluation.top1(), results.passed() == true ? "within" : "not within",
                     100 * results.expectation->margin, 100 * results.expectation->value);
}

std::string classTable(const EvalResults &results, bool all) {
  std::vector<Class> classes = labelledClassesOf(results);
  if (classes.empty())
    return "";
  std::string text = "\nBy class:\n";
  if (!all && classes.size() > mostLines) {
    text = fmt::format("\nThe worst of {} classes (--by-class lists all):\n", classes.size());
    std::ranges::stable_sort(classes, {},
                             [](const Class &one) { return fraction(one.correct, one.samples); });
    classes.resize(mostLines / 2);
  }
  size_t width = 0;
  for (const Class &one : classes)
    width = std::max(width, printable(one.name).size());
  for (const Class &one : classes)
    text += fmt::format("  {:{}}  {:6.2f}% ({} of {})\n", printable(one.name), width,
                        100 * fraction(one.correct, one.samples), one.correct, one.samples);
  return text;
}

std::string differenceList(const EvalResults &results) {
  const auto differences = differencesOf(results);
  std::string text = differences.empty() ? "" : "\nSamples that differ:\n";
  for (const auto &[source, label, prediction, other] : llvm::ArrayRef(differences).take_front(mostLines))
    text += printable(fmt::format("  {}: {} against {}{}", source, prediction, other,
                                  label.empty() ? "" : ", labelled " + label)) +
            "\n";
  if (differences.size() > mostLines)
    text += fmt::format("  and {} more, which --json, --report and --predictions list\n",
                        differences.size() - mostLines);
  return text;
}

Json accuracyOf(const Evaluation &evaluation) {
  const bool labelled = !evaluation.labels.empty();
  const std::optional<int64_t> withinFive = evaluation.correctWithin(5);
  return {{"top1", labelled ? Json(evaluation.top1()) : Json()},
          {"top5", withinFive ? Json(fraction(*withinFive, evaluation.size())) : Json()},
          {"correct", labelled ? Json(evaluation.correct()) : Json()},
          {"correct_top5", withinFive ? Json(*withinFive) : Json()},
          {"no_class", llvm::count(evaluation.predictions, Evaluation::noClass)}};
}

Json comparisonOf(const std::string &name, const EvalResults &results, const Evaluation &other) {
  Json json{{"name", name}};
  json.update(accuracyOf(other));
  Json &differences = json["differences"] = Json::array();
  for (const int64_t sample : differingSamples(results.evaluation, other))
    differences.push_back({{"sample", sample},
                           {"source", results.data.origin(sample)},
                           {"label", results.data.hasLabels() ? Json(results.data.label(sample)) : Json()},
                           {"prediction", results.evaluation.predictions[sample]},
                           {"other", other.predictions[sample]}});
  return json;
}

/// A spreadsheet would run a cell that begins like a formula.
std::string csvCell(const std::string &path) {
  std::string cell = path.find_first_of("=+-@") == 0 ? "\"./" : "\"";
  for (const char character : printable(path))
    cell.append(character == '"' ? 2 : 1, character);
  return cell + '"';
}

} // namespace

std::optional<bool> EvalResults::passed() const {
  // So that a decimal margin includes its ends.
  constexpr double rounding = 1e-12;
  if (!expectation)
    return std::nullopt;
  return std::abs(evaluation.top1() - expectation->value) <= expectation->margin + rounding;
}

std::string textOf(const Arguments &arguments, const EvalResults &results) {
  std::string text;
  for (const auto &[label, value] : summaryOf(arguments, results))
    text += fmt::format("{:11}{}\n", label + ":", printable(value));
  text += classTable(results, arguments.eval.byClass) + differenceList(results);
  if (const std::optional<bool> passed = results.passed())
    text += fmt::format("\n{} {}\n", *passed ? "PASS" : "FAIL", verdictOf(results));
  return text;
}

Json jsonOf(const Arguments &arguments, const EvalResults &results) {
  Json json = accuracyOf(results.evaluation);
  json.update({{"samples", results.evaluation.size()}, {"preprocessing", results.data.recipe()}});
  if (results.expectation)
    json.update({{"passed", results.passed() == true},
                 {"expected", results.expectation->value},
                 {"margin", results.expectation->margin}});
  json["classes"] = Json::array();
  for (const Class &one : labelledClassesOf(results))
    json["classes"].push_back({{"label", one.label},
                               {"name", givenName(results.data, one.label)},
                               {"samples", one.samples},
                               {"correct", one.correct},
                               {"top1", fraction(one.correct, one.samples)}});
  if (results.other)
    json["against"] = comparisonOf(arguments.eval.against, results, *results.other);
  return json;
}

report::Report reportOf(const Arguments &arguments, const EvalResults &results) {
  report::Classification classification{.classes = classesOf(results), .differences = differencesOf(results)};
  for (const auto &[cell, count] : confusionOf(results.evaluation))
    classification.confusion.push_back({cell.first, cell.second, count});
  report::Report report{.command = "eval",
                        .subject = arguments.model,
                        .passed = results.passed(),
                        .reason = verdictOf(results),
                        .facts = summaryOf(arguments, results),
                        .classification = classification};
  report.facts.push_back({"Data", listBriefly(arguments.data.data)});
  if (!isArtefact(arguments.model))
    report.facts.push_back({"Target", arguments.options.target + ", " + arguments.options.precision});
  return report;
}

std::string predictionsCsv(const EvalResults &results) {
  const DataSet &data = results.data;
  std::string text = fmt::format("sample,source,label,prediction{}\n", results.other ? ",other" : "");
  for (int64_t sample = 0; sample < data.size(); ++sample)
    text += fmt::format("{},{},{},{}{}\n", sample, csvCell(data.origin(sample)),
                        data.hasLabels() ? std::to_string(data.label(sample)) : "",
                        results.evaluation.predictions[sample],
                        results.other ? "," + std::to_string(results.other->predictions[sample]) : "");
  return text;
}

} // namespace tenon::cli
