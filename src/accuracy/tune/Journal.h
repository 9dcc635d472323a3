// Keeps each measurement in a file as soon as it is made. The search is a function of its measurements, so a
// later run retraces it at no cost and goes on from where it stopped.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <map>
#include <vector>

namespace tenon::tune {

class Journal {
public:
  static constexpr int formatVersion = 1;
  /// Whatever the measurements depend on, by a name for it such as "data".
  using Context = std::map<std::string, std::string>;

  /// One that is kept in no file.
  Journal() = default;
  /// Takes up the file at `path` if its context is the same, and otherwise starts it anew. Any other kind of
  /// file there is an error.
  static Expected<Journal> open(const std::string &path, const Context &context);

  /// What the file already held.
  size_t resumedCount() const { return resumed; }
  /// The parts of its context that differed, if it was started anew.
  const std::vector<std::string> &changes() const { return changed; }

  /// What was recorded under `key`, or else what `measure` gives, which must be finite.
  Expected<std::vector<double>> numbers(const std::string &key, size_t count,
                                        llvm::function_ref<Expected<std::vector<double>>()> measure);
  Expected<std::string> text(const std::string &key, llvm::function_ref<Expected<std::string>()> measure);

  /// Removes the file.
  Error discard();

private:
  Error load();
  Error save() const;

  std::string path;
  Context context;
  std::map<std::string, std::vector<double>> lists;
  std::map<std::string, std::string> texts;
  size_t resumed = 0;
  std::vector<std::string> changed;
};

} // namespace tenon::tune
