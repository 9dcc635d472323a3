#include "support/Files.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Signals.h>

#include <array>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tenon {
namespace {

namespace fs = std::filesystem;

/// A device can be endless, and this is the most that a model without external data can hold.
constexpr size_t streamLimit = size_t{1} << 31;
constexpr int linkLimit = 40;

Error cannotRead(const std::string &path, int cause) {
  return badInput("cannot read '{}': {}", path,
                  cause == EISDIR ? "it is a folder" : llvm::sys::StrError(cause));
}

Error cannotWrite(const std::string &path, int cause) {
  return badInput("cannot write '{}': {}", path,
                  cause == EISDIR ? "it is a folder" : llvm::sys::StrError(cause));
}

Expected<std::string> readStream(int descriptor, const std::string &path) {
  std::string contents;
  std::array<char, 65536> block;
  while (contents.size() <= streamLimit - block.size()) {
    ssize_t count = llvm::sys::RetryAfterSignal(-1, ::read, descriptor, block.data(), block.size());
    if (count < 0)
      return cannotRead(path, errno);
    if (count == 0)
      return contents;
    contents.append(block.data(), count);
  }
  return badInput("cannot read '{}': a pipe or device may give less than 2 GiB; use a file", path);
}

/// The file that `path` leads to, which need not exist yet. Renaming onto a link would replace the link.
Expected<fs::path> followLinks(const std::string &path) {
  fs::path target = path;
  for (int hops = 0; hops < linkLimit; ++hops) {
    std::error_code notLink;
    fs::path next = fs::read_symlink(target, notLink);
    if (notLink)
      return target;
    target = target.parent_path() / next;
  }
  return cannotWrite(path, ELOOP);
}

} // namespace

Expected<std::shared_ptr<const MappedFile>> MappedFile::open(const std::string &path) {
  int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return cannotRead(path, errno);
  llvm::scope_exit closer([&] { ::close(descriptor); });
  struct stat status{};
  if (::fstat(descriptor, &status) != 0)
    return cannotRead(path, errno);

  std::shared_ptr<MappedFile> file(new MappedFile);
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    void *address = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (address == MAP_FAILED)
      return cannotRead(path, errno);
    file->view = {static_cast<const char *>(address), static_cast<size_t>(status.st_size)};
    file->mapped = true;
  } else {
    file->copy = TENON_TRY(readStream(descriptor, path));
    file->view = file->copy;
  }
  return file;
}

MappedFile::~MappedFile() {
  if (mapped)
    ::munmap(const_cast<char *>(view.data()), view.size());
}

Expected<std::unique_ptr<OutputFile>> OutputFile::create(const std::string &path) {
  std::unique_ptr<OutputFile> file(new OutputFile);
  file->path = path;
  struct stat status{};
  bool exists = ::stat(path.c_str(), &status) == 0;
  if (path.empty() || (exists && !S_ISREG(status.st_mode))) {
    file->descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (file->descriptor < 0)
      return cannotWrite(path, errno);
    return file;
  }

  fs::path target = TENON_TRY(followLinks(path));
  llvm::SmallString<32> name;
  do {
    llvm::sys::fs::createUniquePath(".tenon-%%%%%%%%%%%%", name, /*MakeAbsolute=*/false);
    file->temporaryPath = target.parent_path() / name.c_str();
    file->descriptor = ::open(file->temporaryPath.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (file->descriptor < 0 && errno == EEXIST);
  if (file->descriptor < 0) {
    file->temporaryPath.clear();
    return cannotWrite(path, errno);
  }
  llvm::sys::RemoveFileOnSignal(file->temporaryPath);
  file->targetPath = target;
  if (exists)
    ::fchmod(file->descriptor, status.st_mode & 0777);
  return file;
}

OutputFile::~OutputFile() {
  if (descriptor >= 0)
    ::close(descriptor);
  if (!temporaryPath.empty()) {
    ::unlink(temporaryPath.c_str());
    llvm::sys::DontRemoveFileOnSignal(temporaryPath);
  }
}

Error OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = llvm::sys::RetryAfterSignal(-1, ::write, descriptor, bytes.data(), bytes.size());
    if (count < 0)
      return cannotWrite(path, errno);
    bytes.remove_prefix(count);
    written += count;
  }
  return Error::success();
}

Error OutputFile::alignTo(uint64_t alignment) {
  return write(std::string((alignment - written % alignment) % alignment, '\0'));
}

Error OutputFile::commit() {
  if (::close(std::exchange(descriptor, -1)) != 0)
    return cannotWrite(path, errno);
  if (temporaryPath.empty())
    return Error::success();
  if (::rename(temporaryPath.c_str(), targetPath.c_str()) != 0)
    return cannotWrite(path, errno);
  llvm::sys::DontRemoveFileOnSignal(std::exchange(temporaryPath, {}));
  return Error::success();
}

Error writeFile(const std::string &path, std::string_view contents) {
  std::unique_ptr<OutputFile> file = TENON_TRY(OutputFile::create(path));
  TENON_CHECK(file->write(contents));
  return file->commit();
}

Expected<std::unique_ptr<TemporaryFolder>> TemporaryFolder::create() {
  llvm::SmallString<128> parent;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  std::string path = fs::path(parent.c_str()) / "tenon-XXXXXX";
  if (!::mkdtemp(path.data()))
    return badInput("cannot make a temporary folder in '{}': {}; set TMPDIR to a folder that can be written",
                    parent.c_str(), llvm::sys::StrError(errno));
  std::unique_ptr<TemporaryFolder> folder(new TemporaryFolder);
  folder->path = std::move(path);
  return folder;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

std::string TemporaryFolder::pathOf(std::string_view name) const { return fmt::format("{}/{}", path, name); }

} // namespace tenon
