#include "Output.h"
#include "Session.h"
#include "driver/GivenShape.h"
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

Expected<decltype(CompileOptions::shapes)> shapesOfInputs(const std::string &source, const Session &session) {
  const onnx::ModelFacts facts = TENON_TRY(onnx::readFacts(source));
  decltype(CompileOptions::shapes) shapes;
  for (auto [input, port, value] : llvm::zip(facts.inputs, session.inputPorts, session.values))
    if (const std::optional<Extents> shape = shapeGivenBy(value, input))
      shapes[port.name].assign(shape->begin(), shape->end());
  return shapes;
}

Expected<std::vector<ModelValue>> expectedOutputs(const Arguments &arguments, const Session &session) {
  if (!arguments.expected.empty())
    return readValues(arguments.expected, session.outputPorts, "output");
  const Progress progress("Running the judge");
  const std::string &source = arguments.source.empty() ? arguments.model : arguments.source;
  if (arguments.against == "onnxruntime")
    return runInOnnxRuntime(source, session.signature, session.values);

  // The judge runs the graph as imported, before any pass.
  CompileOptions options{.target = "reference"};
  if (!llvm::StringRef(source).ends_with_insensitive(".mlir"))
    options.shapes = TENON_TRY(shapesOfInputs(source, session));
  const std::unique_ptr<Executable> reference = TENON_TRY(prepare(source, options, 1));
  Expected<std::vector<Tensor>> parts = reference->run(session.inputs);
  if (!parts)
    return withContext(parts.takeError(), source);
  return putTogether(portsOf(reference->signature().outputs), *parts);
}

void report(const Arguments &arguments, const Session &session, const PairedOutputs &pairs,
            const compare::SetComparison &verdict) {
  const std::string against = arguments.expected.empty() ? arguments.against : "the expected files";
  Json outputs = Json::array();
  std::string text;
  for (auto [name, result] : llvm::zip(pairs.names, verdict.results)) {
    outputs.push_back({{"name", name},
                       {"passed", result.passed},
                       {"compared", result.compared},
                       {"mismatches", result.mismatches},
                       {"max_absolute_error", result.maxAbsoluteError},
                       {"max_relative_error", result.maxRelativeError},
                       {"rms_relative_error", result.rmsRelativeError},
                       {"summary", result.describe()}});
    text += fmt::format("{}: {}\n", printable(name), result.describe());
  }
  if (arguments.json) {
    printJson(
        {{"passed", verdict.passed}, {"against", against}, {"reason", verdict.reason}, {"outputs", outputs}});
    return;
  }
  std::vector<std::string> inputs;
  inputs.reserve(session.values.size());
  for (const ModelValue &input : session.values)
    inputs.push_back(input.describe());
  print(fmt::format("{}{} against {}, on {} {}{}\n", text, verdict.passed ? "Passed" : "FAILED", against,
                    arguments.inputs.empty() ? fmt::format("seed {}'s", arguments.seed) : "the given",
                    inputs.empty() ? "no inputs" : fmt::format("{}", fmt::join(inputs, ", ")),
                    verdict.passed ? "" : ": " + verdict.reason));
}

} // namespace

Expected<ExitCode> verifyCommand(const Arguments &arguments) {
  const Session session = TENON_TRY(openSession(arguments));
  const std::vector<ModelValue> actual = TENON_TRY(runSession(arguments, session));
  TENON_CHECK(checkThereIsAJudge(arguments));
  const PairedOutputs pairs =
      TENON_TRY(pairOutputs(session.outputPorts, actual, TENON_TRY(expectedOutputs(arguments, session))));
  const compare::SetComparison verdict = judgeOutputs(pairs.actual, pairs.expected);
  report(arguments, session, pairs, verdict);
  return verdict.passed ? ExitCode::Success : ExitCode::CheckFailed;
}

} // namespace tenon::cli
