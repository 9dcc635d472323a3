// Draws valid ONNX graphs with inputs. A seed and a number always give the same one.
#pragma once

#include "verify/fuzz/Probe.h"

namespace tenon::fuzz {

struct Drawn {
  draft::Case testCase;
  /// As the interpreter computed them, one node at a time.
  Tensors outputs;
  /// How to compile and run it, unless the user says otherwise.
  int optimisationLevel = 0, threads = 0;
  std::string tileFor;
};

/// Fails unless each name is that of an operator or a pattern that can be drawn.
Error checkFocus(llvm::ArrayRef<std::string> focus);

/// Each graph is built around one of `focus`, if there are any. An error means that Tenon refused a node.
Expected<Drawn> drawGraph(uint64_t seed, int64_t number, llvm::ArrayRef<std::string> focus, Probe &probe);

} // namespace tenon::fuzz
