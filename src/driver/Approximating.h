// From the options to the approximation that they ask for.
#pragma once

#include "approximate/Approximation.h"

#include <tenon/compiler.hpp>

namespace tenon {

/// As `--calibration`, it asks for the ranges of the inputs that the model is about to run on.
inline constexpr std::string_view ownInputs = "inputs";

/// Reads the files that the options name, unless they hold an approximation already. Null if there is none.
Expected<std::shared_ptr<const Approximation>> resolveApproximation(const CompileOptions &options);

/// `table`, with every kind of name for the layers of `model`, and in their order.
Expected<CalibrationTable> matchToModel(const CalibrationTable &table, const std::string &model,
                                        const CompileOptions &options);

/// The options that import the model in the same shapes, and leave it exact.
inline CompileOptions exactly(const CompileOptions &options) { return {.shapes = options.shapes}; }

} // namespace tenon
