// The pipeline from a graph to an artefact.
#pragma once

#include "driver/Graph.h"
#include "driver/Placement.h"
#include "targets/Target.h"

namespace tenon {

/// Checks the options that do not depend on the model.
Error checkOptions(const CompileOptions &options);
Expected<std::unique_ptr<Target>> createTarget(const CompileOptions &options);

/// A line for each operation that the target does not take.
std::vector<std::string> declinedOperations(const Graph &graph, const Target &target);

struct FinishedPass {
  std::string name;
  /// If it failed or left invalid IR: why, and at which source nodes.
  std::optional<std::string> failure;
  std::vector<std::string> nodes;
};

/// Runs the graph passes of a compilation on `graph`, and calls `afterEach` between them.
Error runPasses(Graph &graph, const CompileOptions &options,
                llvm::function_ref<void(const FinishedPass &)> afterEach = {});

Error writeIr(const Graph &graph, const std::string &path);

/// Transforms `graph` in place, and writes the result of `stage` to `outputPath`. For an accelerator it also
/// fills `placement`.
Error compileGraph(Graph &graph, const CompileOptions &options, Stage stage, const std::string &outputPath,
                   Placement *placement = nullptr);

} // namespace tenon
