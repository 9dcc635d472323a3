#include "ScaleModel.h"

#include "runtime/format.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sys/stat.h>

namespace tenon {
namespace {

using llvm::cantFail;
using testing::HasSubstr;

class Load : public ScaleModel {
protected:
  static double resultOf(LoadedArtefact &artefact) {
    return cantFail(artefact.run({filled(1)}))[0].getDouble(0);
  }

  static tenon_trailer trailerOf(const std::string &bytes) {
    tenon_trailer trailer;
    std::memcpy(&trailer, &bytes[bytes.size() - sizeof trailer], sizeof trailer);
    return trailer;
  }

  std::string refusalOf(const std::string &bytes) {
    cantFail(writeFile(path, bytes));
    return refusal(LoadedArtefact::load(path, 1));
  }
};

TEST_F(Load, DescribesAnArtefactForAnotherMachine) {
  image.architecture = "riscv64";
  image.values[2].shape = {n * 2 + 1, 7};
  ArtefactDescription description = cantFail(describeArtefact(write()));
  EXPECT_EQ(description.formatVersion, 1U);
  EXPECT_EQ(description.architecture, "riscv64");
  EXPECT_EQ(description.cpuFeatures, image.cpuFeatures);
  EXPECT_EQ(description.metadata, image.metadata);
  EXPECT_EQ(description.inputs.at(0).name, "x");
  EXPECT_EQ(formatShape(description.outputs.at(0).shape, description.symbolNames), "(2*N + 1)x7");
  EXPECT_THAT(refusal(LoadedArtefact::load(path, 1)), HasSubstr("is for riscv64"));
}

TEST_F(Load, TheSameImageGivesTheSameBytesWithTheLibraryFirst) {
  std::string first = contentsOf(write());
  EXPECT_TRUE(first == contentsOf(write()));
  EXPECT_TRUE(first.starts_with(image.partitions[0].code));
  EXPECT_TRUE(first.ends_with("TENONART"));
  EXPECT_TRUE(isArtefact(path));
}

TEST_F(Load, AnInconsistentImageIsNotWritten) {
  std::string before = contentsOf(write());
  std::swap(image.partitions[0], image.partitions[1]);
  EXPECT_THAT(takeFailure(writeArtefact(image, path)).message, HasSubstr("used before it is computed"));
  std::swap(image.partitions[0], image.partitions[1]);
  image.values[0].shape = {n * 2};
  EXPECT_THAT(takeFailure(writeArtefact(image, path)).message, HasSubstr("no input's dimension"));
  EXPECT_TRUE(contentsOf(path) == before);
}

TEST_F(Load, NamesWhatThisMachineLacks) {
  image.partitions[1].executor = "abacus";
  EXPECT_THAT(refusal(LoadedArtefact::load(write(), 1)), HasSubstr("executor 'abacus'"));
  image.cpuFeatures.insert(image.cpuFeatures.end(), {"warp-drive", "telepathy"});
  EXPECT_THAT(refusal(LoadedArtefact::load(write(), 1)), HasSubstr("lacks: warp-drive telepathy;"));
}

TEST_F(Load, DetectsTheFeaturesThatLlvmDoes) {
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  ASSERT_FALSE(host.empty());
  for (const auto &[name, present] : host)
    EXPECT_TRUE(present || !tenon_cpu_has_feature(name.str().c_str())) << name.str();
  for (const char *name :
       {"cx16",     "sahf",     "popcnt",   "sse4.2",     "crc32",      "avx",   "avx2",    "bmi",
        "bmi2",     "f16c",     "fma",      "lzcnt",      "movbe",      "xsave", "avx512f", "avx512bw",
        "avx512cd", "avx512dq", "avx512vl", "avx512vnni", "avx512bf16", "neon"})
    EXPECT_EQ(tenon_cpu_has_feature(name), host.lookup(name)) << name;
}

TEST_F(Load, RefusesWhatIsNotAnArtefact) {
  EXPECT_THAT(refusal(LoadedArtefact::load(path, 1)), HasSubstr(path + "': cannot read the file: No such"));
  EXPECT_THAT(refusal(LoadedArtefact::load(folder->pathOf(""), 1)), HasSubstr("folder"));
  std::string pipe = folder->pathOf("pipe");
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT(refusal(LoadedArtefact::load(pipe, 1)), HasSubstr("pipe or device"));
  EXPECT_THAT(refusalOf(""), HasSubstr("is empty"));
  EXPECT_THAT(refusalOf(contentsOf(SCALE_MODEL)), HasSubstr("no manifest"));
  EXPECT_THAT(refusalOf(std::string(100, 'x')), HasSubstr("not a Tenon artefact"));
  EXPECT_FALSE(isArtefact(path));
}

TEST_F(Load, RefusesCodeThatDoesNotLoad) {
  image.partitions[1].code = "not a library";
  EXPECT_THAT(refusal(LoadedArtefact::load(write(), 1)), HasSubstr("cannot load the artefact's code"));
}

TEST_F(Load, RefusesEveryTruncation) {
  // Without weights there is no padding, which would only repeat one case.
  image.partitions = {partition(1, 0, 2)};
  image.partitions[0].writeWeights = nullptr;
  for (auto size = std::filesystem::file_size(write()); size-- > 4;) {
    std::filesystem::resize_file(path, size);
    ASSERT_THAT(refusal(LoadedArtefact::load(path, 1)), HasSubstr("cut short")) << size;
  }
}

TEST_F(Load, RefusesDamageToCodeManifestOrTrailer) {
  std::string whole = contentsOf(write());
  auto flipped = [&](size_t position) {
    std::string bytes = whole;
    bytes[position] ^= 2;
    return bytes;
  };
  EXPECT_THAT(refusalOf(flipped(100)), HasSubstr("its code fails its checksum"));
  EXPECT_THAT(refusalOf(flipped(whole.size() - 12)), HasSubstr("format version 3"));
  for (size_t position = trailerOf(whole).manifest_offset; position < whole.size(); ++position)
    ASSERT_NE(refusalOf(flipped(position)), "accepted") << position;
}

TEST_F(Load, TheManifestReaderCopesWithAnyChangedByte) {
  std::string whole = contentsOf(write());
  tenon_trailer trailer = trailerOf(whole);
  std::string manifest = whole.substr(trailer.manifest_offset, trailer.manifest_size);
  auto judge = [&](const std::string &bytes) {
    tenon_error *error = tenon_manifest_check(bytes.data(), bytes.size(), trailer.manifest_offset);
    tenon_error_code code = tenon_error_code_of(error);
    tenon_error_release(error);
    return code;
  };
  for (size_t position = 0; position < manifest.size(); ++position) {
    ASSERT_EQ(judge(manifest.substr(0, position)), TENON_ERROR_FORMAT) << position;
    for (char byte : {'\0', '\1', '\2', '\xff'}) {
      std::string changed = manifest;
      changed[position] = byte;
      ASSERT_THAT(judge(changed), testing::AnyOf(TENON_OK, TENON_ERROR_FORMAT, TENON_ERROR_UNSUPPORTED));
    }
  }
}

TEST_F(Load, AReplacedFileGivesTheNewCodeAndLeavesTheOldModelWorking) {
  auto old = load();
  image.partitions[1].code = contentsOf(RESIDENT_SCALE_MODEL);
  EXPECT_EQ(resultOf(*load()), 112);
  EXPECT_EQ(resultOf(*old), 12);
}

TEST_F(Load, AFileRewrittenInPlaceGivesTheNewCode) {
  auto old = load();
  image.partitions[1].code = contentsOf(RESIDENT_SCALE_MODEL);
  cantFail(writeArtefact(image, folder->pathOf("new.so")));
  std::ofstream(path, std::ios::binary) << contentsOf(folder->pathOf("new.so"));
  EXPECT_EQ(resultOf(*cantFail(LoadedArtefact::load(path, 1))), 112);
}

TEST_F(Load, ALibraryThatStaysLoadedDoesNotStandInForTheNext) {
  image.partitions[1].code = contentsOf(RESIDENT_SCALE_MODEL);
  EXPECT_EQ(resultOf(*load()), 112);
  image.partitions[1].code = contentsOf(SCALE_MODEL);
  EXPECT_EQ(resultOf(*load()), 12);
}

} // namespace
} // namespace tenon
