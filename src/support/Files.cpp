#include "support/Files.h"

#include "support/Leftovers.h"
#include "support/Outputs.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/Path.h>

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

Error cannotRead(const std::string &path, int cause) {
  return badInput("cannot read '{}': {}", path,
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

struct Forbidden {
  dev_t device;
  ino_t inode;
  std::string option;
};

std::vector<Forbidden> forbidden;

} // namespace

void forbidReading(const std::string &path, const std::string &option) {
  struct stat status{};
  // It stays open, so that no later file can get its number.
  if (::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
      ::open(path.c_str(), O_PATH | O_CLOEXEC) >= 0)
    forbidden.push_back({status.st_dev, status.st_ino, option});
}

Expected<std::shared_ptr<const MappedFile>> MappedFile::open(const std::string &path) {
  int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return cannotRead(path, errno);
  llvm::scope_exit closer([&] { ::close(descriptor); });
  struct stat status{};
  if (::fstat(descriptor, &status) != 0)
    return cannotRead(path, errno);
  for (const Forbidden &output : forbidden)
    if (output.device == status.st_dev && output.inode == status.st_ino)
      return badInput("{} would replace '{}', which this command reads; choose another name", output.option,
                      path);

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

Expected<std::unique_ptr<TemporaryFolder>> TemporaryFolder::create() {
  llvm::SmallString<128> parent;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  std::string path = fs::path(parent.c_str()) / "tenon-XXXXXX";
  const leftovers::Uninterrupted guard;
  if (!::mkdtemp(path.data()))
    return badInput("cannot make a temporary folder in '{}': {}; set TMPDIR to a folder that can be written",
                    parent.c_str(), llvm::sys::StrError(errno));
  leftovers::add(path);
  std::unique_ptr<TemporaryFolder> folder(new TemporaryFolder);
  folder->path = std::move(path);
  return folder;
}

TemporaryFolder::~TemporaryFolder() { leftovers::remove(path); }

std::string TemporaryFolder::pathOf(std::string_view name) const { return fmt::format("{}/{}", path, name); }

} // namespace tenon
