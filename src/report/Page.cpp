// The verdict, the cause and the graph are written here, so that they show where scripts are blocked.
// The script builds the charts and tables from the embedded data.

#include "report/Assets.h"
#include "report/Data.h"
#include "report/Drawing.h"
#include "report/Text.h"

#include <fmt/format.h>

namespace tenon::report {
namespace {

/// Nothing, if there is no text.
std::string element(std::string_view tag, std::string_view kind, std::string_view text) {
  return text.empty() ? "" : fmt::format(R"(<{0} class="{1}">{2}</{0}>)", tag, kind, escapeMarkup(text));
}

std::string verdictOf(const Report &report) {
  if (!report.passed)
    return "";
  return *report.passed ? element("span", "verdict passed", "✓ Passed")
                        : element("span", "verdict failed", "✕ Failed");
}

std::string factsOf(const Report &report) {
  std::string html;
  for (const auto &[label, value] : report.facts)
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escapeMarkup(label), escapeMarkup(value));
  return html;
}

std::string causeOf(const Report &report) {
  if (!report.finding)
    return "";
  const Finding &finding = *report.finding;
  std::string nodes;
  for (const std::string &node : finding.nodes)
    nodes += element("code", "chip", node);
  return fmt::format(R"(<section id="cause"><div class="line">{}{}</div>{}{}</section>)",
                     element("h2", "title", finding.title), nodes, element("p", "text", finding.explanation),
                     element("p", "text evidence", finding.evidence));
}

std::string notesOf(const Report &report) {
  std::string html;
  for (const std::string &note : report.notes)
    html += element("li", "text", note);
  return html;
}

} // namespace

std::string renderPage(const Report &report) {
  const std::optional<int64_t> firstBad = report.finding ? report.finding->layer : std::nullopt;
  return fmt::format(
      fmt::runtime(pageTemplate), fmt::arg("version", formatVersion), fmt::arg("style", pageStyle),
      fmt::arg("command", escapeMarkup(report.command)), fmt::arg("subject", escapeMarkup(report.subject)),
      fmt::arg("verdict", verdictOf(report)), fmt::arg("reason", element("p", "text reason", report.reason)),
      fmt::arg("facts", factsOf(report)), fmt::arg("cause", causeOf(report)),
      fmt::arg("notes", notesOf(report)), fmt::arg("hide_layers", report.layers.empty() ? "hidden" : ""),
      fmt::arg("graph", drawGraph(report.layers, firstBad)), fmt::arg("data", embeddedJson(report)),
      fmt::arg("script", pageScript));
}

} // namespace tenon::report
