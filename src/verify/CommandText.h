// Commands that are printed for a person to paste into a POSIX shell.
#pragma once

#include "verify/Verification.h"

namespace tenon {

/// `text` as one word, in quotes if it needs them.
std::string shellWord(std::string_view text);

/// This program and `arguments`, followed by the options that differ from their defaults, and the threads.
std::string commandText(std::vector<std::string> arguments, const CompileOptions &options, int threads,
                        const GivenLimits &limits);

} // namespace tenon
