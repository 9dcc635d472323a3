#include "Outcomes.h"

#include <protozero/pbf_writer.hpp>

#include <filesystem>
#include <random>

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Builds a TensorProto with the field numbers of onnx.proto.
class Message {
public:
  Message(ElementType type, const std::vector<int64_t> &shape) {
    writer.add_packed_int64(1, shape.begin(), shape.end());
    writer.add_int32(2, static_cast<int32_t>(type));
  }

  Message &raw(const std::string &elements) {
    writer.add_bytes(9, elements);
    return *this;
  }
  Message &varints(uint32_t field, const std::vector<int64_t> &values) {
    writer.add_packed_int64(field, values.begin(), values.end());
    return *this;
  }
  Message &external(const std::string &key, const std::string &value) {
    writer.add_int32(14, 1);
    protozero::pbf_writer entry(writer, 13);
    entry.add_string(1, key);
    entry.add_string(2, value);
    return *this;
  }
  Expected<NamedTensor> decode(const std::string &folder = "") const {
    auto copy = std::make_shared<std::string>(bytes);
    return decodeTensorProto(*copy, copy, folder);
  }

  std::string bytes;
  protozero::pbf_writer writer{bytes};
};

TEST(TensorProto, BorrowsRawData) {
  auto message = std::make_shared<std::string>(
      encodeTensorProto("w", Tensor::fromDoubles(ElementType::Float32, {1, 2}, {1.5, -2})));
  NamedTensor decoded = succeeded(decodeTensorProto(*message, message, ""));
  EXPECT_EQ(static_cast<const void *>(decoded.tensor.bytes()), message->data() + message->size() - 8);
  message.reset();
  EXPECT_EQ(decoded.name, "w");
  EXPECT_EQ(decoded.tensor.describe(), "float32[1x2]");
  EXPECT_THAT(valuesOf(decoded.tensor), ElementsAre(1.5, -2));
}

TEST(TensorProto, ReadsFloatsPackedUnpackedAndMixed) {
  std::vector<float> floats{1, 2};
  Message message(ElementType::Float32, {2});
  message.writer.add_packed_float(4, floats.begin(), floats.end());
  EXPECT_THAT(valuesOf(succeeded(message.decode()).tensor), ElementsAre(1, 2));
  message.writer.add_float(4, 3);
  message.writer.add_float(4, 4);
  message.writer.add_int64(1, 2);
  EXPECT_THAT(valuesOf(succeeded(message.decode()).tensor), ElementsAre(1, 2, 3, 4));

  Message scalar(ElementType::Float64, {});
  scalar.writer.add_double(10, 0.1);
  EXPECT_THAT(valuesOf(succeeded(scalar.decode()).tensor), ElementsAre(0.1));
}

TEST(TensorProto, ReadsEachIntegerField) {
  auto read = [](ElementType type, uint32_t field, const std::vector<int64_t> &values) {
    return succeeded(Message(type, {2}).varints(field, values).decode()).tensor;
  };
  EXPECT_THAT(valuesOf(read(ElementType::Int8, 5, {-128, 127})), ElementsAre(-128, 127));
  EXPECT_THAT(valuesOf(read(ElementType::UInt16, 5, {65535, 1})), ElementsAre(65535, 1));
  EXPECT_THAT(valuesOf(read(ElementType::Float16, 5, {0x3c00, 0xc000})), ElementsAre(1, -2));
  EXPECT_THAT(valuesOf(read(ElementType::BFloat16, 5, {0x3f80, 0xc000})), ElementsAre(1, -2));
  EXPECT_THAT(valuesOf(read(ElementType::UInt32, 11, {4294967295, 0})), ElementsAre(4294967295, 0));
  EXPECT_THAT(valuesOf(read(ElementType::Bool, 5, {256, 0})), ElementsAre(1, 0));
  EXPECT_EQ(read(ElementType::Int64, 7, {INT64_MAX - 1, 0}).getInteger(0), INT64_MAX - 1);
}

TEST(TensorProto, UnpacksNarrowTypesFromTheLowBits) {
  auto read = [](const Message &message) { return valuesOf(succeeded(message.decode()).tensor); };
  EXPECT_THAT(read(Message(ElementType::Int4, {3}).raw("\x7f\x08")), ElementsAre(-1, 7, -8));
  EXPECT_THAT(read(Message(ElementType::UInt2, {5}).varints(5, {0xe4, 2})), ElementsAre(0, 1, 2, 3, 2));
  EXPECT_THAT(read(Message(ElementType::Float4E2M1, {2}).varints(5, {0xf1})), ElementsAre(0.5, -6));
  EXPECT_THAT(refusal(Message(ElementType::Int4, {3}).raw("abc").decode()), HasSubstr("packs into 2 bytes"));
  EXPECT_THAT(refusal(Message(ElementType::Int4, {2}).varints(5, {256}).decode()), HasSubstr("256"));
}

TEST(TensorProto, PacksNarrowTypesWithZeroPadding) {
  const Tensor tensor = Tensor::fromIntegers(ElementType::Int2, {5}, {-1, 0, 1, -2, -1});
  EXPECT_THAT(encodeTensorProto("", tensor), testing::EndsWith("\x02\x93\x03"));
}

TEST(TensorProto, NormalisesRawBools) {
  Tensor flags = succeeded(Message(ElementType::Bool, {3}).raw({0, 7, 1}).decode()).tensor;
  EXPECT_THAT(valuesOf(flags), ElementsAre(0, 1, 1));
}

TEST(TensorProto, AnEmptyTensorNeedsNoData) {
  EXPECT_EQ(succeeded(Message(ElementType::Int64, {3, 0}).decode()).tensor.describe(), "int64[3x0]");
}

TEST(TensorProto, RefusesDataThatContradictsTheShape) {
  EXPECT_THAT(refusal(Message(ElementType::Float32, {2}).raw("abcd").decode()), HasSubstr("takes 8 bytes"));
  EXPECT_THAT(refusal(Message(ElementType::Int64, {1LL << 50}).varints(7, {1}).decode()),
              HasSubstr("int64_data holds 1"));
  EXPECT_THAT(refusal(Message(ElementType::Int8, {1}).varints(5, {300}).decode()), HasSubstr("300"));
  EXPECT_THAT(refusal(Message(ElementType::Float32, {-1}).decode()), HasSubstr("negative"));
  EXPECT_THAT(refusal(Message(ElementType::Float32, {1LL << 40, 1LL << 40}).decode()),
              HasSubstr("too large"));
}

TEST(TensorProto, NamesTheTensorAndItsUnsupportedType) {
  Message message(ElementType::Float32, {1});
  message.writer.add_int32(2, 14);
  message.writer.add_string(8, "phase");
  EXPECT_EQ(refusal(message.decode()), "tensor 'phase': the element type complex64 is not supported");
}

TEST(TensorProto, DamageGivesAnErrorOrAWholeTensor) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    Message message(ElementType::Int32, {2, 2});
    trial % 2 == 0 ? message.raw(std::string(16, 'x')) : message.varints(5, {1, -2, 300, 4});
    message.bytes[random() % message.bytes.size()] = static_cast<char>(random());
    Expected<NamedTensor> decoded = message.decode();
    if (decoded)
      EXPECT_LE(valuesOf(decoded->tensor).size(), message.bytes.size());
    else
      refused += refusal(std::move(decoded)).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

class ExternalTensor : public testing::Test {
protected:
  ExternalTensor() {
    std::filesystem::create_directories(folder + "/sub");
    llvm::cantFail(writeFile(folder + "/sub/weights", "\x01\x02\x03\x04"));
    llvm::cantFail(writeFile(neighbour, "\x05\x06"));
  }

  Expected<NamedTensor> read(const std::string &location, const std::string &offset = "0") {
    return Message(ElementType::UInt8, {2})
        .external("location", location)
        .external("offset", offset)
        .decode(folder);
  }

  std::unique_ptr<TemporaryFolder> root = llvm::cantFail(TemporaryFolder::create());
  std::string folder = root->pathOf("model");
  std::string neighbour = root->pathOf("model-neighbour");
};

TEST_F(ExternalTensor, IsReadAtItsOffset) {
  EXPECT_THAT(valuesOf(succeeded(read("sub/weights", "1")).tensor), ElementsAre(2, 3));
}

TEST_F(ExternalTensor, SharesOneMappingOfAFile) {
  ExternalData files(folder);
  EXPECT_EQ(llvm::cantFail(files.open("sub/weights")), llvm::cantFail(files.open("./sub/../sub/weights")));
}

TEST_F(ExternalTensor, StaysInsideTheFolder) {
  std::filesystem::create_symlink(neighbour, folder + "/link");
  std::filesystem::create_directory_symlink("..", folder + "/up");
  for (const std::string &location : std::vector<std::string>{
           "../model-neighbour", "sub/../../model-neighbour", neighbour, "link", "up/model-neighbour"})
    EXPECT_THAT(refusal(read(location)), HasSubstr("outside the model's folder")) << location;
}

TEST_F(ExternalTensor, ExplainsABadReference) {
  EXPECT_THAT(refusal(read("absent")), HasSubstr("No such file"));
  EXPECT_THAT(refusal(read("")), HasSubstr("location"));
  EXPECT_THAT(refusal(read("sub")), HasSubstr("not a regular file"));
  EXPECT_THAT(refusal(read("sub/weights", "3")), HasSubstr("cut short"));
  EXPECT_THAT(refusal(read("sub/weights", "18446744073709551615")), HasSubstr("cut short"));
  EXPECT_THAT(refusal(read("sub/weights", "-1")), HasSubstr("not a number"));
}

} // namespace
} // namespace tenon
