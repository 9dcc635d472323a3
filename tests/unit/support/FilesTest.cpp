#include "support/Files.h"

#include "basics/Replacing.h"
#include "support/Outputs.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <sys/resource.h>
#include <sys/stat.h>
#include <thread>

namespace tenon {
namespace {

namespace fs = std::filesystem;
using llvm::cantFail;
using testing::HasSubstr;

class Files : public testing::Test {
protected:
  static std::string contentsOf(const std::string &path) {
    return std::string(cantFail(MappedFile::open(path))->contents());
  }
  auto entryCount() const { return std::distance(fs::directory_iterator(folder->pathOf("")), {}); }

  std::unique_ptr<TemporaryFolder> folder = cantFail(TemporaryFolder::create());
  std::string path = folder->pathOf("file");
};

TEST_F(Files, WritesPadsAndReadsBack) {
  auto file = cantFail(OutputFile::create(path));
  cantFail(file->write("abc"));
  cantFail(file->alignTo(4));
  cantFail(file->alignTo(4));
  cantFail(file->commit());
  EXPECT_EQ(contentsOf(path), std::string("abc\0", 4));
  cantFail(writeFile(path, ""));
  EXPECT_EQ(contentsOf(path), "");
}

TEST_F(Files, AnUncommittedWriteLeavesTheOldFileAlone) {
  cantFail(writeFile(path, "old"));
  cantFail(cantFail(OutputFile::create(path))->write("new"));
  EXPECT_EQ(contentsOf(path), "old");
  EXPECT_EQ(entryCount(), 1);
}

TEST_F(Files, KeepsLinksAndPermissions) {
  std::string link = folder->pathOf("link");
  fs::create_symlink("file", link);
  cantFail(writeFile(link, "first"));
  fs::permissions(path, fs::perms::owner_all);
  cantFail(writeFile(link, "second"));
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(contentsOf(path), "second");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
}

TEST_F(Files, UsesAPipeWithoutReplacingIt) {
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  std::jthread writer([&] { cantFail(writeFile(path, "piped")); });
  EXPECT_EQ(contentsOf(path), "piped");
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST_F(Files, ErrorsNameThePathAndTheCause) {
  EXPECT_EQ(takeFailure(MappedFile::open(path).takeError()).message,
            "cannot read '" + path + "': No such file or directory");
  EXPECT_THAT(takeFailure(MappedFile::open(folder->pathOf("")).takeError()).message, HasSubstr("folder"));
  EXPECT_THAT(takeFailure(writeFile(folder->pathOf(""), "")).message, HasSubstr("folder"));
  EXPECT_EQ(takeFailure(writeFile(path + "/inside", "")).blame, Blame::Input);
  fs::create_symlink("file", path);
  EXPECT_THAT(takeFailure(writeFile(path, "")).message, HasSubstr("symbolic links"));
}

TEST_F(Files, ManyFilesTakeTheirPlacesTogetherOrNotAtAll) {
  constexpr int count = 100;
  const std::string inner = folder->pathOf("new/inner");
  const auto writeAll = [&](const char *contents, const std::string &last) {
    return writeTogether(inner, [&]() -> Error {
      for (int number = 0; number < count; ++number)
        TENON_CHECK(writeFile(fmt::format("{}/{}", inner, number), contents));
      return writeFile(last, contents);
    });
  };
  EXPECT_TRUE(llvm::errorToBool(writeAll("first", path + "/absent")));
  EXPECT_EQ(entryCount(), 0);
  cantFail(writeAll("second", path));
  EXPECT_TRUE(llvm::errorToBool(writeAll("third", path + "/absent")));
  EXPECT_EQ(std::distance(fs::directory_iterator(inner), {}), count);
  for (const fs::directory_entry &entry : fs::directory_iterator(inner))
    EXPECT_EQ(contentsOf(entry.path()), "second");
}

// The test kit's recordings and pages, and the files of HPVM-C programs, are written so.
TEST_F(Files, ReplacingWithoutRoomKeepsTheOldFileBehindALink) {
  const std::string link = folder->pathOf("link");
  fs::create_symlink("file", link);
  ASSERT_EQ(replacing::replaceFile(link, "old"), 0);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{4, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const int cause = replacing::replaceFile(link, "too long");
  setrlimit(RLIMIT_FSIZE, &usual);
  (void)std::signal(SIGXFSZ, handler);
  EXPECT_EQ(cause, EFBIG);
  EXPECT_EQ(contentsOf(path), "old");
  EXPECT_EQ(entryCount(), 2);
}

TEST_F(Files, ATemporaryFolderGoesWithItsContents) {
  cantFail(writeFile(path, "x"));
  folder.reset();
  EXPECT_FALSE(fs::exists(fs::path(path).parent_path()));
}

} // namespace
} // namespace tenon
