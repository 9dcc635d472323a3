#include "Destinations.h"

#include "basics/Replacing.h"
#include "driver/Plugins.h"
#include "support/Outputs.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace tenon::cli {
namespace {

bool isTaken = false;

/// The same for every path that leads to one file, whether or not that exists.
std::filesystem::path identityOf(const std::string &path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path target = fs::absolute(replacing::followLinks(path), ignored);
  return fs::weakly_canonical(target.parent_path(), ignored) / target.filename();
}

} // namespace

bool isReadBy(const Arguments &arguments, const std::string &path) {
  std::vector<std::string> read{
      arguments.model,         arguments.source,       arguments.test.knownFailures,
      arguments.data.classes,  arguments.eval.against, arguments.options.calibration,
      arguments.options.tuning};
  if (isPlugin(arguments.options))
    read.push_back(arguments.options.target);
  for (const std::string &folder : arguments.data.data)
    read.push_back(folder + "/labels.csv");
  for (const std::string &given :
       llvm::concat<const std::string>(arguments.inputs, arguments.expected, arguments.data.data,
                                       arguments.data.labels, arguments.data.inputs))
    read.insert(read.end(), {given, llvm::StringRef(given).split('=').second.str()});
  // Without the number of a point.
  read.push_back(llvm::StringRef(arguments.options.tuning).rsplit(':').first.str());
  return llvm::any_of(read, [&](const std::string &file) {
    return llvm::sys::fs::is_regular_file(file) && llvm::sys::fs::equivalent(file, path);
  });
}

Error prepareDestination(const Arguments &arguments, const std::string &option, const std::string &path) {
  if (isReadBy(arguments, path))
    return badInput("{} {} would replace a file that this command reads; choose another name", option, path);
  TENON_CHECK(withContext(checkCanWrite(path), option));
  if (replacing::descriptorNamedBy(path) != STDOUT_FILENO)
    return Error::success();
  if (arguments.json)
    return badInput("{} and --json both write to standard output; give {} a file", option, option);
  isTaken = true;
  return Error::success();
}

Error checkDestination(const Arguments &arguments, const std::string &option, const std::string &path) {
  // A suite finds its files by itself, so they are known by their kind.
  if (!isReadBy(arguments, path) && llvm::sys::fs::is_regular_file(path) &&
      llvm::is_contained({".onnx", ".keras", ".h5", ".hdf5", ".pb", ".npy", ".npz"},
                         llvm::sys::path::extension(path)))
    return badInput("{} {} would replace a model or a tensor; choose another name", option, path);
  return prepareDestination(arguments, option, path);
}

Error checkDistinct(llvm::ArrayRef<Destination> destinations) {
  std::map<std::filesystem::path, std::string> optionFor;
  for (const auto &[option, path] : destinations)
    if (const auto [other, isNew] = optionFor.try_emplace(identityOf(path), option);
        !isNew && path != "/dev/null")
      return badInput("{} and {} both name {}; give each its own file", other->second, option, path);
  return Error::success();
}

Error checkReportPaths(const Arguments &arguments) {
  std::vector<Destination> destinations;
  if (!arguments.test.junit.empty())
    destinations.emplace_back("--junit", arguments.test.junit);
  if (arguments.eval.predictions)
    destinations.emplace_back("--predictions", *arguments.eval.predictions);
  if (arguments.report)
    destinations.emplace_back("--report", *arguments.report);
  for (const auto &[option, path] : destinations) {
    TENON_CHECK(checkDestination(arguments, option, path));
    forbidReading(path, option);
  }
  return checkDistinct(destinations);
}

bool standardOutputIsTaken() { return isTaken; }

} // namespace tenon::cli
