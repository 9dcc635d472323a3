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

/// Does nothing without `--report`.
Error writeReport(const Arguments &arguments, const report::Report &report);

/// The first few, and how many more there are.
std::string listBriefly(const std::vector<std::string> &items);

report::Report reportOf(const Arguments &arguments, const Verification &verification,
                        const Diagnosis &diagnosis);
report::Report reportOf(const Arguments &arguments, const SuiteResult &result);

} // namespace tenon::cli
