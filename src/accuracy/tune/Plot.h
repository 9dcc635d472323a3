// Draws the trials' speed against their loss.
#pragma once

#include "accuracy/tune/Search.h"

namespace tenon::tune {

/// An SVG file. The points of the Pareto set have their numbers in the tuning file.
std::string plotTrials(const SearchResult &result, double maxLoss, const std::string &title);

} // namespace tenon::tune
