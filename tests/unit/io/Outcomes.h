// Unwraps the results of the io library for assertions.
#pragma once

#include "io/TensorProto.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace tenon {

inline NamedTensor succeeded(Expected<NamedTensor> outcome) {
  if (outcome)
    return std::move(*outcome);
  ADD_FAILURE() << takeFailure(outcome.takeError()).message;
  return {};
}

/// The message of an error, which must be blamed on the input.
inline std::string refusal(Error error) {
  if (!error)
    return "accepted";
  Failure failure = takeFailure(std::move(error));
  EXPECT_EQ(failure.blame, Blame::Input);
  return failure.message;
}

inline std::string refusal(Expected<NamedTensor> outcome) { return refusal(outcome.takeError()); }

inline std::vector<double> valuesOf(const Tensor &tensor) {
  std::vector<double> values(tensor.size());
  for (int64_t index = 0; index < tensor.size(); ++index)
    values[index] = tensor.getDouble(index);
  return values;
}

} // namespace tenon
