#include "verify/Diagnosis.h"

#include <fmt/ranges.h>

#include <array>

namespace tenon {
namespace {

/// Engines have their names in capitals.
bool isOnDevice(const Cause &cause) {
  return !cause.name.empty() && cause.name[0] >= 'A' && cause.name[0] <= 'Z';
}

std::string placeOf(const Cause &cause) {
  const std::string step = cause.step ? fmt::format(", at step {}", *cause.step) : "";
  switch (cause.part) {
  case Cause::Part::Importer:
    return cause.name.empty() ? "in the importer" : "in the import of " + cause.name;
  case Cause::Part::Pass:
    return "in the pass " + cause.name;
  case Cause::Part::Kernel:
    return fmt::format("in the {} '{}'{}", isOnDevice(cause) ? "NVDLA's layer" : "kernel generator",
                       cause.name, step);
  case Cause::Part::Planner:
    return "in the planner" + step;
  case Cause::Part::Plugin:
    return cause.name.empty() ? "in the plug-in"
                              : fmt::format("in the plug-in's operation '{}'{}", cause.name, step);
  case Cause::Part::Outside:
    break;
  }
  return "outside the compiler";
}

} // namespace

const char *nameOf(Cause::Part part) {
  constexpr std::array names{"importer", "pass", "kernel", "planner", "outside", "plugin"};
  return names[static_cast<size_t>(part)];
}

const char *nameOf(Cause::Kind kind) {
  constexpr std::array names{"fault", "race", "rounding"};
  return names[static_cast<size_t>(kind)];
}

void Diagnosis::takeVerdict(const compare::SetComparison &verdict, const std::vector<std::string> &names) {
  passed = verdict.passed;
  reason = verdict.reason;
  outputNames = names;
  outputs = verdict.results;
}

std::string describe(const Cause &cause) {
  constexpr std::array kinds{"a fault", "a race between threads", "rounding that grew"};
  // Tenon cannot tell whose fault it is when all of its own parts agree.
  const bool isOwn = cause.part != Cause::Part::Outside || cause.kind == Cause::Kind::Rounding;
  std::string text =
      !isOwn ? "Cause: outside the compiler\n"
             : fmt::format("Cause: {} {}\n", kinds[static_cast<size_t>(cause.kind)], placeOf(cause));
  if (!cause.nodes.empty())
    text += fmt::format("  Nodes: '{}'\n", fmt::join(cause.nodes, "', '"));
  if (!cause.tensor.empty())
    text += fmt::format("  Tensor: {}\n  Elements: {}\n", cause.tensor, cause.comparison.describe());
  return text + fmt::format("  {}\n", cause.explanation);
}

} // namespace tenon
