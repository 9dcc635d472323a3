// Compiles a model from C++, as `tenon compile` does. tenon/runtime.h runs the result.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

struct Approximation;

/// Each member is the command-line option of the same name.
struct CompileOptions {
  std::string target = "cpu";
  std::string precision = "fp32";
  std::string cpu = "native";
  /// Tile for this vector unit instead of the CPU's own: "avx512", "avx2", "sse" or "neon".
  std::string tileFor;
  int optimisationLevel = 3;
  /// By input name; "" names the only input. Dimensions that neither this nor the model fixes stay symbolic.
  std::map<std::string, std::vector<std::int64_t>> shapes;
  /// False is `--no-winograd`.
  bool winograd = true;
  /// The paths of a calibration table and of a tuning file, if any.
  std::string calibration, tuning;
  /// The accelerator's hardware configuration; empty for its default.
  std::string config;
  /// False is `--no-fallback`.
  bool fallback = true;
  /// Options that only one target has, by their names without the dashes.
  std::map<std::string, std::string> targetOptions;
  /// For Tenon's own commands: ranges and knobs that are already in memory, in place of the two files.
  std::shared_ptr<const Approximation> approximation;
};

struct CompileError {
  /// False if the model or the options are at fault.
  bool isInternal;
  std::string message;
};

/// Writes the artefact, or returns why not. After a failure, a file that was at `outputPath` is unchanged.
[[nodiscard]] std::optional<CompileError> compile(const std::string &modelPath, const std::string &outputPath,
                                                  const CompileOptions &options = {});

} // namespace tenon
