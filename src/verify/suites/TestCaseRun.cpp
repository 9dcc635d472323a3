#include "verify/suites/TestCase.h"

#include "approximate/Int8.h"
#include "driver/Calibrator.h"
#include "driver/GivenShape.h"
#include "driver/Gpu.h"
#include "driver/Graph.h"
#include "driver/Plugins.h"
#include "io/ValueFile.h"
#include "support/Files.h"
#include "verify/Judge.h"
#include "verify/bindings/LanguageBinding.h"
#include "verify/pipeline/Verify.h"
#include "verify/plugin/PluginVerification.h"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <set>

namespace tenon {
namespace {

namespace fs = std::filesystem;

bool isPresent(const std::string &path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

Expected<compare::Tolerance> readTolerance(const std::string &folder) {
  compare::Tolerance tolerance{.absolute = 1e-7, .relative = 1e-3};
  const std::string path = folder + "/data.json";
  if (!isPresent(path))
    return tolerance;
  const auto file = TENON_TRY(MappedFile::open(path));
  const nlohmann::json data = nlohmann::json::parse(file->contents(), nullptr, false);
  if (!data.is_object())
    return badInput("data.json is not a JSON object");
  for (auto [key, limit] : {std::pair{"atol", &tolerance.absolute}, std::pair{"rtol", &tolerance.relative}}) {
    if (!data.contains(key))
      continue;
    if (!data[key].is_number() || data[key].get<double>() < 0)
      return badInput("data.json: {} must be a number that is not negative", key);
    *limit = data[key].get<double>();
  }
  return tolerance;
}

Expected<std::set<std::string>> findDataSets(const std::string &folder) {
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    if (const std::string name = entry->path().filename(); name.starts_with("test_data_set_"))
      names.insert(name);
  if (names.empty())
    return badInput("there is no test_data_set_0");
  return names;
}

/// `role` is "input" or "output", and each of `ports` has a `kind`.
template <typename Ports>
Expected<std::vector<ModelValue>> readValues(const std::string &folder, std::string_view role,
                                             const Ports &ports) {
  auto pathOf = [&](size_t number) { return fmt::format("{}/{}_{}.pb", folder, role, number); };
  size_t count = 0;
  while (isPresent(pathOf(count)))
    ++count;
  if (count != ports.size())
    return badInput("the model has {} {}s, and the data set {}", ports.size(), role, count);
  std::vector<ModelValue> values;
  values.reserve(ports.size());
  for (const auto &port : ports)
    values.push_back(TENON_TRY(readValueFile(pathOf(values.size()), port.kind)));
  return values;
}

/// An empty output passes on its type and shape, since those are all that such a case is about.
Error judge(const PairedOutputs &pairs, const compare::Tolerance &tolerance) {
  for (auto [name, got, wanted] : llvm::zip(pairs.names, pairs.actual, pairs.expected))
    if (const compare::Comparison result = compare::compare(viewOf(got), viewOf(wanted), tolerance);
        !result.passed)
      return badInput("output '{}': {}", name, result.describe());
  return Error::success();
}

class CaseRun {
public:
  CaseRun(const TestCase &testCase, TestMode mode, const SuiteOptions &suite)
      : modelPath(testCase.folder + "/model.onnx"), mode(mode), suite(suite), options(suite.compile) {}

  Error readModel() {
    const onnx::ModelFacts facts = TENON_TRY(onnx::readFacts(modelPath));
    // Importing says what is unsupported, which matters more than the files.
    if (!facts.unsupportedInputs.empty() || !facts.unsupportedOperators.empty())
      TENON_CHECK(Graph::importSource(modelPath, {}).takeError());
    declared = facts.inputs;
    return Error::success();
  }

  Error runDataSet(const std::string &folder, const compare::Tolerance &tolerance) {
    std::vector<ModelValue> inputs = TENON_TRY(readValues(folder, "input", declared));
    TENON_CHECK(compileFor(inputs));
    if (mode == TestMode::Constant)
      inputs.clear();
    const Signature signature = executable->signature();
    const std::vector<Port> outputs = portsOf(signature.outputs);
    const std::vector<Tensor> given = TENON_TRY(takeApart(portsOf(signature.inputs), inputs));
    const std::vector<ModelValue> actual = TENON_TRY(run(given, outputs));
    const std::vector<ModelValue> expected = TENON_TRY(readValues(folder, "output", outputs));
    const Placement placement = executable->placement();
    if (suite.tally && !placement.target.empty())
      suite.tally->add({.placement = placement});
    if (isPlugin(options) && placement.partitionsOnTarget > 0)
      return judgeOnPlugin(TENON_TRY(pairOutputs(outputs, actual, expected)), tolerance, inputs);
    const std::optional<InnerRounding> rounding = addedRounding(placement);
    return judge(TENON_TRY(pairOutputs(outputs, actual, expected)),
                 rounding ? limitFor(ElementType::Float32, suite.limits, *rounding) : tolerance);
  }

private:
  Expected<std::vector<ModelValue>> run(llvm::ArrayRef<Tensor> inputs, llvm::ArrayRef<Port> outputs) {
    if (suite.binding)
      return suite.binding->run(*executable->artefact(), inputs);
    return putTogether(outputs, TENON_TRY(executable->run(inputs)));
  }

  /// The CPU's nodes are not held to a plug-in's tolerance if the case's `own` is the wider.
  Error judgeOnPlugin(const PairedOutputs &pairs, const compare::Tolerance &own,
                      llvm::ArrayRef<ModelValue> inputs) {
    if (executable->placement().nodesOnCpu > 0 && !llvm::errorToBool(judge(pairs, own)))
      return Error::success();
    Error error = judge(pairs, TENON_TRY(pluginTolerance(options, suite.limits)));
    if (!error || mode == TestMode::Constant)
      return error;
    const Failure failure = takeFailure(std::move(error));
    executable.reset();
    Verification verification{.source = modelPath,
                              .options = options,
                              .inputs = inputs,
                              .limits = suite.limits,
                              .timeout = suite.timeout};
    makeSuiteCase(verification);
    const std::optional<Diagnosis> diagnosis = llvm::expectedToOptional(verify(verification));
    return badInput("{}{}", failure.message,
                    diagnosis && diagnosis->cause ? "\n" + describe(*diagnosis->cause) : "");
  }

  /// What the target rounds to, where ONNX's limits for float32 cannot hold.
  std::optional<InnerRounding> addedRounding(const Placement &placement) const {
    const std::string precision = productPrecisionOf(options);
    if (precision == "int8")
      return madeInt8 || (placement.partitionsOnTarget != 0 && !isGpuTarget(options.target))
                 ? std::optional(InnerRounding::Requantised)
                 : std::nullopt;
    if (placement.partitionsOnTarget == 0 || precision == "fp32")
      return std::nullopt;
    return precision == "bf16" ? InnerRounding::BFloat16 : InnerRounding::Float16;
  }

  /// Keeps the last executable if the compiler would be told the same again.
  Error compileFor(llvm::ArrayRef<ModelValue> inputs) {
    onnx::ImportOptions known{.onlyRanks = mode == TestMode::Dynamic};
    known.keepLayers = isPlugin(options);
    for (auto [input, value] : llvm::zip(declared, inputs))
      if (mode == TestMode::Constant)
        known.constants[input.name] = value;
      else if (const std::optional<Extents> shape = shapeGivenBy(value, input))
        known.shapes[input.name] = known.onlyRanks ? Extents(shape->size(), 1) : *shape;
    if (executable && known.constants.empty() && known.shapes == compiledShapes && !lacksRanges(options))
      return Error::success();
    compiledShapes = known.shapes;
    const CompileOptions ranged = TENON_TRY(withRanges(known, inputs));
    Graph graph = TENON_TRY(Graph::importSource(modelPath, known));
    const int64_t cameQuantised = countProducts(graph.function()).quantised;
    TENON_CHECK(graph.approximate(ranged));
    madeInt8 = options.precision == "int8" && countProducts(graph.function()).quantised > cameQuantised;
    executable = TENON_TRY(prepare(std::move(graph), ranged, suite.threads));
    return Error::success();
  }

  /// Int8 without a table is calibrated on the data set's own inputs.
  Expected<CompileOptions> withRanges(const onnx::ImportOptions &known,
                                      llvm::ArrayRef<ModelValue> inputs) const {
    if (!lacksRanges(options))
      return options;
    Graph graph = TENON_TRY(Graph::importSource(modelPath, known));
    const std::vector<Tensor> parts =
        TENON_TRY(takeApart(portsOf(graph.signature().inputs), inputs.drop_front(known.constants.size())));
    return calibratedOn(std::move(graph), parts, options);
  }

  std::string modelPath;
  TestMode mode;
  const SuiteOptions &suite;
  const CompileOptions &options;
  std::vector<onnx::ModelFacts::Input> declared;
  std::map<std::string, Extents> compiledShapes;
  std::unique_ptr<Executable> executable;
  /// Whether `--precision int8` has changed any layer on the CPU.
  bool madeInt8 = false;
};

Error runDataSets(const TestCase &testCase, TestMode mode, const SuiteOptions &options) {
  CaseRun run(testCase, mode, options);
  TENON_CHECK(run.readModel());
  compare::Tolerance tolerance = TENON_TRY(readTolerance(testCase.folder));
  tolerance.absolute = options.limits.absolute.value_or(tolerance.absolute);
  tolerance.relative = options.limits.relative.value_or(tolerance.relative);
  const std::set<std::string> dataSets = TENON_TRY(findDataSets(testCase.folder));
  for (const std::string &name : dataSets)
    if (Error error = run.runDataSet(testCase.folder + "/" + name, tolerance))
      return dataSets.size() == 1 ? std::move(error) : withContext(std::move(error), name);
  return Error::success();
}

} // namespace

Error runTestCase(const TestCase &testCase, TestMode mode, const SuiteOptions &options) {
  Error error = runDataSets(testCase, mode, options);
  if (!error)
    return Error::success();
  // The case's name already says where its files are.
  Failure failure = takeFailure(std::move(error));
  for (const std::string &prefix : {testCase.folder + "/model.onnx: ", testCase.folder + "/"})
    if (const size_t at = failure.message.find(prefix); at != std::string::npos)
      failure.message.erase(at, prefix.size());
  return makeError(failure.blame, failure.message);
}

} // namespace tenon
