// The folder that a reduction is written to, which may hold the user's own files.
#pragma once

#include "verify/reduce/Search.h"

namespace tenon::reducer {

/// Fails if the folder holds part of a case, unless an earlier reduction wrote it and it is unchanged.
Error checkFolderIsFree(const std::string &folder);

/// Writes the case, its limits for `tenon test` and its replay command, and returns that command.
Expected<std::string> saveCase(const FailingCase &failing, llvm::ArrayRef<ModelValue> expected,
                               const std::string &folder);

} // namespace tenon::reducer
