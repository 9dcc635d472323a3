#include "export/jar/Jar.h"

#include "artefact/LoadedArtefact.h"
#include "runtime/cuda_abi.h"
#include "runtime/nvdla_abi.h"
#include "support/Files.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>
#include <zip.h>

#include <filesystem>

namespace tenon::jar {
namespace {

namespace fs = std::filesystem;

/// PackedModel.java has the same number.
constexpr int packingVersion = 1;

/// 1 February 1980, as a zip file writes it.
constexpr zip_uint16_t fixedDate = 2 << 5 | 1;

/// The runtime's libraries that only one executor loads, with that executor.
constexpr std::pair<const char *, const char *> companions[] = {
    {TENON_NVDLA_LIBRARY, "nvdla"}, {TENON_CUDA_LIBRARY, "cuda"}, {"libtenon_emulator.so", "cuda"}};

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Error failureOf(zip_t *archive) { return badInput("cannot write the jar: {}", zip_strerror(archive)); }

/// Weights hardly compress, so entries are stored as they are.
Error addEntry(zip_t *archive, const std::string &name, zip_source_t *source) {
  const std::string path = "tenon/packed/" + name;
  const zip_int64_t index = source ? zip_file_add(archive, path.c_str(), source, 0) : -1;
  if (index < 0)
    zip_source_free(source);
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, index, 0, fixedDate, 0) != 0 ||
      zip_file_set_external_attributes(archive, index, 0, ZIP_OPSYS_DOS, 0) != 0)
    return failureOf(archive);
  return Error::success();
}

Error keepNativeCodeFor(const ArtefactDescription &description, zip_t *archive) {
  const auto indexOf = [&](const char *file) {
    const std::string name = fmt::format("tenon/native/linux-{}/{}", description.architecture, file);
    return zip_name_locate(archive, name.c_str(), 0);
  };
  if (indexOf("libtenon_jni.so") < 0)
    return badInput("this Tenon's Java library has no runtime for {0}; write the jar with a Tenon for {0}",
                    description.architecture);
  for (const auto &[file, executor] : companions) {
    const auto needsIt = [&](const PartitionCode &partition) { return partition.executor == executor; };
    if (llvm::none_of(description.partitions, needsIt) && zip_delete(archive, indexOf(file)) != 0)
      return failureOf(archive);
  }
  return Error::success();
}

} // namespace

Expected<std::string> findLibrary() {
  const fs::path program = llvm::sys::fs::getMainExecutable("tenon", reinterpret_cast<void *>(&findLibrary));
  const std::string path = program.parent_path().parent_path() / "share/java/tenon.jar";
  if (!llvm::sys::fs::exists(path))
    return badInput(
        "{} is missing; install a JDK, such as Debian's default-jdk-headless, and build Tenon again", path);
  return path;
}

Error pack(const std::string &artefact, const std::string &plugin, const std::string &outputPath) {
  const std::string library = TENON_TRY(findLibrary());
  if (llvm::sys::fs::equivalent(library, outputPath))
    return badInput("{} is Tenon's own Java library; choose another name for the output", outputPath);
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string copy = folder->pathOf("model.jar");
  TENON_CHECK(writeFile(copy, TENON_TRY(MappedFile::open(library))->contents()));
  Archive archive(zip_open(copy.c_str(), 0, nullptr), zip_discard);
  if (!archive)
    return badInput("{} is damaged; install Tenon again", library);
  zip_t *zip = archive.get();

  TENON_CHECK(keepNativeCodeFor(TENON_TRY(describeArtefact(artefact)), zip));
  const std::string contents =
      fmt::format("tenon-model {}\n{}", packingVersion, fs::path(plugin).filename().string());
  TENON_CHECK(addEntry(zip, "contents", zip_source_buffer(zip, contents.data(), contents.size(), 0)));
  TENON_CHECK(addEntry(zip, "artefact", zip_source_file(zip, artefact.c_str(), 0, -1)));
  if (!plugin.empty())
    TENON_CHECK(addEntry(zip, "plugin", zip_source_file(zip, plugin.c_str(), 0, -1)));
  if (zip_close(zip) != 0)
    return failureOf(zip);
  std::ignore = archive.release();
  return writeFile(outputPath, TENON_TRY(MappedFile::open(copy))->contents());
}

} // namespace tenon::jar
