// Lists of names, one on each line. Among words alone a title is hard to tell from an entry, so a line is
// taken for one only if the list is too long by it.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/ArrayRef.h>

#include <string>
#include <vector>

namespace tenon::data {

/// Whether the first `count` lines are few, and each could be a title or a header of the rest.
bool startsWithHeading(llvm::ArrayRef<std::string> lines, int64_t count);

/// The names in a `--classes` file, by label. `labels` are those of the samples, as they are written, and
/// `classCounts` the numbers of classes that the model may have, if any is known.
Expected<std::vector<std::string>> readClassNames(const std::string &path, llvm::ArrayRef<std::string> labels,
                                                  llvm::ArrayRef<int64_t> classCounts);

} // namespace tenon::data
