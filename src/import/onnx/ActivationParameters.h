// The attributes of ONNX's activations, with their defaults.
#pragma once

#include "import/onnx/Model.h"

#include <array>
#include <cfloat>

namespace tenon::onnx {

struct ActivationParameter {
  /// Empty for one that the activation lacks.
  Name attribute;
  float fallback = 0;
};

using ActivationParameters = std::array<ActivationParameter, 2>;

inline ActivationParameters activationParameters(Name type) {
  static constexpr std::array<std::pair<Name, ActivationParameters>, 8> rows{{
      {"Celu", {{{"alpha", 1}}}},
      {"Clip", {{{"min", -FLT_MAX}, {"max", FLT_MAX}}}},
      {"Elu", {{{"alpha", 1}}}},
      {"HardSigmoid", {{{"alpha", 0.2F}, {"beta", 0.5F}}}},
      {"LeakyRelu", {{{"alpha", 0.01F}}}},
      {"Selu", {{{"alpha", 1.6732632F}, {"gamma", 1.050701F}}}},
      {"Swish", {{{"alpha", 1}}}},
      {"ThresholdedRelu", {{{"alpha", 1}}}},
  }};
  for (const auto &[name, parameters] : rows)
    if (name == type)
      return parameters;
  return {};
}

} // namespace tenon::onnx
