// The pipeline from a graph to an artefact.
#pragma once

#include "driver/Graph.h"
#include "targets/Target.h"

namespace tenon {

/// Checks the options that do not depend on the model.
Error checkOptions(const CompileOptions &options);
Expected<std::unique_ptr<Target>> createTarget(const CompileOptions &options);

/// A line for each operation that the target does not take.
std::vector<std::string> declinedOperations(const Graph &graph, const Target &target);

/// Transforms `graph` in place, and writes the result of `stage` to `outputPath`.
Error compileGraph(Graph &graph, const CompileOptions &options, Stage stage, const std::string &outputPath);

} // namespace tenon
