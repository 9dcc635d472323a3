// Calibrates a model on a data set.
#pragma once

#include "approximate/Histogram.h"
#include "data/DataSet.h"

#include <tenon/compiler.hpp>

#include <functional>

namespace tenon {

/// Of `options`, only the shapes matter. `onProgress` gets the samples done and in all, and stops the work
/// with an error by returning false.
Expected<CalibrationTable> calibrate(const std::string &model, const CompileOptions &options, int threads,
                                     const DataSet &data, const RangeMethod &method = {},
                                     const std::function<bool(int64_t, int64_t)> &onProgress = {});

} // namespace tenon
