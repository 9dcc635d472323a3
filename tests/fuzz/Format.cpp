#include "fuzz/Format.h"

#include "support/Files.h"

#include <cstdio>
#include <fstream>

namespace tenon::parsers {

const std::vector<Parser> &allParsers() {
  static const std::vector<Parser> parsers{
      {"onnx", onnxFormats()}, {"keras-files", kerasFileFormats()}, {"keras-layers", kerasLayerFormats()},
      {"mlir", mlirFormats()}, {"loadable", loadableFormats()},     {"artefact", artefactFormats()},
      {"data", dataFormats()}, {"tables", tableFormats()}};
  return parsers;
}

std::optional<Input> splitInput(std::string_view bytes) {
  const auto [name, payload] = llvm::StringRef(bytes).split('\n');
  for (const Parser &parser : allParsers())
    for (const Format &format : parser.formats)
      if (format.name == name)
        return Input{&format, payload};
  return std::nullopt;
}

std::string faultOf(const Format &format, std::string_view payload) {
  try {
    Error error = format.read(payload);
    if (!error)
      return "";
    const Failure failure = takeFailure(std::move(error));
    if (failure.blame == Blame::Tenon)
      return "Tenon blames itself: " + failure.message;
    return failure.message.empty() ? "the refusal has no message" : "";
  } catch (const std::exception &exception) {
    return fmt::format("an exception escaped: {}", exception.what());
  }
}

std::string scratchFile(const std::string &name, std::string_view contents) {
  static const std::unique_ptr<TemporaryFolder> folder = llvm::cantFail(TemporaryFolder::create());
  const std::string path = folder->pathOf(name);
  // The old file may still be mapped.
  std::ignore = std::remove(path.c_str());
  if (!(std::ofstream(path, std::ios::binary) << contents << std::flush))
    throw std::runtime_error("cannot write " + path);
  return path;
}

std::string contentsOf(const std::string &path) {
  auto file = MappedFile::open(path);
  if (!file)
    throw std::runtime_error(takeFailure(file.takeError()).message);
  return std::string((*file)->contents());
}

std::string projectFile(const std::string &path) { return contentsOf(TENON_SOURCE_FOLDER "/" + path); }

void touch(std::string_view bytes) {
  static std::string copy;
  copy = bytes;
}

Error unlessBadInput(Error error) {
  if (!error)
    return error;
  Failure failure = takeFailure(std::move(error));
  return failure.blame == Blame::Input ? Error::success()
                                       : makeError(failure.blame, std::move(failure.message));
}

} // namespace tenon::parsers
