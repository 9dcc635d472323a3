#include "testing/Files.h"

#include "basics/Replacing.h"
#include "testing/Words.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

namespace tenon::testing {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const char *action, const std::string &path, int cause) {
  throw Error(joined("cannot ", action, " '", path, "': ", std::strerror(cause)));
}

} // namespace

std::string readFile(const std::string &path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file)
    refuse("read", path, errno);
  std::string contents;
  std::array<char, 1 << 16> chunk{};
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get()))
    contents.append(chunk.data(), count);
  if (std::ferror(file.get()))
    refuse("read", path, errno);
  return contents;
}

void writeFile(const std::string &path, std::string_view contents) {
  if (const int cause = replacing::replaceFile(path, contents))
    refuse("write", path, cause);
}

TemporaryFolder::TemporaryFolder() : path((fs::temp_directory_path() / "tenon-testing-XXXXXX").string()) {
  if (!mkdtemp(path.data()))
    refuse("make the folder", path, errno);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

} // namespace tenon::testing
