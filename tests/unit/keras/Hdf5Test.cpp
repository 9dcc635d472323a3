#include "import/keras/Hdf5.h"
#include "support/Files.h"

#include <gmock/gmock.h>
#include <hdf5.h>

#include <array>

namespace tenon::keras {
namespace {

using testing::HasSubstr;

/// The bytes of a file with the array "w", which is left unwritten if `values` is null.
std::string
fileWith(hsize_t extent, const float *values, llvm::function_ref<void(hid_t)> addMore = [](hid_t) {}) {
  const auto folder = llvm::cantFail(TemporaryFolder::create());
  const std::string path = folder->pathOf("test.h5");
  const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t space = H5Screate_simple(1, &extent, nullptr);
  const hid_t array = H5Dcreate2(file, "w", H5T_IEEE_F32BE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  if (values)
    H5Dwrite(array, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  addMore(file);
  H5Dclose(array);
  H5Sclose(space);
  H5Fclose(file);
  return std::string(llvm::cantFail(MappedFile::open(path))->contents());
}

constexpr std::array values{1.0F, -2.5F};

std::string refusalOf(std::string_view contents) {
  Expected<Hdf5Contents> read = readHdf5(contents);
  return read ? "" : takeFailure(read.takeError()).message;
}

TEST(Hdf5, ReadsAnArrayOfTheOtherByteOrder) {
  const Tensor array = llvm::cantFail(readHdf5(fileWith(2, values.data()))).arrays.at("w");
  EXPECT_EQ(array.describe(), "float32[2]");
  EXPECT_EQ(array.getDouble(1), -2.5);
}

TEST(Hdf5, RefusesAnArrayThatWasNeverWritten) {
  EXPECT_THAT(refusalOf(fileWith(2, nullptr)), HasSubstr("holds no data"));
}

TEST(Hdf5, RefusesAnArrayThatTheFileCannotHold) {
  EXPECT_THAT(refusalOf(fileWith(hsize_t{1} << 28, nullptr)), HasSubstr("too large"));
}

TEST(Hdf5, FollowsNoLink) {
  const auto addLink = [](hid_t file) {
    H5Lcreate_external("other.h5", "w", file, "v", H5P_DEFAULT, H5P_DEFAULT);
  };
  EXPECT_THAT(refusalOf(fileWith(2, values.data(), addLink)), HasSubstr("'v' is a link"));
}

TEST(Hdf5, SaysThatAFileIsCutShort) {
  const std::string whole = fileWith(2, values.data());
  EXPECT_THAT(refusalOf(whole.substr(0, whole.size() - 4)), HasSubstr("cut short"));
}

TEST(Hdf5, JoinsTheNumberedPartsOfALongList) {
  const Hdf5Contents file{.attributes = {{{"g", "names0"}, {"a", "b"}}, {{"g", "names1"}, {"c"}}}};
  EXPECT_THAT(file.texts("g", "names"), testing::ElementsAre("a", "b", "c"));
}

} // namespace
} // namespace tenon::keras
