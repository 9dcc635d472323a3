// The child process writes what it finds to a file, as the fields of one protobuf message.
#include "import/keras/Hdf5.h"

#include "import/keras/Hdf5Walk.h"
#include "io/TensorProto.h"
#include "support/Files.h"
#include "support/Subprocess.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon::keras {
namespace {

/// An attribute is a group, a name and its texts, in that order.
enum Field : std::uint8_t { Array = 1, Group, Name, Text, Problem };

constexpr int64_t megabyte = 1 << 20;

/// Keras does not compress arrays, but other tools may have.
int64_t arrayLimit(int64_t fileSize) { return std::min<int64_t>(64 * megabyte + 100 * fileSize, INT32_MAX); }

void limitChild(int64_t fileSize) {
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGXCPU})
    (void)std::signal(number, SIG_DFL);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  const auto limit = [](auto resource, int64_t most) {
    const rlimit bounds{static_cast<rlim_t>(most), static_cast<rlim_t>(most)};
    setrlimit(resource, &bounds);
  };
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_CPU, 5 + fileSize / (2 * megabyte));
  if (int64_t pages = 0; std::ifstream("/proc/self/statm") >> pages)
    limit(RLIMIT_AS, pages * getpagesize() + 256 * megabyte + 2 * fileSize + 4 * arrayLimit(fileSize));
}

Error writeFindings(std::string_view contents, const TemporaryFolder &folder) {
  const auto output = TENON_TRY(OutputFile::create(folder.pathOf("findings")));
  const auto write = [&](Field field, std::string_view bytes) {
    std::string record;
    protozero::pbf_writer(record).add_bytes(field, bytes.data(), bytes.size());
    return output->write(record);
  };
  const auto array = [&](const std::string &path, const Tensor &tensor) {
    return write(Array, encodeTensorProto(path, tensor));
  };
  const auto attribute = [&](const std::string &group, const std::string &name,
                             llvm::ArrayRef<std::string> texts) -> Error {
    TENON_CHECK(write(Group, group));
    TENON_CHECK(write(Name, name));
    for (const std::string &text : texts)
      TENON_CHECK(write(Text, text));
    return Error::success();
  };
  if (Error error =
          walkHdf5(contents, folder.pathOf("image"), arrayLimit(std::ssize(contents)), {array, attribute}))
    TENON_CHECK(write(Problem, takeFailure(std::move(error)).message));
  return output->commit();
}

/// Keras 2 on Windows joined the parts of a path with backslashes.
std::string withSlashes(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return path;
}

Expected<Hdf5Contents> readFindings(const std::shared_ptr<const MappedFile> &file) {
  Hdf5Contents found;
  ExternalData none("");
  std::string group, name;
  for (protozero::pbf_reader field(file->contents().data(), file->contents().size()); field.next();) {
    const uint32_t tag = field.tag();
    const protozero::data_view view = field.get_view();
    const std::string_view bytes(view.data(), view.size());
    if (tag == Array) {
      const auto array = TENON_TRY(decodeTensorProto(bytes, file, none));
      found.arrays.emplace(withSlashes(array.name), array.tensor);
    } else if (tag == Group) {
      group = bytes;
    } else if (tag == Name) {
      name = bytes;
    } else if (tag == Text) {
      found.attributes[{group, name}].emplace_back(bytes);
    } else {
      return badInput("{}", bytes);
    }
  }
  return found;
}

} // namespace

std::vector<std::string> Hdf5Contents::texts(const std::string &group, const std::string &name) const {
  if (const auto whole = attributes.find({group, name}); whole != attributes.end())
    return whole->second;
  // Keras cuts a list that is too long for one attribute into numbered parts.
  std::vector<std::string> joined;
  for (int part = 0; attributes.contains({group, name + std::to_string(part)}); ++part)
    llvm::append_range(joined, attributes.at({group, name + std::to_string(part)}));
  return joined;
}

std::string Hdf5Contents::text(const std::string &group, const std::string &name) const {
  const std::vector<std::string> all = texts(group, name);
  return all.empty() ? "" : all.front();
}

bool isHdf5(std::string_view contents) { return contents.starts_with("\x89HDF\r\n\x1a\n"); }

Expected<Hdf5Contents> readHdf5(std::string_view contents) {
  constexpr int cannotWrite = 73;
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const pid_t child = forkDependant();
  if (child < 0)
    return badInput("cannot start a process: {}", std::strerror(errno));
  if (child == 0) {
    limitChild(std::ssize(contents));
    _exit(llvm::errorToBool(writeFindings(contents, *folder)) ? cannotWrite : 0);
  }
  // If SIGCHLD is ignored there is no status, so the file shows whether the child got to its end.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == cannotWrite)
    return badInput(
        "cannot write the weights to a temporary file; set TMPDIR to a folder with room for them");
  const auto findings = llvm::expectedToOptional(MappedFile::open(folder->pathOf("findings")));
  if (!findings)
    return badInput("the HDF5 file is damaged: reading it failed, or took too much time or memory");
  try {
    return readFindings(*findings);
  } catch (const protozero::exception &) {
    return badInput("the HDF5 file is damaged");
  }
}

} // namespace tenon::keras
