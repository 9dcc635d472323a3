// Finds the hardware operations that do a rearrangement.
//
// The hardware moves whole atoms, and steps along a row one atom at a time, but the distance between rows is
// free. So each atom of the result is sorted by how it is made from the source, and atoms that are made alike
// are covered with rectangles. A rectangle one pixel wide, with short rows, interleaves columns.
#pragma once

#include "targets/nvdla/layers/Network.h"

#include <span>

namespace tenon::nvdla::compiler {

/// `indices` is as in an `Arrangement`. The channels of a pixel must come from one image. The pieces' views
/// name no maps yet.
Result<std::vector<Piece>> planPieces(const Extent &from, const Extent &to, std::span<const int32_t> indices,
                                      const Hardware &hardware);

} // namespace tenon::nvdla::compiler
