#include "verify/suites/TestCase.h"

#include <llvm/ADT/StringExtras.h>

#include <filesystem>
#include <set>

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::array allModes{TestMode::Static, TestMode::Dynamic, TestMode::Constant};

/// `seen` holds canonical paths, so that links neither repeat a case nor lead in circles.
Error collect(const fs::path &folder, std::set<fs::path> &seen, std::vector<TestCase> &cases) {
  std::error_code error;
  const fs::path canonical = fs::canonical(folder, error);
  if (error)
    return badInput("{}: {}", folder.string(), error.message());
  if (!fs::is_directory(canonical, error))
    return badInput("{} is not a folder; give one that holds model.onnx and test_data_set_0, or such folders",
                    folder.string());
  if (!seen.insert(canonical).second)
    return Error::success();
  if (fs::exists(folder / "model.onnx", error) || fs::exists(folder / "test_data_set_0", error)) {
    cases.push_back({canonical.filename().string(), folder.string()});
    return Error::success();
  }
  std::set<fs::path> children;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    if (std::error_code ignored; entry->is_directory(ignored))
      children.insert(entry->path());
  if (error)
    return badInput("{}: {}", folder.string(), error.message());
  for (const fs::path &child : children)
    TENON_CHECK(collect(child, seen, cases));
  return Error::success();
}

} // namespace

const char *nameOf(TestMode mode) {
  constexpr std::array names{"static", "dynamic", "constant"};
  return names[static_cast<size_t>(mode)];
}

Expected<std::vector<TestMode>> parseTestModes(std::string_view text) {
  if (text == "all")
    return std::vector(allModes.begin(), allModes.end());
  std::vector<TestMode> modes;
  for (const llvm::StringRef word : llvm::split(text, ',')) {
    const auto *mode = llvm::find_if(allModes, [&](TestMode known) { return word == nameOf(known); });
    if (mode == allModes.end())
      return badInput("'{}' is not a mode; choose static, dynamic, constant or all", word.str());
    if (!llvm::is_contained(modes, *mode))
      modes.push_back(*mode);
  }
  return modes;
}

Expected<std::vector<TestCase>> findTestCases(llvm::ArrayRef<std::string> paths) {
  std::set<fs::path> seen;
  std::vector<TestCase> cases;
  for (const std::string &path : paths)
    TENON_CHECK(collect(path, seen, cases));
  return cases;
}

} // namespace tenon
