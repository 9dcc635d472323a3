#include "Estimates.h"

#include "Output.h"
#include "driver/Loadable.h"

#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

Json figuresOf(const Estimates::Layer &layer) {
  return {{"cycles", layer.cycles},
          {"bytes_read", layer.bytesRead},
          {"bytes_written", layer.bytesWritten},
          {"multiply_adds", layer.multiplyAdds}};
}

std::string summaryOf(const Estimates::Layer &layer) {
  return fmt::format("{} cycles, {} bytes read, {} written", layer.cycles, layer.bytesRead,
                     layer.bytesWritten);
}

} // namespace

Expected<std::optional<Estimates>> estimatesOf(Executable &executable) {
  std::vector<nvdla::Program> programs;
  if (const SimulatedLoadable *loadable = executable.loadable())
    programs.push_back(loadable->program());
  else if (const LoadedArtefact *artefact = executable.artefact())
    programs = TENON_TRY(programsIn(*artefact));
  if (programs.empty())
    return std::nullopt;
  Estimates estimates{std::string(programs.front().configuration().name)};
  for (const nvdla::Program &program : programs)
    for (const nvdla::Layer &layer : program.layers()) {
      const nvdla::Estimate &cost = layer.estimate;
      estimates.layers.push_back(
          {layer.nodes, layer.engines, cost.cycles, cost.bytesRead, cost.bytesWritten, cost.multiplyAdds});
      estimates.total.cycles += cost.cycles;
      estimates.total.bytesRead += cost.bytesRead;
      estimates.total.bytesWritten += cost.bytesWritten;
      estimates.total.multiplyAdds += cost.multiplyAdds;
    }
  return estimates;
}

Json toJson(const Estimates &estimates, bool byLayer) {
  Json json{{"config", estimates.configuration}};
  json.update(figuresOf(estimates.total));
  if (byLayer)
    for (const Estimates::Layer &layer : estimates.layers) {
      Json entry{{"nodes", layer.nodes}, {"engines", layer.engines}};
      entry.update(figuresOf(layer));
      json["layers"].push_back(std::move(entry));
    }
  return json;
}

std::string describe(const Estimates &estimates, bool byLayer) {
  std::string text = fmt::format("those times are the simulator's; the estimate for {} hardware is {}\n",
                                 estimates.configuration, summaryOf(estimates.total));
  if (!byLayer)
    return text;
  text += fmt::format("\n{:>12} {:>12} {:>12}  {:<10} {}\n", "est. cycles", "est. read", "est. written",
                      "engines", "nodes");
  for (const Estimates::Layer &layer : estimates.layers)
    text += fmt::format("{:12} {:12} {:12}  {:<10} {}\n", layer.cycles, layer.bytesRead, layer.bytesWritten,
                        layer.engines, printable(fmt::format("{}", fmt::join(layer.nodes, ", "))));
  return text;
}

void addTo(report::Report &report, const Estimates &estimates) {
  report.facts.push_back({"Timed", "The simulator, not the hardware"});
  report.facts.push_back({"Estimate for " + estimates.configuration, summaryOf(estimates.total)});
  for (const Estimates::Layer &layer : estimates.layers)
    report.layers.push_back({.nodes = layer.nodes,
                             .kernel = fmt::format("{}, an estimated {}", layer.engines, summaryOf(layer))});
}

} // namespace tenon::cli
