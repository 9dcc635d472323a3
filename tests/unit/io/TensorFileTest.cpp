#include "io/TensorFile.h"
#include "io/RawElements.h"

#include "Outcomes.h"

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string npy(const std::string &dictionary, const std::string &elements, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size() + 1);
  return "\x93NUMPY" + std::string{version, 0} + length + dictionary + "\n" + elements;
}

std::string dictionary(const std::string &descr, const std::string &shape, const char *fortran = "False") {
  return fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}", descr, fortran, shape);
}

class TensorFile : public testing::Test {
protected:
  Expected<NamedTensor> read(const std::string &contents) {
    llvm::cantFail(writeFile(path, contents));
    return readTensorFile(path);
  }

  std::string written(const Tensor &tensor, TensorFormat format) {
    llvm::cantFail(writeTensorFile(path, "x", tensor, format));
    return std::string(llvm::cantFail(MappedFile::open(path))->contents());
  }

  std::unique_ptr<TemporaryFolder> folder = llvm::cantFail(TemporaryFolder::create());
  std::string path = folder->pathOf("tensor");
};

TEST_F(TensorFile, EveryTypeAndRankSurvivesBothFormats) {
  for (int number = 0; number < 32; ++number) {
    std::optional<ElementType> type = elementTypeFromNumber(number);
    if (!type)
      continue;
    for (const Tensor &tensor : {Tensor::fromDoubles(*type, {}, {1}), Tensor::fromDoubles(*type, {2}, {0, 9}),
                                 Tensor::fromDoubles(*type, {1, 3}, {-4, 0, 2.5}), Tensor(*type, {2, 0})}) {
      for (TensorFormat format : {TensorFormat::Npy, TensorFormat::Pb}) {
        if ((type == ElementType::BFloat16 || isStorageOnly(*type)) && format == TensorFormat::Npy)
          continue;
        NamedTensor back = succeeded(read(written(tensor, format)));
        EXPECT_EQ(back.name, format == TensorFormat::Pb ? "x" : "");
        EXPECT_EQ(back.tensor.describe(), tensor.describe());
        EXPECT_EQ(bytesOf(back.tensor), bytesOf(tensor));
        EXPECT_EQ(reinterpret_cast<uintptr_t>(back.tensor.bytes()) % byteSizeOf(*type), 0U);
      }
    }
  }
}

TEST_F(TensorFile, WritesTheHeaderThatNumPyWrites) {
  std::string header = dictionary("'<i2'", "(1,)");
  header.resize(117, ' ');
  EXPECT_EQ(written(Tensor::fromIntegers(ElementType::Int16, {1}, {0x4142}), TensorFormat::Npy),
            npy(header, "BA"));
}

TEST_F(TensorFile, RefusesToWriteBFloat16AsNpy) {
  EXPECT_THAT(refusal(writeTensorFile(path, "", Tensor(ElementType::BFloat16, {1}), TensorFormat::Npy)),
              HasSubstr("use the pb format"));
}

TEST_F(TensorFile, ReadsEveryNpyVersionAndSpelling) {
  for (char version : {'\1', '\2', '\3'}) {
    std::string file = npy(R"({"shape":(2L, 1L),"fortran_order":False,"descr":"|u1"})", {1, 2}, version);
    EXPECT_EQ(succeeded(read(file)).tensor.describe(), "uint8[2x1]");
  }
  EXPECT_THAT(refusal(read(npy(dictionary("'|u1'", "()"), "x", 4))), HasSubstr("version 4"));
}

TEST_F(TensorFile, ReadsBigEndianElements) {
  EXPECT_THAT(valuesOf(succeeded(read(npy(dictionary("'>i2'", "(2,)"), {1, 0, 0, 2}))).tensor),
              ElementsAre(256, 2));
}

TEST_F(TensorFile, ReadsFortranOrder) {
  std::string file = npy(dictionary("'|i1'", "(2, 3, 2)", "True"), {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
  EXPECT_THAT(valuesOf(succeeded(read(file)).tensor), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST_F(TensorFile, RefusesEveryCutFile) {
  Tensor tensor = Tensor::fromDoubles(ElementType::Float32, {2}, {1, 2});
  std::string whole = written(tensor, TensorFormat::Npy);
  for (size_t size = 1; size < whole.size(); ++size)
    EXPECT_THAT(refusal(read(whole.substr(0, size))), HasSubstr("cut short")) << size;
  whole = written(tensor, TensorFormat::Pb);
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT(refusal(read(whole.substr(0, size))), StartsWith(path)) << size;
}

TEST_F(TensorFile, ExplainsAnArrayThatItCannotUse) {
  auto refusalOf = [&](const std::string &header) { return refusal(read(npy(header, ""))); };
  EXPECT_THAT(refusalOf(dictionary("'|O'", "(1,)")), HasSubstr("Python objects"));
  EXPECT_THAT(refusalOf(dictionary("'<c8'", "(1,)")), HasSubstr("'<c8' is not supported"));
  EXPECT_THAT(refusalOf(dictionary("[('a', '<f4')]", "(1,)")), HasSubstr("records"));
  EXPECT_THAT(refusalOf(dictionary("'<f4'", "(4000000000, 4000000000)")), HasSubstr("too large"));
  for (const char *header : {"", "{", "{'descr': '<f4'}", "{'shape': (1 2)}", "{'shape': (", "{'descr': 'x"})
    EXPECT_THAT(refusalOf(header), HasSubstr("header is damaged")) << header;
}

TEST_F(TensorFile, SaysWhatAnotherKindOfFileIs) {
  EXPECT_THAT(refusal(readTensorFile(path)), HasSubstr(path));
  EXPECT_THAT(refusal(read("")), HasSubstr("empty"));
  EXPECT_THAT(refusal(read("PK\x03\x04....")), HasSubstr(".npz"));
  EXPECT_THAT(refusal(read("\x80\x04\x95....")), HasSubstr("pickle"));
  EXPECT_THAT(refusal(read("\x89PNG\r\n")), HasSubstr("PNG image"));
  EXPECT_THAT(refusal(read("\xff\xd8\xff\xe0")), HasSubstr("JPEG image"));
  EXPECT_THAT(refusal(read("1.0, 2.0\n")), HasSubstr("is text"));
  EXPECT_THAT(refusal(read("\xf3\xf4\xf5")), HasSubstr("not a .npy or ONNX .pb"));
}

} // namespace
} // namespace tenon
