#include "data/Compressed.h"
#include "fuzz/Format.h"

#include <llvm/Support/Endian.h>
#include <zlib.h>

namespace tenon::parsers {
namespace {

constexpr std::string_view pngMagic = "\x89PNG\r\n\x1a\n";

uint32_t crcOf(std::string_view bytes) {
  return crc32(0, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
}

std::string bigEndian(uint32_t number) { return bytesOfNumber(__builtin_bswap32(number)); }

template <typename... Numbers>
std::string packed(Numbers... numbers) {
  return (bytesOfNumber(numbers) + ...);
}

/// The deflate stream, without zlib's header and checksum.
std::string deflated(std::string_view contents) {
  uLongf size = compressBound(contents.size());
  std::string bytes(size, 0);
  compress(reinterpret_cast<Bytef *>(bytes.data()), &size, reinterpret_cast<const Bytef *>(contents.data()),
           contents.size());
  return bytes.substr(2, size - 6);
}

} // namespace

std::string zipOf(const Members &members) {
  constexpr uint16_t version = 20, none = 0;
  constexpr uint32_t noDate = 0, noAttributes = 0;
  std::string files, directory;
  for (const auto &[name, contents] : members) {
    const auto size = static_cast<uint32_t>(contents.size()), start = static_cast<uint32_t>(files.size());
    const std::string common = packed(version, none, none, noDate, crcOf(contents), size, size,
                                      static_cast<uint16_t>(name.size()), none);
    files += fmt::format("PK\3\4{}{}{}", common, name, contents);
    directory += fmt::format("PK\1\2{}{}{}{}", packed(version), common,
                             packed(none, none, none, noAttributes, start), name);
  }
  const auto count = static_cast<uint16_t>(members.size());
  return files + directory + "PK\5\6" +
         packed(none, none, count, count, static_cast<uint32_t>(directory.size()),
                static_cast<uint32_t>(files.size()), none);
}

Members membersOf(std::string_view zip) {
  Members members;
  if (const auto unpacked = llvm::expectedToOptional(data::unpackZip(zip, "")))
    for (const data::ArchiveMember &member : *unpacked)
      members.emplace_back(member.name, member.bytes.view);
  return members;
}

std::string gzipOf(std::string_view contents) {
  return std::string("\x1f\x8b\x08\0\0\0\0\0\0\3", 10) + deflated(contents) +
         packed(crcOf(contents), static_cast<uint32_t>(contents.size()));
}

std::string pngOf(const Members &chunks) {
  std::string bytes(pngMagic);
  for (const auto &[name, contents] : chunks)
    bytes += fmt::format("{}{}{}{}", bigEndian(contents.size()), name, contents,
                         bigEndian(crcOf(name + contents)));
  return bytes;
}

void mutateZip(std::string &payload, Mutation &mutation) {
  Members members = mutation.oneIn(5) ? Members() : membersOf(payload);
  if (members.empty())
    return mutateBytes(payload, mutation);
  auto &[name, contents] = mutation.oneOf(members);
  if (mutation.oneIn(12))
    members.push_back({name + "_2.npy", contents});
  else if (mutation.oneIn(8))
    mutateText(name, mutation);
  else if (name.ends_with(".h5"))
    mutateInPlace(contents, mutation);
  else
    mutateText(contents, mutation);
  payload = zipOf(members);
}

void mutatePng(std::string &payload, Mutation &mutation) {
  constexpr size_t framing = 12;
  Members chunks;
  for (llvm::StringRef rest = llvm::StringRef(payload).substr(pngMagic.size()); rest.size() >= framing;) {
    const size_t size = llvm::support::endian::read32be(rest.data());
    chunks.emplace_back(rest.substr(4, 4), rest.substr(8, size));
    rest = rest.substr(framing + size);
  }
  if (chunks.empty() || mutation.oneIn(5))
    return mutateBytes(payload, mutation);
  mutateBytes(mutation.oneOf(chunks).second, mutation);
  payload = pngOf(chunks);
}

} // namespace tenon::parsers
