// What a file of data may unpack or decode to. Each limit is far above real data, and docs/limits.md states
// it.
#pragma once

#include <cstdint>

namespace tenon::data::limits {

/// Bytes that a gzip file, or all the arrays of a .npz file, unpack to.
constexpr uint64_t unpackedBytes(uint64_t packedBytes) { return (uint64_t{1} << 30) + 100 * packedBytes; }

/// Samples that are used, labels of one file, and lines of one text. Each takes memory that its bytes do not
/// show.
inline constexpr int64_t items = int64_t{1} << 25;

/// Cells of a table, with those that its short rows leave out.
constexpr int64_t cells(int64_t fileBytes) { return (int64_t{1} << 20) + 64 * fileBytes; }

/// Labels whose names are kept, when a table gives both.
inline constexpr int64_t namedClasses = int64_t{1} << 20;

/// Pixels of an image file. A blank PNG with one bit for each comes closest.
constexpr int64_t pixels(int64_t fileBytes) { return (int64_t{1} << 22) + 8 * 1032 * fileBytes; }

/// Passes of a progressive JPEG over its image. Encoders write about ten.
inline constexpr int jpegScans = 500;

} // namespace tenon::data::limits
