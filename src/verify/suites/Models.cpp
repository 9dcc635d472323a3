#include "verify/suites/Models.h"

#include "driver/Executable.h"
#include "import/onnx/Importer.h"
#include "support/Files.h"
#include "verify/SeededInputs.h"
#include "verify/pipeline/Verify.h"
#include "verify/suites/Networks.h"

#include <filesystem>
#include <set>

namespace tenon {
namespace {

namespace fs = std::filesystem;

/// The sample is the first. The others are not a whole number of vectors, and more than one tile.
constexpr int64_t widths[] = {16, 24, 64};

/// `inputOptions` may give the shapes to run at.
Error judgeModel(const std::string &path, TestMode mode, const CompileOptions &inputOptions,
                 const SuiteOptions &options) {
  const Signature signature = TENON_TRY(prepare(path, {.target = "reference"}, 1))->signature();
  Verification verification{.source = path,
                            .options = options.compile,
                            .threads = options.threads,
                            .inputs = TENON_TRY(seededInputs(signature, inputOptions, options.seed)),
                            .limits = options.limits,
                            .timeout = options.timeout,
                            .binding = options.binding};
  const std::vector<Port> ports = portsOf(signature.inputs);
  for (auto [port, value] : llvm::zip(ports, verification.inputs))
    if (mode == TestMode::Static && !isSequence(port.kind))
      verification.options.shapes[port.name] = value.items.front().shape().vec();
  makeSuiteCase(verification);
  const Diagnosis diagnosis = TENON_TRY(verify(verification));
  if (options.tally)
    options.tally->add(diagnosis);
  if (diagnosis.passed)
    return Error::success();
  return badInput("{}{}", diagnosis.reason, diagnosis.cause ? "\n" + describe(*diagnosis.cause) : "");
}

Error judgeNetwork(const Network &network, int64_t width, TestMode mode, const SuiteOptions &options) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string path = folder->pathOf("model.onnx");
  TENON_CHECK(draft::writeModel(network.build(width, options.seed), path));
  return judgeModel(path, mode, {.shapes = {{"", network.inputShape}}}, options);
}

std::vector<SuiteCase> builtInCases(llvm::ArrayRef<TestMode> modes, const SuiteOptions &options) {
  std::vector<SuiteCase> cases;
  for (const Network &network : builtInNetworks())
    for (const int64_t width : widths)
      for (const TestMode mode : modes)
        cases.push_back({.name = fmt::format("{}_{}", network.name, width),
                         .run = [=] { return judgeNetwork(network, width, mode, options); },
                         .mode = nameOf(mode),
                         .outsideSample = width != widths[0]});
  return cases;
}

/// The paths of the models at or under `root`, by name.
Expected<std::map<std::string, std::string>> findModels(const fs::path &root) {
  std::map<std::string, std::string> models;
  std::error_code error;
  if (fs::is_regular_file(root, error))
    return std::map<std::string, std::string>{{root.filename(), root}};
  for (fs::recursive_directory_iterator entry(root, error), end; !error && entry != end;
       entry.increment(error))
    if (std::error_code ignored;
        llvm::StringRef(entry->path().extension().native()).equals_insensitive(".onnx") &&
        !entry->is_directory(ignored))
      models.emplace(entry->path().lexically_relative(root), entry->path());
  if (error)
    return badInput("{}: {}", root.string(), error.message());
  if (models.empty())
    return badInput("{} holds no .onnx file", root.string());
  return models;
}

/// A file that cannot be read is not, so that its case runs and says what is wrong.
bool isFixed(const std::string &path) {
  std::error_code ignored;
  const auto facts =
      fs::is_regular_file(path, ignored) ? llvm::expectedToOptional(onnx::readFacts(path)) : std::nullopt;
  return facts && llvm::all_of(facts->inputs, [](const onnx::ModelFacts::Input &input) {
           return input.hasRank && !llvm::is_contained(input.shape, std::nullopt);
         });
}

} // namespace

Expected<std::vector<SuiteCase>> modelsSuite(llvm::ArrayRef<std::string> paths,
                                             llvm::ArrayRef<TestMode> modes, const SuiteOptions &options) {
  if (llvm::is_contained(modes, TestMode::Constant))
    return badInput("the models suite has no constant mode; choose static, dynamic or both");
  if (paths.empty())
    return builtInCases(modes, options);
  std::vector<SuiteCase> cases;
  std::set<std::string> names;
  for (const std::string &root : paths) {
    const auto models = TENON_TRY(findModels(root));
    for (const auto &[relative, path] : models) {
      const std::string &name = names.insert(relative).second ? relative : path;
      for (const TestMode mode : modes)
        cases.push_back({.name = name,
                         .skip = mode == TestMode::Dynamic && isFixed(path) ? "it has no open dimension" : "",
                         .run = [=] { return judgeModel(path, mode, {}, options); },
                         .mode = nameOf(mode),
                         .path = path});
    }
  }
  return cases;
}

} // namespace tenon
