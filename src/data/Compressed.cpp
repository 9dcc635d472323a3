#include "data/Compressed.h"

#include "data/Limits.h"
#include "support/Files.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/ScopeExit.h>

#include <span>

#define ZLIB_CONST
#include <zip.h>
#include <zlib.h>

namespace tenon::data {
namespace {

constexpr size_t chunkSize = size_t{1} << 16;
constexpr std::string_view gzipMagic = "\x1f\x8b\x08";

Error tooLarge(uint64_t byteLimit) {
  return badInput("it unpacks to far more than its own size, past the limit of {} bytes; if that is right, "
                  "unpack it or save it without compression",
                  byteLimit);
}

/// Collects what `read` puts in its buffer, until it returns 0. A mapping outlives its file's name.
Expected<Bytes> spool(llvm::function_ref<Expected<size_t>(std::span<char>)> read) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string path = folder->pathOf("unpacked");
  const auto output = TENON_TRY(OutputFile::create(path));
  std::vector<char> buffer(chunkSize);
  while (const size_t size = TENON_TRY(read(buffer)))
    TENON_CHECK(output->write({buffer.data(), size}));
  TENON_CHECK(output->commit());
  const auto file = TENON_TRY(MappedFile::open(path));
  return Bytes{file->contents(), file};
}

Expected<Bytes> gunzip(std::string_view packed) {
  constexpr int gzipWrapper = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + gzipWrapper) != Z_OK)
    return internalFault("zlib cannot start");
  const llvm::scope_exit closer([&] { inflateEnd(&stream); });
  const uint64_t byteLimit = limits::unpackedBytes(packed.size());
  uint64_t total = 0;
  bool ended = false;
  return spool([&](std::span<char> buffer) -> Expected<size_t> {
    stream.next_out = reinterpret_cast<Bytef *>(buffer.data());
    stream.avail_out = buffer.size();
    while (!ended && stream.avail_out > 0) {
      stream.next_in = reinterpret_cast<const Bytef *>(packed.data());
      stream.avail_in = std::min(packed.size(), chunkSize);
      const int status = inflate(&stream, Z_NO_FLUSH);
      packed.remove_prefix(reinterpret_cast<const char *>(stream.next_in) - packed.data());
      if (status != Z_OK && status != Z_STREAM_END)
        return badInput("the gzip data is {}", status == Z_BUF_ERROR ? "cut short" : "damaged");
      // Joined gzip files are one gzip file.
      if (status == Z_STREAM_END && packed.starts_with(gzipMagic))
        inflateReset(&stream);
      else
        ended = status == Z_STREAM_END;
    }
    const size_t size = buffer.size() - stream.avail_out;
    total += size;
    if (total > byteLimit)
      return tooLarge(byteLimit);
    return size;
  });
}

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Expected<Archive> openArchive(std::string_view contents) {
  zip_error_t error;
  zip_error_init(&error);
  const llvm::scope_exit errorReleaser([&] { zip_error_fini(&error); });
  zip_source_t *source = zip_source_buffer_create(contents.data(), contents.size(), 0, &error);
  zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
  if (!archive) {
    zip_source_free(source);
    return badInput("the zip archive is damaged or cut short: {}", zip_error_strerror(&error));
  }
  return Archive(archive, zip_discard);
}

uint64_t declaredSize(zip_t *archive, zip_uint64_t index) {
  zip_stat_t status;
  return zip_stat_index(archive, index, 0, &status) == 0 ? status.size : 0;
}

/// Gives no more than the declared size, so that limits can be checked before anything is unpacked.
Expected<Bytes> unpackEntry(zip_t *archive, zip_uint64_t index) {
  uint64_t left = declaredSize(archive, index);
  zip_file_t *member = zip_fopen_index(archive, index, 0);
  if (!member)
    return badInput("{}", zip_strerror(archive));
  const llvm::scope_exit closer([&] { zip_fclose(member); });
  return spool([&](std::span<char> buffer) -> Expected<size_t> {
    const zip_int64_t size = zip_fread(member, buffer.data(), buffer.size());
    if (size < 0)
      return badInput("{}", zip_file_strerror(member));
    if (std::cmp_greater(size, left))
      return badInput("it unpacks to more than the archive says, so that is damaged");
    left -= size;
    return static_cast<size_t>(size);
  });
}

} // namespace

Expected<Bytes> openUnpacked(const std::string &path) {
  const auto file = TENON_TRY(MappedFile::open(path));
  if (!file->contents().starts_with(gzipMagic))
    return Bytes{file->contents(), file};
  Expected<Bytes> unpacked = gunzip(file->contents());
  if (!unpacked)
    return withContext(unpacked.takeError(), path);
  return unpacked;
}

bool isZip(std::string_view contents) {
  return contents.starts_with("PK\x03\x04") || contents.starts_with("PK\x05\x06");
}

Expected<std::vector<ArchiveMember>> unpackZip(std::string_view contents, std::string_view suffix) {
  const Archive archive = TENON_TRY(openArchive(contents));
  const uint64_t byteLimit = limits::unpackedBytes(contents.size());
  uint64_t total = 0;
  std::vector<std::pair<zip_int64_t, const char *>> wanted;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    const char *name = zip_get_name(archive.get(), index, 0);
    if (!name || !std::string_view(name).ends_with(suffix))
      continue;
    // Members may overlap in the archive, so the limit is on their sum.
    if (__builtin_add_overflow(total, declaredSize(archive.get(), index), &total) || total > byteLimit)
      return tooLarge(byteLimit);
    wanted.emplace_back(index, name);
  }
  std::vector<ArchiveMember> members;
  for (const auto &[index, name] : wanted) {
    Expected<Bytes> bytes = unpackEntry(archive.get(), index);
    if (!bytes)
      return withContext(bytes.takeError(), name);
    members.push_back({name, std::move(*bytes)});
  }
  return members;
}

Expected<std::optional<Bytes>> unpackMember(std::string_view contents, const std::string &name,
                                            uint64_t byteLimit) {
  const Archive archive = TENON_TRY(openArchive(contents));
  const zip_int64_t index = zip_name_locate(archive.get(), name.c_str(), 0);
  if (index < 0)
    return std::nullopt;
  if (declaredSize(archive.get(), index) > byteLimit)
    return withContext(tooLarge(byteLimit), name);
  Expected<Bytes> bytes = unpackEntry(archive.get(), index);
  if (!bytes)
    return withContext(bytes.takeError(), name);
  return *bytes;
}

} // namespace tenon::data
