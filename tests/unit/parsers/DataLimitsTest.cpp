// Small files that would unpack, decode or expand to far more than they hold.

#include "data/Compressed.h"
#include "data/DataSet.h"
#include "data/ImageFile.h"
#include "io/Npy.h"
#include "unit/parsers/Outcome.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

namespace tenon::parsers {
namespace {

using namespace std::string_literals;

std::string repeated(std::string_view part, size_t count) {
  std::string text;
  while (count-- > 0)
    text += part;
  return text;
}

/// Each member's header and its entry in the directory declare `size` bytes.
std::string zipDeclaring(const Members &members, uint32_t size) {
  std::string zip = zipOf(members);
  for (const auto &[signature, offset] : {std::pair{"PK\3\4", 22}, {"PK\1\2", 24}})
    for (size_t at = zip.find(signature); at != std::string::npos; at = zip.find(signature, at + 1))
      zip.replace(at + offset, sizeof size, bytesOfNumber(size));
  return zip;
}

/// An array of zero bytes, in a file with a hole.
std::string longArray(const std::string &name, int64_t rows, llvm::ArrayRef<int64_t> row) {
  Extents shape{rows};
  llvm::append_range(shape, row);
  const std::string header =
      llvm::cantFail(encodeNpyHeader(Tensor::borrow(ElementType::UInt8, shape, nullptr, nullptr)));
  const std::string path = scratchFile(name, header);
  std::filesystem::resize_file(path, header.size() + elementCount(shape));
  return path;
}

Expected<DataSet> openSet(DataOptions options) {
  if (options.data.empty())
    options.data = {scratchFile("samples.csv", "1.5\n2.5\n")};
  return DataSet::open(options, ValueInfo{"x", ElementType::Float32, {1, 1}}, Labels::IfPresent);
}

std::string outcomeOfImage(const std::string &bytes) {
  return outcomeOf(data::readImage(scratchFile("image", bytes)).takeError());
}

TEST(DataLimits, AnArchiveIsRefusedByTheSumOfItsDeclaredSizes) {
  const std::string zip = zipDeclaring({{"a.npy", "x"}, {"b.npy", "x"}}, 600 << 20);
  EXPECT_THAT(outcomeOf(data::unpackZip(zip, ".npy").takeError()), isRefusedWith("past the limit of"));
  EXPECT_THAT(outcomeOf(data::unpackMember(zip, "a.npy", 1000).takeError()),
              isRefusedWith("limit of 1000 bytes"));
}

TEST(DataLimits, AMemberCannotUnpackToMoreThanItDeclares) {
  const std::string zip = zipDeclaring({{"a.npy", std::string(5000, 'x')}}, 10);
  EXPECT_THAT(outcomeOf(data::unpackZip(zip, ".npy").takeError()), isRefusedWith("a.npy"));
}

TEST(DataLimits, AGzipBombIsRefused) {
  if (!isFullRun())
    GTEST_SKIP() << "it unpacks over 1 GiB, so it needs TENON_TEST_FULL=1";
  const std::string path = scratchFile("bomb.gz", repeated(gzipOf(std::string(16 << 20, 0)), 80));
  EXPECT_THAT(outcomeOf(data::openUnpacked(path).takeError()), isRefusedWith("past the limit of"));
}

TEST(DataLimits, AnImageCannotDeclareMorePixelsThanItsBytesCouldHold) {
  const std::string png = pngOf({{"IHDR", "\0\0\x3e\x80\0\0\x3e\x80\x08\2\0\0\0"s}, {"IDAT", "x"}});
  EXPECT_THAT(outcomeOfImage(png), isRefusedWith("bytes cannot hold 16000x16000 pixels"));
  std::string jpeg = splitInput("samples.jpg")->format->seeds(Seeds::Few).front();
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\x3e\x80\x3e\x80");
  EXPECT_THAT(outcomeOfImage(jpeg), isRefusedWith("bytes cannot hold 16000x16000 pixels"));
}

TEST(DataLimits, AJpegHasFewScans) {
  std::string jpeg = splitInput("samples.jpg")->format->seeds(Seeds::Few).at(1);
  const size_t start = jpeg.find("\xff\xda"), end = jpeg.find("\xff\xc4", start);
  jpeg.insert(start, repeated(jpeg.substr(start, end - start), 600));
  EXPECT_THAT(outcomeOfImage(jpeg), isRefusedWith("more scans than the limit of 500"));
}

TEST(DataLimits, AListedImageIsNoPipe) {
  const std::string list = scratchFile("list.txt", "pipe.png\n");
  ASSERT_EQ(mkfifo(std::filesystem::path(list).replace_filename("pipe.png").c_str(), 0600), 0);
  EXPECT_THAT(outcomeOf(openSet({.data = {list}}).takeError()), isRefusedWith("a pipe or a device"));
}

TEST(DataLimits, SamplesAndLabelsAreCounted) {
  const std::string many = longArray("many.npy", 40'000'000, {1});
  EXPECT_THAT(outcomeOf(openSet({.data = {many}}).takeError()),
              isRefusedWith("40000000 samples are more than"));
  EXPECT_EQ(outcomeOf(openSet({.data = {many}, .limit = 5}).takeError()), "read");
  EXPECT_THAT(outcomeOf(openSet({.labels = {many}}).takeError()),
              isRefusedWith("40000000 labels are more than"));
}

TEST(DataLimits, ALongHeaderDoesNotMultiplyShortRows) {
  const std::string labels = scratchFile("wide.csv", repeated("a,", 5000) + "a\n" + repeated("1,2\n", 5000));
  EXPECT_THAT(outcomeOf(openSet({.labels = {labels}}).takeError()),
              isRefusedWith("leave nearly all of them out"));
}

TEST(DataLimits, ALargeLabelMakesNoLargeListOfNames) {
  const std::string labels = scratchFile("named.csv", "label,name\n1,cat\n16000000,dog\n");
  EXPECT_THAT(llvm::cantFail(openSet({.labels = {labels}})).classNames().vec(),
              testing::ElementsAre("", "cat"));
}

} // namespace
} // namespace tenon::parsers
