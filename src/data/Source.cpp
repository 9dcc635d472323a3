#include "data/Source.h"

#include "data/Arrays.h"
#include "data/ImageFile.h"
#include "data/ImageFolder.h"
#include "data/Records.h"
#include "data/TableSource.h"
#include "data/Words.h"

#include <llvm/Support/FileSystem.h>

namespace tenon::data {
namespace {

Expected<Source> openFile(const std::string &argument, const DataOptions &options, const ValueInfo &input) {
  const auto [path, member] = splitMember(argument);
  const Bytes bytes = TENON_TRY(openUnpacked(path));
  if (bytes.view.empty())
    return badInput("{}: the file is empty", path);
  if (isZip(bytes.view))
    return openNpz(path, member, bytes, options, input);
  if (!member.empty())
    return badInput("{}: only a .npz file has named arrays", argument);
  if (isImage(bytes.view) || hasImageExtension(path))
    return sourceOfImages(path, {path});
  if (const std::optional<Tensor> array = TENON_TRY(decodeArray(path, bytes)))
    return sourceOfArray(path, *array, options, input);
  if (isText(path, bytes.view))
    return openTable(path, bytes, options, input);
  return openRecords(path, bytes, options, input);
}

} // namespace

Expected<Source> openSource(const std::string &path, const DataOptions &options, const ValueInfo &input) {
  Source source =
      TENON_TRY(llvm::sys::fs::is_directory(path) ? openImageFolder(path) : openFile(path, options, input));
  if (source.size == 0)
    return badInput("{}: there are no samples in it", path);
  return source;
}

std::optional<int64_t> sampleSizeOf(const ValueInfo &input) {
  const Dim size = product(llvm::ArrayRef(input.shape).drop_front());
  return size.isStatic() ? std::optional(size.value()) : std::nullopt;
}

Origin rowsOf(const std::string &path) {
  return [path](int64_t index) { return fmt::format("{}, row {} (index {})", path, index + 1, index); };
}

} // namespace tenon::data
