// The target's options, checked.
#pragma once

#include "support/Error.h"
#include "targets/nvdla/layers/Hardware.h"

#include <tenon/compiler.hpp>

namespace tenon::nvdla::compiler {

struct Settings {
  Hardware hardware;
  bool takesImages = false;
  /// The preprocessing to fold in. Each is empty, one number, or one for each channel.
  std::vector<float> means, deviations;

  bool folds() const { return !means.empty() || !deviations.empty(); }
};

Expected<Settings> readSettings(const CompileOptions &options);

} // namespace tenon::nvdla::compiler
