// What a model takes and gives.
#pragma once

#include "artefact/ValueInfo.h"

#include <vector>

namespace tenon {

struct Signature {
  std::vector<ValueInfo> inputs, outputs;
  std::vector<std::string> symbolNames;
};

} // namespace tenon
