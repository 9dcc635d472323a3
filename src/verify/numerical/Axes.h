// Shapes of any rank, and axes of them.
#pragma once

#include "verify/numerical/Sketch.h"

namespace tenon::numerical {

/// One axis is long and the others short. Weights share the axes from `firstShared` to before `endShared`.
Sizes chooseShape(Sketch &sketch, int64_t rank, int64_t firstShared = 0, int64_t endShared = 0);
/// `axis`, perhaps counted from the end.
int64_t spellAxis(Choices &choose, int64_t axis, int64_t rank);
/// "size0", "size1", ...
std::string onAxis(std::string_view name, size_t axis);
/// The shape of a tensor that has one entry for each channel of an image.
Sizes byChannel(const Size &channels, size_t spatialRank);

} // namespace tenon::numerical
