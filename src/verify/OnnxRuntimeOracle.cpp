#include "verify/OnnxRuntimeOracle.h"

#include "artefact/Ports.h"
#include "import/source/Source.h"
#include "io/TensorFile.h"
#include "support/Files.h"
#include "support/Subprocess.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

namespace tenon {
namespace {

/// Arguments: the model, a folder for the tensors, and the names of the inputs. A tensor is the file
/// "input0.npy", a sequence the folder "input0" with "0.npy", ..., and an absent optional is neither. The
/// file "exposed" lists further values to give, each ended by a zero byte.
constexpr llvm::StringLiteral script = R"python(
import os, sys
sys.path[:] = [entry for entry in sys.path if entry]
import mmap, re, numpy, onnxruntime
sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}:", *str(error).split(), file=sys.stderr)
model, folder, *names = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
options.log_severity_level = 4
# Without VNNI, products of uint8 and int8 saturate at 16 bits. The remedy is one of the extended rewrites.
products = rb"QLinearConv|QLinearMatMul|QGemm|QAttention|DynamicQuantize(MatMul|LSTM)|MatMulInteger"
with open(model, "rb") as file:
    if re.search(products, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)):
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.add_session_config_entry("session.x64quantprecision", "1")
        options.add_session_config_entry("session.disable_quant_qdq", "1")
with open(f"{folder}/exposed", "rb") as file:
    exposed = file.read().split(b"\0")[:-1]
def field(number, payload):
    head, size = bytearray([number << 3 | 2]), len(payload)
    while size >= 128:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes(head) + bytes([size]) + payload
if exposed:
    # A second graph field is merged into the first, so this appends to graph.output.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path",
                                     os.path.dirname(os.path.abspath(model)))
    with open(model, "rb") as file:
        model = file.read() + field(7, b"".join(field(12, field(1, name)) for name in exposed))
def open_session():
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
try:
    session = open_session()
except Exception:
    # That remedy makes the weights uint8, for which int8 activations have no kernel. Those never saturate.
    options.add_session_config_entry("session.x64quantprecision", "0")
    session = open_session()
def load(stem):
    if os.path.isdir(stem):
        return [load(f"{stem}/{item}") for item in range(len(os.listdir(stem)))]
    return numpy.load(f"{stem}.npy") if os.path.exists(f"{stem}.npy") else None
def save(stem, value):
    if isinstance(value, list):
        os.mkdir(stem)
        for item, tensor in enumerate(value):
            save(f"{stem}/{item}", tensor)
    elif value is not None:
        numpy.save(f"{stem}.npy", value)
inputs = {name: load(f"{folder}/input{number}") for number, name in enumerate(names)}
declared = session.get_outputs()
stems = [f"output{number}" for number in range(len(declared) - len(exposed))]
stems += [f"exposed{number}" for number in range(len(exposed))]
plain = r"tensor\((float|float16|double|bool|u?int(8|16|32|64))\)"
wanted = [(stem, output.name) for stem, output in zip(stems, declared)
          if stem.startswith("output") or re.fullmatch(plain, output.type)]
for (stem, _), output in zip(wanted, session.run([name for _, name in wanted], inputs)):
    save(f"{folder}/{stem}", output)
)python";

std::string lastLine(llvm::StringRef text) {
  text = text.rtrim();
  return text.substr(text.rfind('\n') + 1).str();
}

Error save(const std::string &stem, const ModelValue &value) {
  if (!value.present)
    return Error::success();
  if (!isSequence(value.kind))
    return writeTensorFile(stem + ".npy", "", value.items.front(), TensorFormat::Npy);
  if (const std::error_code error = llvm::sys::fs::create_directory(stem))
    return badInput("cannot create the folder {}: {}", stem, error.message());
  for (size_t item = 0; item < value.items.size(); ++item)
    TENON_CHECK(
        writeTensorFile(fmt::format("{}/{}.npy", stem, item), "", value.items[item], TensorFormat::Npy));
  return Error::success();
}

Expected<ModelValue> load(const std::string &stem, ValueKind kind) {
  if (isOptional(kind) && !llvm::sys::fs::exists(isSequence(kind) ? stem : stem + ".npy"))
    return ModelValue{kind, {}, false};
  if (!isSequence(kind))
    return ModelValue{kind, {TENON_TRY(readTensorFile(stem + ".npy")).tensor}};
  ModelValue value{kind};
  auto nextPath = [&] { return fmt::format("{}/{}.npy", stem, value.items.size()); };
  while (llvm::sys::fs::exists(nextPath()))
    value.items.push_back(TENON_TRY(readTensorFile(nextPath())).tensor);
  return value;
}

} // namespace

Expected<std::vector<ModelValue>> runInOnnxRuntime(const std::string &modelPath, const Signature &signature,
                                                   llvm::ArrayRef<ModelValue> inputs) {
  return TENON_TRY(runInOnnxRuntime(modelPath, signature, inputs, {})).outputs;
}

Expected<OracleRun> runInOnnxRuntime(const std::string &modelPath, const Signature &signature,
                                     llvm::ArrayRef<ModelValue> inputs, llvm::ArrayRef<std::string> exposed) {
  const std::string name = llvm::sys::Process::GetEnv("TENON_PYTHON").value_or("python3");
  const llvm::ErrorOr<std::string> python = llvm::sys::findProgramByName(name.empty() ? "python3" : name);
  const char *advice = "set TENON_PYTHON to a Python that has onnxruntime";
  if (!python)
    return badInput("cannot find '{}'; {}", name, advice);

  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string folderPath = folder->pathOf("");
  const source::OnnxFile model = TENON_TRY(source::asOnnxFile(modelPath));
  std::vector<llvm::StringRef> command{*python, "-c", script, model.path, folderPath};
  const std::vector<Port> ports = portsOf(signature.inputs);
  for (size_t number = 0; number < inputs.size(); ++number) {
    TENON_CHECK(save(folder->pathOf(fmt::format("input{}", number)), inputs[number]));
    command.emplace_back(ports[number].name);
  }
  std::string list;
  for (const std::string &value : exposed)
    list += value + '\0';
  TENON_CHECK(writeFile(folder->pathOf("exposed"), list));
  const std::string logPath = folder->pathOf("log");
  Expected<int> status = runToExit(command, {"/dev/null", logPath, logPath});
  if (!status)
    return badInput("{}; {}", takeFailure(status.takeError()).message, advice);
  if (*status != 0) {
    const auto log = TENON_TRY(MappedFile::open(logPath));
    const std::string cause = lastLine(log->contents());
    if (cause.starts_with("ModuleNotFoundError"))
      return badInput("{}: {}; {}", *python, cause, advice);
    return badInput("{}: ONNX Runtime failed: {}", modelPath, cause);
  }

  OracleRun run;
  for (const Port &port : portsOf(signature.outputs))
    run.outputs.push_back(
        TENON_TRY(load(folder->pathOf(fmt::format("output{}", run.outputs.size())), port.kind)));
  for (size_t number = 0; number < exposed.size(); ++number)
    if (const std::string path = folder->pathOf(fmt::format("exposed{}.npy", number));
        llvm::sys::fs::exists(path))
      run.exposed[exposed[number]] = TENON_TRY(readTensorFile(path)).tensor;
  return run;
}

} // namespace tenon
