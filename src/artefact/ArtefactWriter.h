// Writes an artefact: the one file that holds a compiled model. docs/artefact-format.md gives its layout.
#pragma once

#include "artefact/ValueInfo.h"
#include "support/Files.h"

#include <functional>
#include <string>
#include <vector>

namespace tenon {

/// A condition on the symbolic dimensions, checked before each run.
struct Requirement {
  Dim expression; ///< Must be zero if `mustBeZero`, and otherwise at least zero.
  bool mustBeZero;
  std::string message;
};

/// A part of the model that one executor runs.
struct PartitionImage {
  std::string executor; ///< "cpu".
  std::string code;     ///< For the CPU, a shared library that follows runtime/cpu_abi.h.
  /// Called once, with the file's size a multiple of 64 KiB. May be empty.
  std::function<Error(OutputFile &)> writeWeights;
  std::vector<uint32_t> inputs, outputs; ///< Indices into `ArtefactImage::values`.
  /// What it means when the code returns 1, 2, ...
  std::vector<std::string> errorMessages;
};

struct ArtefactImage {
  std::string architecture;             ///< "x86_64" or "aarch64".
  std::vector<std::string> cpuFeatures; ///< LLVM's names, without "+"; see `tenon_cpu_has_feature`.
  /// A symbol that a shape or requirement uses must be, alone, a dimension of some input.
  std::vector<std::string> symbolNames;
  std::vector<Requirement> requirements;
  /// Each is an input or the output of one partition.
  std::vector<ValueInfo> values;
  /// Indices into `values`. An output that is an input, or repeats another output, is copied by the runtime.
  std::vector<uint32_t> inputs, outputs;
  std::vector<PartitionImage> partitions; ///< In the order in which they run.
  std::string metadata;                   ///< JSON text that the runtime hands back unread.
};

/// The same image gives the same bytes. After a failure, a file that was at `path` is unchanged.
Error writeArtefact(const ArtefactImage &image, const std::string &path);

} // namespace tenon
