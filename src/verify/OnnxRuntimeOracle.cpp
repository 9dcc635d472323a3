#include "verify/OnnxRuntimeOracle.h"

#include "io/TensorFile.h"
#include "support/Files.h"

#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

namespace tenon {
namespace {

/// Arguments: the model, a folder for the tensors, and the names of the inputs.
constexpr llvm::StringLiteral script = R"(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import numpy, onnxruntime
model, folder, *names = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
options.log_severity_level = 4
session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
inputs = {name: numpy.load(f"{folder}/input{number}.npy") for number, name in enumerate(names)}
for number, output in enumerate(session.run(None, inputs)):
    numpy.save(f"{folder}/output{number}.npy", output)
)";

std::string lastLine(llvm::StringRef text) {
  text = text.rtrim();
  return text.substr(text.rfind('\n') + 1).str();
}

} // namespace

Expected<std::vector<Tensor>> runInOnnxRuntime(const std::string &modelPath, const Signature &signature,
                                               llvm::ArrayRef<Tensor> inputs) {
  const std::string name = llvm::sys::Process::GetEnv("TENON_PYTHON").value_or("python3");
  const llvm::ErrorOr<std::string> python = llvm::sys::findProgramByName(name.empty() ? "python3" : name);
  const char *advice = "set TENON_PYTHON to a Python that has onnxruntime";
  if (!python)
    return badInput("cannot find '{}'; {}", name, advice);

  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string folderPath = folder->pathOf("");
  std::vector<llvm::StringRef> command{*python, "-c", script, modelPath, folderPath};
  for (size_t number = 0; number < inputs.size(); ++number) {
    TENON_CHECK(writeTensorFile(folder->pathOf(fmt::format("input{}.npy", number)), "", inputs[number],
                                TensorFormat::Npy));
    command.emplace_back(signature.inputs[number].name);
  }
  const std::string logPath = folder->pathOf("log");
  std::string problem;
  const int status =
      llvm::sys::ExecuteAndWait(*python, command, std::nullopt, {"", logPath, logPath}, 0, 0, &problem);
  if (status < 0)
    return badInput("running '{}' failed: {}; {}", *python, problem, advice);
  if (status != 0) {
    const auto log = TENON_TRY(MappedFile::open(logPath));
    const std::string cause = lastLine(log->contents());
    if (cause.starts_with("ModuleNotFoundError"))
      return badInput("{}: {}; {}", *python, cause, advice);
    return badInput("{}: ONNX Runtime failed: {}", modelPath, cause);
  }

  std::vector<Tensor> outputs;
  outputs.reserve(signature.outputs.size());
  for (size_t number = 0; number < signature.outputs.size(); ++number)
    outputs.push_back(TENON_TRY(readTensorFile(folder->pathOf(fmt::format("output{}.npy", number)))).tensor);
  return outputs;
}

} // namespace tenon
