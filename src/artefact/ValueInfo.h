// An input or output of an artefact, or a value that its partitions pass on.
#pragma once

#include "support/Dim.h"
#include "support/ElementType.h"

#include <string>

namespace tenon {

struct ValueInfo {
  std::string name;
  ElementType type;
  Shape shape;
};

} // namespace tenon
