#include "import/keras/SavedFile.h"

#include "data/Compressed.h"
#include "import/keras/Importer.h"
#include "io/ExternalData.h"
#include "support/Files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace tenon::keras {
namespace {

namespace fs = llvm::sys::fs;

constexpr std::string_view configName = "config.json", metadataName = "metadata.json",
                           weightsName = "model.weights.h5";
constexpr std::string_view howToSave = "save the whole model with model.save(\"model.keras\")";

bool hasKerasExtension(llvm::StringRef path) {
  return llvm::is_contained({".keras", ".h5", ".hdf5"}, llvm::sys::path::extension(path).lower());
}

bool holds(const std::string &folder, std::string_view name) {
  return fs::is_regular_file(folder + "/" + std::string(name));
}

Expected<Version> versionOf(std::string text) {
  Version version{std::move(text)};
  llvm::StringRef rest = version.text;
  if (rest.consumeInteger(10, version.major) || !rest.consume_front(".") ||
      rest.consumeInteger(10, version.minor))
    return badInput("the file does not say which Keras saved it; load it in Keras and save it again");
  if (version.major != 2 && version.major != 3)
    return badInput("Keras {} saved this file, and only Keras 2 and 3 are supported", version.text);
  return version;
}

Expected<SavedFile> fromHdf5(std::string_view contents) {
  Hdf5Contents file = TENON_TRY(readHdf5(contents));
  const std::string config = file.text("", "model_config");
  if (config.empty()) {
    const auto isWeight = [](const auto &array) { return llvm::StringRef(array.first).contains("vars/"); };
    if (!file.texts("", "layer_names").empty() || !file.texts("model_weights", "layer_names").empty() ||
        llvm::any_of(file.arrays, isWeight))
      return badInput("this file holds only weights, and not the model's layers; build the model in Keras, "
                      "call load_weights, and {}",
                      howToSave);
    return badInput("this is an HDF5 file, but it holds no Keras model");
  }
  const auto attribute = [&](const std::string &name) {
    const std::string own = file.text("", name);
    return own.empty() ? file.text("model_weights", name) : own;
  };
  if (attribute("backend") == "theano")
    return badInput("the model was saved with the Theano back end, whose convolutions differ; load it in "
                    "Keras 2 with TensorFlow, and save it again");
  return SavedFile{false, TENON_TRY(versionOf(attribute("keras_version"))), TENON_TRY(parseJson(config)),
                   std::move(file)};
}

/// `read` gives a member of the archive or folder.
Expected<SavedFile> fromMembers(llvm::function_ref<Expected<data::Bytes>(std::string_view)> read) {
  const data::Bytes config = TENON_TRY(read(configName)), metadata = TENON_TRY(read(metadataName));
  const data::Bytes weights = TENON_TRY(read(weightsName));
  SavedFile file{true, TENON_TRY(versionOf(textOf(TENON_TRY(parseJson(metadata.view)), "keras_version"))),
                 TENON_TRY(parseJson(config.view))};
  if (!isHdf5(weights.view))
    return badInput("{} is not an HDF5 file, so the model is damaged", weightsName);
  TENON_CHECK(withContext(readHdf5(weights.view).moveInto(file.weights), std::string(weightsName)));
  return file;
}

Expected<SavedFile> fromArchive(std::string_view contents) {
  // Keras does not compress its archives, but other tools may have.
  constexpr uint64_t allowance = 64 << 20, mostExpansion = 100;
  return fromMembers([&](std::string_view name) -> Expected<data::Bytes> {
    const uint64_t limit = allowance + contents.size() * (name == weightsName ? mostExpansion : 1);
    if (const auto bytes = TENON_TRY(data::unpackMember(contents, std::string(name), limit)))
      return *bytes;
    return badInput("this zip archive has no {}, so it is not a whole Keras model; {}", name, howToSave);
  });
}

Expected<SavedFile> fromFolder(const std::string &path) {
  if (holds(path, "saved_model.pb"))
    return badInput(
        "this is a TensorFlow SavedModel; load it in the Keras that made it and {}, or convert it "
        "to ONNX",
        howToSave);
  ExternalData members(path + "/" + std::string(configName));
  return fromMembers([&](std::string_view name) -> Expected<data::Bytes> {
    if (!holds(path, name))
      return badInput("this folder has no {}, so it is not a whole Keras model; {}", name, howToSave);
    const auto file = TENON_TRY(members.open(std::string(name)));
    return data::Bytes{file->contents(), file};
  });
}

Expected<SavedFile> fromContents(std::string_view contents) {
  if (isHdf5(contents))
    return fromHdf5(contents);
  if (data::isZip(contents))
    return fromArchive(contents);
  const llvm::StringRef start = contents.substr(0, 512);
  if (start.empty())
    return badInput("the file is empty");
  if (start.starts_with("version ") && start.contains("git-lfs"))
    return badInput("this is a Git LFS pointer, not a Keras model; fetch the model with 'git lfs pull'");
  if (start.ltrim().starts_with("<") && start.contains_insensitive("<html"))
    return badInput("this is an HTML page, not a Keras model; download the raw file instead");
  if (start.ltrim().starts_with("{"))
    return badInput("this is JSON, which holds no weights; {}", howToSave);
  return badInput("this is neither a zip archive nor an HDF5 file, so it is not a Keras model; if it is an "
                  "ONNX model, name it .onnx");
}

} // namespace

bool isKerasModel(const std::string &path) {
  if (fs::is_directory(path))
    return holds(path, weightsName) || holds(path, "saved_model.pb");
  if (hasKerasExtension(path))
    return true;
  // Looking into a pipe would use it up.
  if (!fs::is_regular_file(path))
    return false;
  const auto file = llvm::expectedToOptional(MappedFile::open(path));
  const llvm::StringRef contents = file ? (*file)->contents() : "";
  // An archive lists its members at its end.
  return isHdf5(contents) || (data::isZip(contents) && contents.take_back(1 << 16).contains(weightsName));
}

Expected<SavedFile> readSavedFile(const std::string &path) {
  std::shared_ptr<const MappedFile> mapped;
  if (!fs::is_directory(path))
    mapped = TENON_TRY(MappedFile::open(path));
  Expected<SavedFile> file = mapped ? fromContents(mapped->contents()) : fromFolder(path);
  if (!file)
    return withContext(file.takeError(), path);
  return file;
}

} // namespace tenon::keras
