// What the value given for an input tells the importer, as an entry of `ImportOptions::shapes`.
#pragma once

#include "import/onnx/Importer.h"

#include <algorithm>

namespace tenon {

/// The items of a sequence may differ in shape, so they settle only a rank that the model leaves open.
inline std::optional<Extents> shapeGivenBy(const ModelValue &value, const onnx::ModelFacts::Input &input) {
  if (input.hasRank && (isSequence(input.kind) || !value.present))
    return std::nullopt;
  if (value.items.empty())
    return Extents{0};
  return Extents(std::ranges::max(value.items, {}, &Tensor::rank).shape());
}

} // namespace tenon
