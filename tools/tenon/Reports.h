// The page that `--report` asks for.
#pragma once

#include "Commands.h"
#include "report/Report.h"

namespace tenon {
struct Diagnosis;
} // namespace tenon

namespace tenon::cli {

/// Fails if the page could not be written, or would replace a file that the command reads.
Error checkReportPath(const Arguments &arguments);
Error writeReport(const Arguments &arguments, const report::Report &report);

/// The first few, and how many more there are.
std::string listBriefly(const std::vector<std::string> &items);

/// `facts` say how the check was made.
report::Report reportOf(const Diagnosis &diagnosis, const std::string &model,
                        std::vector<report::Fact> facts);

} // namespace tenon::cli
