// How the program ends when it cannot return from `main`: by a signal, a crash, or the lack of a resource.
#pragma once

#include "Commands.h"

namespace tenon::cli {

/// Whatever then goes wrong, the temporary files are removed and the exit code says whose fault it was.
void handleFatalErrors();

/// For `--json`.
void reportFatalErrorsAsJson();

/// The work is done and its result is given. A lack of memory while the process exits changes neither.
void noteFinished(ExitCode code);

/// `cause` is an errno.
[[noreturn]] void stopForStandardOutput(int cause);

} // namespace tenon::cli
