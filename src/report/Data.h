// A report as the JSON that its page embeds. docs/reports.md lists the keys.
#pragma once

#include "report/Report.h"

namespace tenon::report {

/// The text holds no '<', so it cannot end the script element that holds it.
std::string embeddedJson(const Report &report);

} // namespace tenon::report
