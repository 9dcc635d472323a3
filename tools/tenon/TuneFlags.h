// The options of `tenon tune`, and those of the ranking that `tenon calibrate` shares with it.
#pragma once

#include "Commands.h"

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace tenon::cli {

/// Also rewords the common options that mean something else here.
void addTuneFlags(CLI::App &command, TuneArguments &tune);
void addRankFlags(CLI::App &command, TuneArguments &tune);

} // namespace tenon::cli
