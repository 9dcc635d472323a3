// What the columns of a table mean: features, labels, or the names of image files.
#pragma once

#include "data/Source.h"
#include "data/Table.h"

namespace tenon::data {

/// Each row is a sample: its numbers, or the image that it names, relative to the table's folder.
Expected<Source> openTable(const std::string &path, const Bytes &bytes, const DataOptions &options,
                           const ValueInfo &input);

/// The first column that holds the names of image files.
std::optional<int64_t> imageColumnOf(const Table &table);

/// The labels in the table's own order. `keyColumn` names the samples, and `choice` is `--label-column`.
Expected<LabelList> labelsOfTable(const std::shared_ptr<const Table> &table, std::optional<int64_t> keyColumn,
                                  const std::string &choice);

} // namespace tenon::data
