#include "verify/suites/Conformance.h"

#include "import/onnx/Model.h"
#include "support/Subprocess.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/xxhash.h>

#include <set>

namespace tenon {
namespace {

constexpr size_t sampleSize = 250;
constexpr int64_t oldestOpset = 7;

/// Finding the package is quicker than importing it, and needs none of its dependencies.
constexpr llvm::StringLiteral findPackage = R"(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.util, os
sys.stdout.buffer.write(os.fsencode(os.path.dirname(importlib.util.find_spec("onnx").origin)))
)";

Expected<std::string> packagedData() {
  const std::string given = llvm::sys::Process::GetEnv("TENON_PYTHON").value_or("");
  const std::string name = given.empty() ? "python3" : given;
  const auto missing = [](const std::string &cause) {
    return badInput(
        "the conformance suite needs ONNX's test data, and {}. Run `pip install onnx==1.21.0` and "
        "set TENON_PYTHON to that Python, or give the folder onnx/backend/test/data",
        cause);
  };
  const llvm::ErrorOr<std::string> python = llvm::sys::findProgramByName(name);
  if (!python || !llvm::sys::fs::can_execute(*python))
    return missing(fmt::format("there is no program '{}'", name));
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string answer = folder->pathOf("answer");
  if (TENON_TRY(runToExit({*python, "-c", findPackage}, {"/dev/null", answer, "/dev/null"})) != 0)
    return missing(fmt::format("{} has no onnx package", *python));
  const std::string data =
      fmt::format("{}/backend/test/data", TENON_TRY(MappedFile::open(answer))->contents());
  if (!llvm::sys::fs::is_directory(data))
    return missing(fmt::format("the onnx package of {} has none", *python));
  return data;
}

/// Empty unless the case is one of the whole models, and older than Tenon reads. Some node cases are as old,
/// but their operators have not changed since.
std::string reasonToSkip(const std::string &folder) {
  if (llvm::sys::path::filename(llvm::sys::path::parent_path(folder)) == "node")
    return "";
  const auto model = llvm::expectedToOptional(onnx::readModel(folder + "/model.onnx"));
  const int64_t opset = model ? model->opsetOf("") : 0;
  return opset > 0 && opset < oldestOpset ? fmt::format("the model's opset is older than {}", oldestOpset)
                                          : "";
}

/// Ranking by a hash of the name keeps most of a sample when ONNX adds cases.
void markSample(std::vector<SuiteCase> &cases, uint64_t seed) {
  const auto rankOf = [&](const SuiteCase &suiteCase) {
    return llvm::xxh3_64bits(fmt::format("{} {}", seed, suiteCase.name));
  };
  std::set<uint64_t> ranks;
  for (const SuiteCase &suiteCase : cases)
    if (suiteCase.skip.empty())
      ranks.insert(rankOf(suiteCase));
  if (ranks.size() <= sampleSize)
    return;
  const uint64_t firstLeftOut = *std::next(ranks.begin(), sampleSize);
  for (SuiteCase &suiteCase : cases)
    suiteCase.outsideSample = !suiteCase.skip.empty() || rankOf(suiteCase) >= firstLeftOut;
}

} // namespace

std::vector<SuiteCase> casesInModes(llvm::ArrayRef<TestCase> testCases, llvm::ArrayRef<TestMode> modes,
                                    const SuiteOptions &options) {
  std::vector<SuiteCase> cases;
  for (const TestCase &testCase : testCases)
    for (const TestMode mode : modes)
      cases.push_back({.name = testCase.name,
                       .run = [=] { return runTestCase(testCase, mode, options); },
                       .mode = nameOf(mode),
                       .path = testCase.folder});
  return cases;
}

Expected<std::vector<SuiteCase>> conformanceSuite(llvm::ArrayRef<std::string> paths,
                                                  llvm::ArrayRef<TestMode> modes,
                                                  const SuiteOptions &options) {
  const std::vector<std::string> folders =
      paths.empty() ? std::vector{TENON_TRY(packagedData())} : paths.vec();
  std::vector<SuiteCase> cases = casesInModes(TENON_TRY(findTestCases(folders)), modes, options);
  for (SuiteCase &suiteCase : cases)
    suiteCase.skip = reasonToSkip(suiteCase.path);
  markSample(cases, options.seed);
  return cases;
}

Expected<std::string> installedKnownFailures() {
  const std::string program =
      llvm::sys::fs::getMainExecutable("tenon", reinterpret_cast<void *>(&installedKnownFailures));
  const std::string path =
      fmt::format("{}/share/tenon/known_failures.txt",
                  llvm::sys::path::parent_path(llvm::sys::path::parent_path(program)).str());
  if (!llvm::sys::fs::exists(path))
    return badInput("{} is missing; install Tenon again, or give --known-failures", path);
  return path;
}

} // namespace tenon
