// Finds each sample's label, and turns class names into numbers.
#pragma once

#include "data/Source.h"

namespace tenon::data {

struct Labelling {
  /// One for each sample; empty if the data has no labels.
  std::vector<int64_t> values;
  Origin origin;
  /// By label. Any may be empty.
  std::vector<std::string> classNames;
  /// Set if only the order of the names numbered the classes: the file or folder that they came from.
  std::string sortedNamesIn;
  /// That of `--classes`.
  std::string classesFile;
};

/// The labels of `sources`, joined: those of `options.labels`, or else their own.
Expected<Labelling> findLabels(llvm::ArrayRef<Source> sources, const DataOptions &options,
                               llvm::ArrayRef<int64_t> classCounts);

/// Joins origins whose items are counted on from one to the next.
Origin joinOrigins(std::vector<std::pair<int64_t, Origin>> sizesAndOrigins);

} // namespace tenon::data
