// Checks where a command will write, before it does any work.
#pragma once

#include "Commands.h"

namespace tenon::cli {

bool isReadBy(const Arguments &arguments, const std::string &path);

/// Fails if the file that `option` names could not be written, or is one that another option gives to be
/// read. If it is standard output, the command's text goes to standard error from now on.
Error prepareDestination(const Arguments &arguments, const std::string &option, const std::string &path);

/// The same for a file that holds no model or tensor, and so must replace none.
Error checkDestination(const Arguments &arguments, const std::string &option, const std::string &path);

/// An option, and the file that it names.
using Destination = std::pair<std::string, std::string>;

/// Fails if two would be one file.
Error checkDistinct(llvm::ArrayRef<Destination> destinations);

/// Checks the page, the JUnit file and the predictions.
Error checkReportPaths(const Arguments &arguments);

bool standardOutputIsTaken();

} // namespace tenon::cli
