#include "import/source/Source.h"

#include "import/keras/Importer.h"
#include "import/onnx/Model.h"

#include <llvm/Support/FileSystem.h>

#include <mutex>

namespace tenon::source {
namespace {

namespace fs = llvm::sys::fs;

struct Translated {
  onnx::Model model;
  std::string producer;
  std::map<std::string, int64_t> layerCounts;
};

Expected<std::shared_ptr<const Translated>> translate(const std::string &path) {
  const keras::Translation translation = TENON_TRY(keras::translateModel(path));
  // The model's mapping of this file outlives the file's name.
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string onnxPath = folder->pathOf("model.onnx");
  TENON_CHECK(withContext(draft::writeModel(translation.model, onnxPath), path));
  return std::make_shared<const Translated>(TENON_TRY(onnx::readModel(onnxPath)),
                                            "Keras " + translation.version, translation.layerCounts);
}

/// One command reads its model several times, so the last translation is kept while its files stay the same.
Expected<std::shared_ptr<const Translated>> translated(const std::string &path) {
  using Stamp = std::tuple<fs::UniqueID, uint64_t, llvm::sys::TimePoint<>>;
  static std::mutex mutex;
  static std::vector<Stamp> lastStamps;
  static std::shared_ptr<const Translated> last;

  std::vector<Stamp> stamps;
  for (const char *member : {"", "/config.json", "/model.weights.h5"})
    if (fs::file_status status; !fs::status(path + member, status))
      stamps.emplace_back(status.getUniqueID(), status.getSize(), status.getLastModificationTime());
  const std::scoped_lock lock(mutex);
  if (!last || stamps != lastStamps) {
    last = TENON_TRY(translate(path));
    lastStamps = std::move(stamps);
  }
  return last;
}

} // namespace

Format formatOf(const std::string &path) { return keras::isKerasModel(path) ? Format::Keras : Format::Onnx; }

Expected<onnx::Model> readModel(const std::string &path) {
  if (formatOf(path) == Format::Onnx)
    return onnx::readModel(path);
  return TENON_TRY(translated(path))->model;
}

Expected<onnx::ModelFacts> readFacts(const std::string &path) {
  if (formatOf(path) == Format::Onnx)
    return onnx::readFacts(path);
  const auto keras = TENON_TRY(translated(path));
  onnx::ModelFacts facts = TENON_TRY(onnx::factsOf(keras->model, path));
  facts.producer = keras->producer;
  facts.operatorCounts = keras->layerCounts;
  return facts;
}

Expected<mlir::OwningOpRef<mlir::ModuleOp>> importModel(mlir::MLIRContext &context, const std::string &path,
                                                        const onnx::ImportOptions &options) {
  return onnx::importModel(context, TENON_TRY(readModel(path)), path, options);
}

Expected<OnnxFile> asOnnxFile(const std::string &path) {
  if (formatOf(path) == Format::Onnx)
    return OnnxFile{path};
  const auto keras = TENON_TRY(translated(path));
  OnnxFile file{.folder = TENON_TRY(TemporaryFolder::create())};
  file.path = file.folder->pathOf("model.onnx");
  TENON_CHECK(writeFile(file.path, keras->model.file->contents()));
  return file;
}

} // namespace tenon::source
