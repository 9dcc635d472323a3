#include "Output.h"
#include "Session.h"
#include "verify/Judge.h"
#include "verify/OnnxRuntimeOracle.h"

#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

Error checkThereIsAJudge(const Arguments &arguments) {
  if (!arguments.expected.empty())
    return Error::success();
  if (isArtefact(arguments.model) && arguments.source.empty())
    return badInput(
        "{} is an artefact; name the model that it came from with --model, or its outputs with --expect",
        arguments.model);
  if (!arguments.source.empty() && isArtefact(arguments.source))
    return badInput("--model {} is an artefact; give the model that it came from", arguments.source);
  if (arguments.options.target == "reference" && arguments.against == "reference" && arguments.source.empty())
    return badInput("the reference cannot judge itself; add --against onnxruntime or --expect");
  return Error::success();
}

Expected<std::vector<Tensor>> expectedOutputs(const Arguments &arguments, const Session &session) {
  if (!arguments.expected.empty())
    return readTensors(arguments.expected, namesOf(session.signature.outputs), "output");
  const Progress progress("Running the judge");
  const std::string &source = arguments.source.empty() ? arguments.model : arguments.source;
  if (arguments.against == "onnxruntime")
    return runInOnnxRuntime(source, session.signature, session.inputs);

  // The judge runs the graph as imported, before any pass.
  CompileOptions options{.target = "reference"};
  if (!llvm::StringRef(source).ends_with_insensitive(".mlir"))
    for (auto [input, tensor] : llvm::zip(session.signature.inputs, session.inputs))
      options.shapes[input.name] = tensor.shape().vec();
  const std::unique_ptr<Executable> reference = TENON_TRY(prepare(source, options, 1));
  return reference->run(session.inputs);
}

void report(const Arguments &arguments, const Session &session, const compare::SetComparison &verdict) {
  const std::string against = arguments.expected.empty() ? arguments.against : "the expected files";
  Json outputs = Json::array();
  std::string text;
  for (auto [output, result] : llvm::zip(session.signature.outputs, verdict.results)) {
    outputs.push_back({{"name", output.name},
                       {"passed", result.passed},
                       {"compared", result.compared},
                       {"mismatches", result.mismatches},
                       {"max_absolute_error", result.maxAbsoluteError},
                       {"max_relative_error", result.maxRelativeError},
                       {"rms_relative_error", result.rmsRelativeError},
                       {"summary", result.describe()}});
    text += fmt::format("{}: {}\n", printable(output.name), result.describe());
  }
  if (arguments.json) {
    printJson(
        {{"passed", verdict.passed}, {"against", against}, {"reason", verdict.reason}, {"outputs", outputs}});
    return;
  }
  std::vector<std::string> inputs;
  for (const Tensor &input : session.inputs)
    inputs.push_back(input.describe());
  print(fmt::format("{}{} against {}, on {} {}{}\n", text, verdict.passed ? "Passed" : "FAILED", against,
                    arguments.inputs.empty() ? fmt::format("seed {}'s", arguments.seed) : "the given",
                    inputs.empty() ? "no inputs" : fmt::format("{}", fmt::join(inputs, ", ")),
                    verdict.passed ? "" : ": " + verdict.reason));
}

} // namespace

Expected<ExitCode> verifyCommand(const Arguments &arguments) {
  const Session session = TENON_TRY(openSession(arguments));
  Expected<std::vector<Tensor>> actual = session.executable->run(session.inputs);
  if (!actual)
    return withContext(actual.takeError(), arguments.model);
  TENON_CHECK(checkThereIsAJudge(arguments));
  const compare::SetComparison verdict =
      judgeOutputs(*actual, TENON_TRY(expectedOutputs(arguments, session)));
  report(arguments, session, verdict);
  return verdict.passed ? ExitCode::Success : ExitCode::CheckFailed;
}

} // namespace tenon::cli
