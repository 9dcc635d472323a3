// The inputs that a Sequential or Functional model declares, whether it is outermost or nested.
#pragma once

#include "import/keras/Layer.h"

namespace tenon::keras {

struct DeclaredInput {
  std::string name;
  ElementType type = ElementType::Float32;
  /// A list of extents and nulls, if the model gives one.
  Json shape;
};

inline bool isInput(const Layer &layer) { return layer.className == "InputLayer"; }

Expected<std::vector<DeclaredInput>> declaredInputs(const Layer &model);

} // namespace tenon::keras
