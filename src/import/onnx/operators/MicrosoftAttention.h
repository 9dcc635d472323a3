// What ONNX Runtime's attention operators share.
#pragma once

#include "import/onnx/operators/Heads.h"

namespace tenon::onnx {

struct Heads {
  Value query, key, value;
};

/// A scale of zero asks for the default.
std::optional<double> readScale(Node &node);
/// Cuts the last axis into parts of the three sizes.
Expected<Heads> unpack(Emitter &emit, Value packed, const std::array<Dim, 3> &sizes);
Expected<Heads> splitAll(Emitter &emit, const Heads &tokens, int64_t queryHeads, int64_t keyHeads);
/// Rotates as many pairs as the tables have columns.
Result rotateAt(Emitter &emit, Value x, const Term &positions, Value cosines, Value sines, bool interleaved);

} // namespace tenon::onnx
