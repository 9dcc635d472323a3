// Lists that operators take as inputs (shapes, axes, pads), when they may not be known until a run.
//
// Ranks are static, so such a list becomes a tensor with one entry for each axis. The operator's rule is
// applied to that with ordinary arithmetic, and only the final extents are bound to symbols.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

/// A list as an int64 vector. It fails unless the input is a vector or scalar of int32 or int64.
Result listInput(Emitter &emit, Node &node, size_t index);
/// The length of a list if it is static, and otherwise `fallback`, which is usually from a declared rank.
Expected<int64_t> lengthOf(Value list, std::optional<int64_t> fallback);
/// The rank that the graph declares for the first output, where nothing else can tell it.
Expected<int64_t> requireDeclaredRank(const Node &node);

/// The entries of a list of `count` that are known now, even if it was joined from some that are not.
llvm::SmallVector<std::optional<Dim>> knownEntries(Emitter &emit, Value list, int64_t count);
/// `Emitter::bindExtents`, keeping those entries that are known.
Expected<Shape> extentsOf(Emitter &emit, Value list, int64_t count, std::string_view rule);

/// A list of axes in [0, rank), from one whose entries may count from the end.
Result resolveAxisList(Emitter &emit, Value axes, int64_t rank);
/// `rank` bools that tell which axes a list names.
Result axisMask(Emitter &emit, Value axes, int64_t rank);
/// `fallback`, with `values[i]` as its entry `axes[i]`. The axes are resolved, and must differ.
Result spreadOverAxes(Emitter &emit, Value values, Value axes, llvm::ArrayRef<Dim> fallback);
/// Removes the axes of extent 1 that `mask` marks, leaving `rank` axes of the input's `extents`.
Result dropAxes(Emitter &emit, Value input, Value extents, Value mask, int64_t rank);

} // namespace tenon::onnx
