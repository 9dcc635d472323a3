// Holds `OutputFile` too, which Files.h declares.
#include "support/Outputs.h"

#include "basics/Replacing.h"
#include "support/Files.h"
#include "support/Leftovers.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/SaveAndRestore.h>

#include <deque>

namespace tenon {
namespace {

namespace fs = std::filesystem;
using leftovers::Uninterrupted;
using replacing::Unfinished;

Error outcomeOf(const std::string &path, int cause) {
  if (cause == 0)
    return Error::success();
  return badInput("cannot write '{}': {}", path,
                  cause == EISDIR ? "it is a folder" : llvm::sys::StrError(cause));
}

/// Takes one step with the file, and keeps its name among the leftovers for as long as it has one.
int advance(Unfinished &file, llvm::function_ref<int(Unfinished &)> step) {
  const Uninterrupted guard;
  const std::string before = file.temporary;
  const int cause = step(file);
  if (before.empty() && !file.temporary.empty())
    leftovers::add(file.temporary);
  if (!before.empty() && file.temporary.empty())
    leftovers::forget(before);
  return cause;
}

void abandon(Unfinished &file) {
  advance(file, [](Unfinished &own) {
    replacing::discard(own);
    return 0;
  });
}

/// Whole files that wait to take their places, and the folders that were made for them.
class Batch {
public:
  Batch() = default;
  Batch(const Batch &) = delete;
  Batch &operator=(const Batch &) = delete;

  ~Batch() {
    for (Waiting &waiting : llvm::reverse(files))
      abandon(waiting.file);
    for (const std::string &folder : llvm::reverse(folders)) {
      if (!isCommitted)
        ::rmdir(folder.c_str());
      leftovers::forget(folder);
    }
  }

  Error makeFolder(const std::string &folder) {
    fs::path path;
    for (const fs::path &part : fs::path(folder)) {
      path /= part;
      const Uninterrupted guard;
      std::error_code cause;
      if (fs::create_directory(path, cause)) {
        leftovers::add(path.native(), leftovers::Kind::EmptyFolder);
        folders.push_back(path);
      } else if (cause)
        return badInput("cannot make the folder '{}': {}", folder, cause.message());
    }
    return Error::success();
  }

  Error add(const std::string &path, Unfinished file) {
    // A file without a name holds a descriptor, and there may be few of those.
    constexpr size_t mostOpen = 64;
    Unfinished &added = files.emplace_back(path, std::move(file)).file;
    const bool staysOpen = !added.target.empty() && files.size() <= mostOpen;
    return outcomeOf(path, staysOpen ? 0 : advance(added, replacing::close));
  }

  Error commit() {
    const Uninterrupted guard;
    for (auto &[path, file] : files)
      TENON_CHECK(outcomeOf(path, advance(file, replacing::close)));
    for (auto &[path, file] : llvm::reverse(files))
      TENON_CHECK(outcomeOf(path, advance(file, replacing::commit)));
    isCommitted = true;
    return Error::success();
  }

private:
  struct Waiting {
    std::string path;
    Unfinished file;
  };

  std::deque<Waiting> files;
  std::vector<std::string> folders;
  bool isCommitted = false;
};

thread_local Batch *openBatch = nullptr;

} // namespace

Expected<std::unique_ptr<OutputFile>> OutputFile::create(const std::string &path) {
  std::unique_ptr<OutputFile> output(new OutputFile);
  output->path = path;
  Unfinished file;
  const int cause = replacing::isWrittenInPlace(path)
                        ? replacing::openInPlace(path, file)
                        : advance(file, [&](Unfinished &own) { return replacing::openBeside(path, own); });
  TENON_CHECK(outcomeOf(path, cause));
  output->descriptor = file.descriptor;
  output->targetPath = std::move(file.target);
  output->temporaryPath = std::move(file.temporary);
  return output;
}

OutputFile::~OutputFile() {
  Unfinished file{descriptor, std::move(targetPath), std::move(temporaryPath)};
  abandon(file);
}

Error OutputFile::write(std::string_view bytes) {
  written += bytes.size();
  return outcomeOf(path, replacing::write(descriptor, bytes));
}

Error OutputFile::alignTo(uint64_t alignment) {
  return write(std::string((alignment - written % alignment) % alignment, '\0'));
}

Error OutputFile::commit() {
  Batch alone;
  Batch &batch = openBatch ? *openBatch : alone;
  TENON_CHECK(batch.add(path, {std::exchange(descriptor, -1), std::exchange(targetPath, {}),
                               std::exchange(temporaryPath, {})}));
  return alone.commit();
}

Error writeFile(const std::string &path, std::string_view contents) {
  std::unique_ptr<OutputFile> file = TENON_TRY(OutputFile::create(path));
  TENON_CHECK(file->write(contents));
  return file->commit();
}

Error checkCanWrite(const std::string &path) {
  // Opening a pipe and closing it again would end its reader.
  if (std::error_code absent; fs::is_fifo(path, absent) && !replacing::descriptorNamedBy(path))
    return outcomeOf(path, ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0 ? 0 : errno);
  return OutputFile::create(path).takeError();
}

Error checkCanWriteIn(const std::string &folder) {
  fs::path nearest = folder;
  std::error_code ignored;
  while (!nearest.empty() && fs::symlink_status(nearest, ignored).type() == fs::file_type::not_found)
    nearest = nearest.parent_path();
  if (!nearest.empty() && !fs::is_directory(nearest, ignored) && fs::exists(nearest, ignored))
    return badInput("cannot write in '{}': '{}' is not a folder", folder, nearest.string());
  Unfinished file;
  const int cause =
      advance(file, [&](Unfinished &own) { return replacing::openBeside(nearest / ".tenon-trial", own); });
  abandon(file);
  return cause == 0 ? Error::success()
                    : badInput("cannot write in '{}': {}", folder, llvm::sys::StrError(cause));
}

Error writeTogether(const std::string &folder, llvm::function_ref<Error()> write) {
  Batch batch;
  TENON_CHECK(batch.makeFolder(folder));
  const llvm::SaveAndRestore open(openBatch, &batch);
  TENON_CHECK(write());
  return batch.commit();
}

} // namespace tenon
