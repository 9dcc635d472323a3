// Files that may be compressed: gzip streams and zip archives.
#pragma once

#include "support/Error.h"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::data {

struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// Maps the file. If it is gzipped, what it holds is unpacked into a temporary file, which is mapped instead.
Expected<Bytes> openUnpacked(const std::string &path);

struct ArchiveMember {
  std::string name;
  Bytes bytes;
};

bool isZip(std::string_view contents);
/// The members whose names end in `suffix`, unpacked likewise.
Expected<std::vector<ArchiveMember>> unpackZip(std::string_view contents, std::string_view suffix);
/// The member of that name, if there is one. It may unpack to `byteLimit` bytes.
Expected<std::optional<Bytes>> unpackMember(std::string_view contents, const std::string &name,
                                            uint64_t byteLimit);

} // namespace tenon::data
