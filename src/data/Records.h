// Binary files without a header: CIFAR's batches, and raw elements.
#pragma once

#include "data/Compressed.h"
#include "data/Source.h"

namespace tenon::data {

/// A raw file has the shape and the type of `input`, unless the options give others.
Expected<Source> openRecords(const std::string &path, const Bytes &bytes, const DataOptions &options,
                             const ValueInfo &input);

/// Little-endian integers, of the width that makes `count` of them.
Expected<LabelList> labelsOfRaw(const std::string &path, const Bytes &bytes, int64_t count);

} // namespace tenon::data
