// What goes beyond one `OutputFile`: checking a destination before the work, and replacing several files as
// one.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <string>

namespace tenon {

/// Fails as `OutputFile::create` would. It leaves nothing, and does not open a pipe.
Error checkCanWrite(const std::string &path);

/// Fails unless files could be written in the folder, which is made later if it is missing.
Error checkCanWriteIn(const std::string &folder);

/// From now on `MappedFile` refuses the file that is at `path`, since the output of `option` will replace it.
/// This finds the inputs that only other inputs name, such as a model's external data. Call it before any
/// thread starts.
void forbidReading(const std::string &path, const std::string &option);

/// Makes `folder` if it is missing, and calls `write`. The files that this commits take their places only
/// once all are whole, so it cannot read them back. After a failure, a folder that was made for them is gone
/// too.
Error writeTogether(const std::string &folder, llvm::function_ref<Error()> write);

} // namespace tenon
