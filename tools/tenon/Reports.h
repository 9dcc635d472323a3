// The page that `--report` asks for.
#pragma once

#include "Commands.h"
#include "report/Report.h"

namespace tenon {
struct Diagnosis;
struct SuiteResult;
struct Verification;
} // namespace tenon

namespace tenon::cli {

bool isReadBy(const Arguments &arguments, const std::string &path);
/// Fails if the file that `option` names could not be written, or is one that the command reads.
Error checkDestination(const Arguments &arguments, const std::string &option, const std::string &path);
/// Fails if the page or the JUnit file could not be written, or would replace a file that the command reads.
Error checkReportPath(const Arguments &arguments);
/// Does nothing without `--report`.
Error writeReport(const Arguments &arguments, const report::Report &report);

/// The first few, and how many more there are.
std::string listBriefly(const std::vector<std::string> &items);

report::Report reportOf(const Arguments &arguments, const Verification &verification,
                        const Diagnosis &diagnosis);
report::Report reportOf(const Arguments &arguments, const SuiteResult &result);

} // namespace tenon::cli
