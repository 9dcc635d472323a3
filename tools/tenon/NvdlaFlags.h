// The options for accelerators, which every command has.
#pragma once

#include <tenon/compiler.hpp>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace tenon::cli {

/// All but `--config`, which also says how to run a loadable, go in `compilingGroup`.
void addNvdlaFlags(CLI::App &command, CompileOptions &options, const std::string &compilingGroup);
/// Gives `--target nvdla` the precision that the other options imply, if the line names none.
void chooseNvdlaPrecision(const CLI::App &command, CompileOptions &options);

} // namespace tenon::cli
