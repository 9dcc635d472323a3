#include "verify/TestCase.h"

#include "driver/Executable.h"
#include "driver/Graph.h"
#include "import/onnx/Importer.h"
#include "io/TensorFile.h"
#include "support/Files.h"
#include "verify/Judge.h"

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

/// `role` is "input" or "output".
Expected<std::vector<Tensor>> readValues(const std::string &folder, std::string_view role) {
  std::vector<Tensor> values;
  for (;;) {
    const std::string path = fmt::format("{}/{}_{}.pb", folder, role, values.size());
    if (!isPresent(path))
      return values;
    values.push_back(TENON_TRY(readTensorFile(path)).tensor);
  }
}

/// An empty output passes on its type and shape, since those are all that such a case is about.
Error judge(llvm::ArrayRef<Tensor> actual, llvm::ArrayRef<Tensor> expected, const Signature &signature,
            const compare::Tolerance &tolerance) {
  if (actual.size() != expected.size())
    return badInput("the model has {} outputs, and the data set {}", actual.size(), expected.size());
  for (auto [output, got, wanted] : llvm::zip(signature.outputs, actual, expected))
    if (const compare::Comparison result = compare::compare(viewOf(got), viewOf(wanted), tolerance);
        !result.passed)
      return badInput("output '{}': {}", output.name, result.describe());
  return Error::success();
}

class CaseRun {
public:
  CaseRun(const TestCase &testCase, TestMode mode, const CompileOptions &options, int threads)
      : modelPath(testCase.folder + "/model.onnx"), mode(mode), options(options), threads(threads) {}

  Error readModel() {
    const onnx::ModelFacts facts = TENON_TRY(onnx::readFacts(modelPath));
    // Importing says what is unsupported, which matters more than the files.
    if (!facts.unsupportedInputs.empty() || !facts.unsupportedOperators.empty())
      TENON_CHECK(Graph::importOnnx(modelPath, {}).takeError());
    for (const onnx::ModelFacts::Input &input : facts.inputs)
      inputNames.push_back(input.name);
    return Error::success();
  }

  Error runDataSet(const std::string &folder, const compare::Tolerance &tolerance) {
    std::vector<Tensor> inputs = TENON_TRY(readValues(folder, "input"));
    if (inputs.size() != inputNames.size())
      return badInput("the model has {} inputs, and the data set {}", inputNames.size(), inputs.size());
    TENON_CHECK(compileFor(inputs));
    if (mode == TestMode::Constant)
      inputs.clear();
    const std::vector<Tensor> actual = TENON_TRY(executable->run(inputs));
    return judge(actual, TENON_TRY(readValues(folder, "output")), executable->signature(), tolerance);
  }

private:
  /// Keeps the last executable if the compiler would be told the same again.
  Error compileFor(llvm::ArrayRef<Tensor> inputs) {
    onnx::ImportOptions known{.onlyRanks = mode == TestMode::Dynamic};
    for (auto [name, input] : llvm::zip(inputNames, inputs))
      if (mode == TestMode::Constant)
        known.constants[name] = input;
      else
        known.shapes[name] = known.onlyRanks ? Extents(input.rank(), 1) : Extents(input.shape());
    if (executable && known.constants.empty() && known.shapes == compiledShapes)
      return Error::success();
    compiledShapes = known.shapes;
    executable = TENON_TRY(prepare(TENON_TRY(Graph::importOnnx(modelPath, known)), options, threads));
    return Error::success();
  }

  std::string modelPath;
  TestMode mode;
  const CompileOptions &options;
  int threads;
  std::vector<std::string> inputNames;
  std::map<std::string, Extents> compiledShapes;
  std::unique_ptr<Executable> executable;
};

Error runDataSets(const TestCase &testCase, TestMode mode, const CompileOptions &options, int threads) {
  CaseRun run(testCase, mode, options, threads);
  TENON_CHECK(run.readModel());
  const compare::Tolerance tolerance = TENON_TRY(readTolerance(testCase.folder));
  const std::set<std::string> dataSets = TENON_TRY(findDataSets(testCase.folder));
  for (const std::string &name : dataSets)
    if (Error error = run.runDataSet(testCase.folder + "/" + name, tolerance))
      return dataSets.size() == 1 ? std::move(error) : withContext(std::move(error), name);
  return Error::success();
}

} // namespace

Error runTestCase(const TestCase &testCase, TestMode mode, const CompileOptions &options, int threads) {
  Error error = runDataSets(testCase, mode, options, threads);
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
