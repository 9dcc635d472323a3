// What `run`, `verify` and `bench` start from: a model ready to run, and its inputs.
#pragma once

#include "Commands.h"
#include "driver/Executable.h"

namespace tenon::cli {

struct Session {
  std::unique_ptr<Executable> executable;
  Signature signature;
  /// In graph order: the files given, or else seeded values.
  std::vector<Tensor> inputs;
  /// The options that the model was compiled with, including shapes taken from the inputs.
  CompileOptions options;
};

Expected<Session> openSession(const Arguments &arguments);

/// Reads "[NAME=]FILE" arguments into the order of `names`. `role` is "input" or "output".
Expected<std::vector<Tensor>> readTensors(llvm::ArrayRef<std::string> arguments,
                                          llvm::ArrayRef<std::string> names, std::string_view role);
std::vector<std::string> namesOf(llvm::ArrayRef<ValueInfo> values);

/// Fails if the model is an artefact and an option would have changed how it was compiled.
Error checkOptionsApply(const Arguments &arguments);

} // namespace tenon::cli
