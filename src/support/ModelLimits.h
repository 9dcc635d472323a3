// How large a model may be. Each limit is far above real models, and docs/limits.md states it.
//
// A check comes before the work or the memory that it guards. Its message gives the limit, and blames the
// input.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::limits {

/// Bytes of one tensor whose shape is static. The sum over `operations` of them cannot overflow.
inline constexpr int64_t tensorBytes = int64_t{1} << 40;
/// Axes of one tensor.
inline constexpr size_t rank = 64;

/// Subgraphs and calls of functions inside one another. Their walks recurse.
inline constexpr int graphDepth = 64;
/// Brackets inside one another in a .mlir file, whose parser recurses.
inline constexpr int bracketDepth = 256;

/// Nodes of a graph and its subgraphs, once each call of a function is replaced by its body.
inline constexpr int64_t nodes = 1'000'000;
/// Calls of a Keras model's layers, and the nodes that they become. These are built before they are counted.
inline constexpr int64_t kerasNodes = 200'000;
/// Bytes of the nodes, attributes and names that calls copy, or of the text that a .mlir alias stands for.
inline constexpr int64_t inlinedBytes = int64_t{1} << 28;
/// Operations of the tn dialect that the nodes become.
inline constexpr int64_t operations = 4'000'000;

/// Bytes of all the constants that a file describes without holding them: sparse tensors and repeated values.
inline constexpr int64_t describedBytes = int64_t{1} << 31;

/// The elements that folding constants may add, and the operations that it may do, beyond an allowance in
/// step with the model's own constants. What is left is computed in each run.
inline constexpr int64_t foldedElements = int64_t{1} << 24;
inline constexpr int64_t foldedOperations = int64_t{1} << 32;

/// Symbolic dimensions of one model.
inline constexpr int64_t symbols = 1 << 20;
/// Terms of the polynomial for a tensor's element count.
inline constexpr size_t shapeTerms = 1024;
/// Terms of one dimension, and the numbers, symbols and operators that spell it.
inline constexpr size_t dimensionTerms = 64, dimensionSteps = 2048;

} // namespace tenon::limits
