// How the program ends when it cannot return from `main`: by a signal, a crash, or the lack of a resource.
#pragma once

#include "Commands.h"

namespace tenon::cli {

/// Whatever then goes wrong, the temporary files are removed and the exit code says whose fault it was.
void handleFatalErrors();

/// For `--json`.
void reportFatalErrorsAsJson();

/// `cause` is an errno.
[[noreturn]] void stopForStandardOutput(int cause);

} // namespace tenon::cli
