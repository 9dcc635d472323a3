#include "profile/Timing.h"

#include <algorithm>

namespace tenon::profile {

double quantile(const std::vector<double> &values, double fraction) {
  if (values.empty())
    return 0;
  return values[std::min(values.size() - 1,
                         static_cast<size_t>(fraction * static_cast<double>(values.size())))];
}

Expected<std::vector<double>> timeRuns(llvm::function_ref<Error()> run, double seconds, size_t atLeast) {
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (times.size() < atLeast || Clock::now() < end) {
    const auto start = Clock::now();
    TENON_CHECK(run());
    times.push_back(milliseconds(Clock::now() - start));
  }
  std::ranges::sort(times);
  return times;
}

} // namespace tenon::profile
