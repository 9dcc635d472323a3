// The time and the rate of each step of an artefact's schedule.
#pragma once

#include "artefact/LoadedArtefact.h"
#include "profile/Peak.h"

#include <nlohmann/json_fwd.hpp>

namespace tenon::profile {

struct StepProfile {
  std::vector<std::string> nodes, operations;
  std::string kernel, resultType;
  /// The steps whose results it reads.
  std::vector<int64_t> after;
  /// In one run: many in a loop, and none in a branch that is not taken.
  int64_t calls = 0;
  /// Of one call.
  double medianMilliseconds = 0;
  /// Empty if it does no arithmetic, or an amount that depends on the data.
  std::optional<double> gigaflops, shareOfPeak;

  double totalMilliseconds() const { return medianMilliseconds * static_cast<double>(calls); }
};

struct Profile {
  Peak peak;
  std::vector<StepProfile> steps;
};

/// Runs the artefact, to which `inputs` are bound, for `seconds`. Reading the clock between kernels takes
/// time, so these runs should not be the ones that time the whole.
Expected<Profile> measureProfile(LoadedArtefact &artefact, llvm::ArrayRef<Tensor> inputs, double seconds);

/// The times alone, without rates.
Expected<std::vector<StepProfile>> measureSteps(LoadedArtefact &artefact, double seconds);

/// The artefact's own record of each step, with what was measured.
nlohmann::ordered_json describeSteps(const Profile &profile, const LoadedArtefact &artefact);

} // namespace tenon::profile
