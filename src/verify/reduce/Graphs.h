// Questions about a draft's graph, and the tidying that follows an edit.
#pragma once

#include "draft/Reads.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace tenon::reducer {

using draft::Names;
using draft::namesReadBy;
using draft::namesReadIn;

/// Whether the node, or one in its subgraphs, has one of the labels that diagnoses use.
bool holdsAny(const draft::Node &node, llvm::ArrayRef<std::string> labels);

/// Counts those of subgraphs too.
int64_t countNodes(const draft::Graph &graph);

/// The values that do not depend on the elements of any input.
Names constantsOf(const draft::Graph &graph);

/// Calls `edit` on the graph and then on a private copy of each graph inside it.
void editEachGraph(draft::Graph &graph, llvm::function_ref<void(draft::Graph &)> edit);

/// Makes every reader of `from` read `to`. An output that is named `from` becomes `to` too.
void redirect(draft::Graph &graph, const std::string &from, const std::string &to);

/// Removes the nodes, weights and inputs that no output needs.
void prune(draft::Case &subject);

} // namespace tenon::reducer
