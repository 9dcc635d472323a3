// An artefact made from scale_model.c: two partitions, y = 3*sqrt(4*sqrt(x)), for x of shape N.
#pragma once

#include "artefact/ArtefactWriter.h"
#include "artefact/LoadedArtefact.h"

#include <gmock/gmock.h>

namespace tenon {

class ScaleModel : public testing::Test {
protected:
  ScaleModel() {
#ifdef __x86_64__
    image.architecture = "x86_64";
    image.cpuFeatures = {"sse2"};
#else
    image.architecture = "aarch64";
    image.cpuFeatures = {"neon"};
#endif
    image.symbolNames = {"N"};
    for (const char *name : {"x", "between", "y"})
      image.values.push_back({name, ElementType::Float32, {n}});
    image.inputs = {0};
    image.outputs = {2};
    image.partitions = {partition(4, 0, 1), partition(3, 1, 2)};
    image.metadata = R"({"steps":2})";
  }

  static std::string contentsOf(const std::string &file) {
    return std::string(llvm::cantFail(MappedFile::open(file))->contents());
  }

  static PartitionImage partition(float weight, uint32_t input, uint32_t output) {
    auto writeWeights = [weight](OutputFile &file) {
      EXPECT_EQ(file.size() % 65536, 0U);
      return file.write({reinterpret_cast<const char *>(&weight), sizeof weight});
    };
    return {"cpu", contentsOf(SCALE_MODEL), writeWeights, {input}, {output}, {"x must not be negative"}};
  }

  /// For 16 the model gives 12.
  static Tensor filled(int64_t count, double value = 16) {
    return Tensor::fromDoubles(ElementType::Float32, {count}, std::vector<double>(count, value));
  }

  template <typename T>
  static std::string refusal(Expected<T> result) {
    if (result)
      return "accepted";
    Failure failure = takeFailure(result.takeError());
    EXPECT_EQ(failure.blame, Blame::Input) << failure.message;
    return failure.message;
  }

  const std::string &write() {
    llvm::cantFail(writeArtefact(image, path));
    return path;
  }

  std::unique_ptr<LoadedArtefact> load(int threads = 2) {
    return llvm::cantFail(LoadedArtefact::load(write(), threads));
  }

  Dim n = Dim::symbol(0);
  ArtefactImage image;
  std::unique_ptr<TemporaryFolder> folder = llvm::cantFail(TemporaryFolder::create());
  std::string path = folder->pathOf("model.so");
};

} // namespace tenon
