// Where a program and its files go. They are written under a temporary name, and moved when all are whole.
//
// A manifest among the weights holds a digest of each file. A later run replaces or removes only the files
// that still match it.
#pragma once

#include "support/Error.h"

#include <filesystem>
#include <map>
#include <memory>

namespace tenon::hpvmc {

class Folder {
public:
  /// `output` is a folder, for hpvm_c.cpp and weights/, or else NAME.cpp, which has NAME_weights/ beside it.
  static Expected<std::unique_ptr<Folder>> create(const std::string &output);

  Folder(const Folder &) = delete;
  Folder &operator=(const Folder &) = delete;
  /// Without a commit nothing remains.
  ~Folder();

  std::filesystem::path sourcePath() const { return home / sourceName; }
  std::filesystem::path weightsPath() const { return home / weightsName; }

  /// These give the temporary path to write. They fail if the final one holds a file that is not Tenon's.
  Expected<std::string> addSource() { return add(sourceName); }
  Expected<std::string> addToWeights(const std::string &name) { return add(weightsName + "/" + name); }

  Error commit();

  /// Puts a file's final path for its temporary one in the message.
  Error withFinalNames(Error error) const;

private:
  Folder() = default;
  Error readManifest();
  Error writeManifest();
  bool isOwn(const std::string &name) const;
  Expected<std::string> add(const std::string &name);

  std::filesystem::path home, staging;
  std::string sourceName = "hpvm_c.cpp", weightsName = "weights";
  /// By path from `home`: the digests of the last run's files, and the names of this run's.
  std::map<std::string, std::string> earlier;
  std::vector<std::string> added;
};

} // namespace tenon::hpvmc
