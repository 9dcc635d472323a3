// The graph of layers as SVG. The page's script colours it.
#pragma once

#include "report/Report.h"

namespace tenon::report {

std::string drawGraph(const std::vector<Layer> &layers, std::optional<int64_t> firstBad);

} // namespace tenon::report
