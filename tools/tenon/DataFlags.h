// The options of every command that reads a data set.
#pragma once

#include "data/DataOptions.h"

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace tenon::cli {

void addPreprocessingFlags(CLI::App &command, Preprocessing &preprocessing);
/// `--data`, which is required, `--labels`, `--input`, `--limit`, `--batch` and the rest, with preprocessing.
void addDataFlags(CLI::App &command, DataOptions &options);

} // namespace tenon::cli
