// The simulator against the outputs of NVIDIA's runtime, firmware and C-model.
#include "nvdla/simulator/Arithmetic.h"
#include "unit/nvdla/Trace.h"

#include <gtest/gtest.h>

#include <fstream>

namespace tenon::nvdla {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<uint8_t>;
constexpr size_t dimgHeader = 36;

Bytes readFile(const fs::path &path) {
  Bytes bytes(fs::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char *>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

Bytes after(const Bytes &bytes, size_t skipped) {
  return {bytes.begin() + static_cast<ptrdiff_t>(skipped), bytes.end()};
}

Bytes readNpyValues(const fs::path &path) {
  const Bytes file = readFile(path);
  return after(file, 10 + loadAs<uint16_t>(&file[8]));
}

std::vector<fs::path> entriesOf(const fs::path &folder) {
  std::vector<fs::path> entries{fs::directory_iterator(folder), {}};
  std::ranges::sort(entries);
  return entries;
}

class ReferenceData : public testing::Test {
protected:
  void SetUp() override {
    const char *shared = std::getenv("TENON_SHARED");
    root = fs::path(shared ? shared : TENON_SHARED_FOLDER) / "data/nvdla";
    if (!fs::exists(root))
      GTEST_SKIP() << "NVIDIA's reference data is not at " << root;
  }

  void TearDown() override {
    if (halves > 0)
      fmt::print("{} of {} fp16 values are bit-equal\n", equalHalves, halves);
    EXPECT_GE(equalHalves * 1000, halves * 998);
  }

  /// Runs on one thread with the best instructions, and on three with the portable ones.
  void expectOutput(const fs::path &loadable, const Configuration &hardware, const Bytes &input,
                    const Bytes &expected) {
    SCOPED_TRACE(loadable);
    std::vector<Bytes> outputs;
    for (const bool portable : {false, true}) {
      const auto program =
          Program::load(readFile(loadable), {.configuration = &hardware, .portable = portable});
      ASSERT_TRUE(program.ok()) << program.message();
      EXPECT_NE(program->listing().find("estimate"), std::string::npos);
      auto device = Device::create(*program, portable ? 3 : 1);
      ASSERT_TRUE(input.empty() || device->setInput(0, std::as_bytes(std::span(input))).ok());
      device->run();
      const Bytes &output = outputs.emplace_back(after(device->outputAsDimg(0), dimgHeader));
      ASSERT_EQ(output.size(), expected.size());
      if (program->outputs()[0].type != ValueType::Float16)
        EXPECT_TRUE(output == expected);
      else if (!portable)
        expectCloseHalves(output, expected);
    }
    EXPECT_TRUE(outputs[0] == outputs[1]);
  }

  void expectCloseHalves(const Bytes &actual, const Bytes &expected) {
    float largest = 0, error = 0;
    for (size_t i = 0; i < actual.size(); i += 2, ++halves) {
      const auto ours = loadAs<uint16_t>(&actual[i]), theirs = loadAs<uint16_t>(&expected[i]);
      largest = maxOf(largest, std::fabs(fromHalf(theirs)));
      error = maxOf(error, std::fabs(fromHalf(ours) - fromHalf(theirs)));
      equalHalves += ours == theirs;
    }
    EXPECT_LE(error, largest / 512);
  }

  /// Calls `visit` with the folder and the configuration of each generated loadable, and counts them.
  template <typename Visit>
  int forEachGenerated(Visit visit) {
    int count = 0;
    for (const fs::path &network : entriesOf(root / "generated"))
      for (const fs::path &folder : entriesOf(network))
        if (const std::string name = folder.filename(); name.starts_with("nv_")) {
          visit(folder, *findConfiguration(name.substr(0, name.rfind('_'))));
          ++count;
        }
    return count;
  }

  fs::path root;
  size_t halves = 0, equalHalves = 0;
};

TEST_F(ReferenceData, GeneratedLoadablesMatch) {
  EXPECT_EQ(39, forEachGenerated([&](const fs::path &folder, const Configuration &hardware) {
              expectOutput(folder / "model.nvdla", hardware, readNpyValues(folder / "input.npy"),
                           readNpyValues(folder / "output.npy"));
            }));
}

TEST_F(ReferenceData, TheOtherSizeOfAtomIsRefused) {
  EXPECT_EQ(39, forEachGenerated([&](const fs::path &folder, const Configuration &hardware) {
              EXPECT_FALSE(Program::load(readFile(folder / "model.nvdla"),
                                         {&hardware == &nvSmall ? &nvLarge : &nvSmall})
                               .ok())
                  << folder;
            }));
}

TEST_F(ReferenceData, RegressionLoadablesMatch) {
  int count = 0;
  for (const fs::path &folder : entriesOf(root / "nvidia_regression")) {
    const std::string name = folder.filename();
    if (name == "digits")
      continue;
    expectOutput(folder / (name + "_fbuf"),
                 name.ends_with("_small")   ? nvSmall
                 : name.ends_with("_large") ? nvLarge
                                            : nvFull,
                 {}, after(readFile(folder / "o_000000.dimg"), dimgHeader));
    ++count;
  }
  EXPECT_EQ(count, 15);
}

TEST_F(ReferenceData, DigitsMatch) {
  constexpr ptrdiff_t pixels = 784;
  for (const fs::path &image : entriesOf(root / "nvidia_regression/digits")) {
    const Bytes file = readFile(image);
    expectOutput(
        root / "nvidia_regression/NN_L0_0/NN_L0_0_fbuf", nvFull,
        encode({file.end() - pixels, file.end()}, Precision::Fp16),
        after(readFile(root / "generated/nn_l0_0_digits" / image.filename().replace_extension("dimg")),
              dimgHeader));
  }
  EXPECT_EQ(halves, 90U);
}

void expectTraceMatches(const Trace &trace) {
  if (trace.usesYStage && !trace.sketch.hardware.hasYStage)
    EXPECT_NE(trace.sketch.load().message().find("stage Y: nv_small does not have"), std::string::npos);
  const auto program = trace.sketch.load({.allowMissingYStage = trace.usesYStage});
  ASSERT_TRUE(program.ok()) << program.message();
  auto device = Device::create(*program);
  device->run();
  const std::span<const uint8_t> bytes = device->memory(trace.memory).subspan(trace.offset, trace.size);
  if (trace.expected.empty())
    EXPECT_EQ(crc32Of(bytes), trace.crc) << program->listing();
  else
    EXPECT_TRUE(std::ranges::equal(bytes, trace.expected)) << program->listing();
}

TEST_F(ReferenceData, RegisterTracesMatch) {
  int count = 0, refused = 0;
  for (const Configuration *hardware : configurations)
    for (const fs::path &folder : entriesOf(root / "hw_traces" / hardware->name)) {
      SCOPED_TRACE(folder);
      const Trace trace = readTrace(folder, *hardware);
      expectTraceMatches(trace);
      ++count;
      refused += trace.usesYStage && !hardware->hasYStage;
    }
  EXPECT_EQ(count, 87);
  EXPECT_EQ(refused, 4);
}

} // namespace
} // namespace tenon::nvdla
