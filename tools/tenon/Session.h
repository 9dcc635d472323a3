// What `run`, `verify` and `bench` start from: a model ready to run, and its inputs.
#pragma once

#include "Commands.h"
#include "driver/Executable.h"

namespace tenon::cli {

struct Session {
  std::unique_ptr<Executable> executable;
  Signature signature;
  std::vector<Port> inputPorts, outputPorts;
  /// In graph order: the files given, or else seeded values.
  std::vector<ModelValue> values;
  /// The parts of `values`, as the executable takes them.
  std::vector<Tensor> inputs;
  /// The options that the model was compiled with, including shapes taken from the inputs.
  CompileOptions options;
};

Expected<Session> openSession(const Arguments &arguments);
/// The same without `executable`, so nothing is compiled or loaded. Seeded integers cover the tables that
/// they index.
Expected<Session> describeSession(const Arguments &arguments);

/// Reads "[NAME=]FILE" arguments into the order of `ports`. `role` is "input" or "output".
Expected<std::vector<ModelValue>> readValues(llvm::ArrayRef<std::string> arguments,
                                             llvm::ArrayRef<Port> ports, std::string_view role);
std::vector<std::string> namesOf(llvm::ArrayRef<Port> ports);

/// Runs the model once on the session's inputs.
Expected<std::vector<ModelValue>> runSession(const Arguments &arguments, const Session &session);

/// `steps`, told of the preprocessing that is folded into the model. Refuses to normalise twice.
Expected<Preprocessing> preprocessingFor(const std::string &model, const CompileOptions &options,
                                         Preprocessing steps);

/// Fails if the model is an artefact and an option would have changed how it was compiled.
Error checkOptionsApply(const Arguments &arguments);

} // namespace tenon::cli
