// Files that may be compressed: gzip streams and zip archives.
#pragma once

#include "support/Error.h"

#include <memory>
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

} // namespace tenon::data
