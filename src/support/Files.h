// Reading files by mapping them, and writing them so that a failure leaves the old contents whole.
#pragma once

#include "support/Error.h"

#include <memory>
#include <string>
#include <string_view>

namespace tenon {

/// A file's bytes, read-only. A pipe or device is read into memory instead of being mapped.
class MappedFile {
public:
  /// The error names the path and the cause, such as that it is missing or a folder.
  static Expected<std::shared_ptr<const MappedFile>> open(const std::string &path);

  MappedFile(const MappedFile &) = delete;
  MappedFile &operator=(const MappedFile &) = delete;
  ~MappedFile();

  std::string_view contents() const { return view; }

private:
  MappedFile() = default;

  std::string_view view;
  std::string copy;
  bool mapped = false;
};

/// Writes to a temporary name beside `path`, which `commit` renames. Without a commit nothing remains.
/// A symbolic link is followed and kept. A pipe or device, such as /dev/null, is written directly.
class OutputFile {
public:
  static Expected<std::unique_ptr<OutputFile>> create(const std::string &path);

  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  Error write(std::string_view bytes);
  /// Writes zeros up to the next multiple of `alignment`.
  Error alignTo(uint64_t alignment);
  uint64_t size() const { return written; }
  Error commit();

private:
  OutputFile() = default;

  std::string path;
  std::string targetPath;
  std::string temporaryPath;
  int descriptor = -1;
  uint64_t written = 0;
};

Error writeFile(const std::string &path, std::string_view contents);

/// A private folder under the system's temporary one, removed with its contents.
class TemporaryFolder {
public:
  static Expected<std::unique_ptr<TemporaryFolder>> create();

  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  std::string pathOf(std::string_view name) const;

private:
  TemporaryFolder() = default;

  std::string path;
};

} // namespace tenon
