#include "io/TensorFile.h"

#include "io/Npy.h"
#include "io/RawElements.h"
#include "support/Files.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <limits>

namespace tenon {
namespace {

/// Files that people pass in place of a tensor, by their first bytes.
constexpr auto lookalikes = std::to_array<std::pair<std::string_view, const char *>>({
    {"PK\x03\x04", "a zip archive (.npz or a PyTorch file)"},
    {"\x80\x02", "a Python pickle"},
    {"\x80\x03", "a Python pickle"},
    {"\x80\x04", "a Python pickle"},
    {"\x80\x05", "a Python pickle"},
    {"\x89PNG", "a PNG image"},
    {"\xff\xd8\xff", "a JPEG image"},
    {"GIF8", "a GIF image"},
    {"BM", "a BMP image"},
    {"\x89HDF", "an HDF5 file"},
    {"\x1f\x8b", "a gzip file"},
    {"\177ELF", "a program or a compiled model"},
    {"TENONGPU", "a compiled model"},
});

bool isText(std::string_view contents) {
  return std::ranges::all_of(contents.substr(0, 512),
                             [](char c) { return llvm::isPrint(c) || llvm::isSpace(c); });
}

std::optional<std::string_view> identifyLookalike(std::string_view contents) {
  for (auto [magic, description] : lookalikes)
    if (contents.starts_with(magic))
      return description;
  return isText(contents) ? std::optional("text") : std::nullopt;
}

/// Protobuf has no magic number, but writers order fields by number, so dims or data_type comes first.
bool startsLikeTensorProto(std::string_view contents) {
  return contents[0] == '\x08' || contents[0] == '\x0a' || contents[0] == '\x10';
}

Expected<NamedTensor> decodeFile(const std::shared_ptr<const MappedFile> &file, const std::string &path) {
  std::string_view contents = file->contents();
  if (contents.empty())
    return badInput("the file is empty");
  if (npyMagic.starts_with(contents.substr(0, npyMagic.size()))) {
    Tensor tensor = TENON_TRY(decodeNpy(contents, file));
    return NamedTensor{"", std::move(tensor)};
  }

  Expected<NamedTensor> decoded = decodeTensorProto(contents, file, path);
  if (decoded)
    return decoded;
  Failure failure = takeFailure(decoded.takeError());
  if (std::optional<std::string_view> lookalike = identifyLookalike(contents))
    return badInput("this is {}, not a .npy or ONNX .pb tensor; save one array with numpy.save", *lookalike);
  if (startsLikeTensorProto(contents))
    return badInput("not a .npy file, and as an ONNX .pb tensor: {}", failure.message);
  return badInput("this is not a .npy or ONNX .pb tensor; save one array with numpy.save");
}

Error writeNpy(const std::string &path, const Tensor &tensor) {
  Expected<std::string> header = encodeNpyHeader(tensor);
  if (!header)
    return withContext(header.takeError(), path);
  std::unique_ptr<OutputFile> file = TENON_TRY(OutputFile::create(path));
  TENON_CHECK(file->write(*header));
  TENON_CHECK(file->write(bytesOf(tensor)));
  return file->commit();
}

} // namespace

Expected<NamedTensor> readTensorFile(const std::string &path) {
  std::shared_ptr<const MappedFile> file = TENON_TRY(MappedFile::open(path));
  Expected<NamedTensor> named = decodeFile(file, path);
  if (!named)
    return withContext(named.takeError(), path);
  named->tensor = named->tensor.aligned();
  return named;
}

Error writeTensorFile(const std::string &path, std::string_view name, const Tensor &tensor,
                      TensorFormat format) {
  if (format == TensorFormat::Npy)
    return writeNpy(path, tensor);
  if (tensor.byteSize() > std::numeric_limits<int32_t>::max())
    return badInput("{}: {} exceeds protobuf's limit of 2 GiB; use the npy format", path, tensor.describe());
  return writeFile(path, encodeTensorProto(name, tensor));
}

} // namespace tenon
