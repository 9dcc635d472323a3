// The numerical suite: for each family of layers, the property that every model of it passes `verify`.
#pragma once

#include "verify/Suite.h"

namespace tenon {

/// Four cases for each family, named as in "conv/dynamic/constant". With `options.replay`, only the case that
/// it names, which then checks that one model.
Expected<std::vector<SuiteCase>> numericalSuite(const SuiteOptions &options);

} // namespace tenon
