// A text table as people and spreadsheets save it. The separator, and any title and header, are found from
// the text itself. Cells are split on demand, so a large table stays in its mapped file.
#pragma once

#include "data/Compressed.h"

#include <llvm/ADT/StringRef.h>

#include <optional>

namespace tenon::data {

bool isText(const std::string &path, std::string_view contents);

struct Line {
  int64_t number;
  llvm::StringRef text;
};

struct Lines {
  /// Without the blank ones. Their numbers count from 1.
  std::vector<Line> lines;
  std::shared_ptr<const void> owner;
};

/// Reads UTF-8, or UTF-16 with a byte-order mark, with any line ending.
Expected<Lines> readLines(const std::string &path, const Bytes &bytes);

using Cells = std::vector<std::string>;

class Table {
public:
  /// Every row of the result has `width()` cells, and there is at least one.
  static Expected<std::shared_ptr<const Table>> read(const std::string &path, const Bytes &bytes);

  const std::string &path() const { return file; }
  int64_t rowCount() const { return std::ssize(body.lines); }
  int64_t width() const { return columnCount; }
  /// Empty, or a name for each column.
  const Cells &header() const { return names; }
  /// Trimmed and unquoted. Decimal commas have become points.
  Cells row(int64_t number) const;
  Cells column(int64_t number) const;
  /// The file and the row, which is numbered as an editor would.
  std::string origin(int64_t row) const;
  /// The column that `--label-column` means.
  Expected<int64_t> findColumn(const std::string &choice) const;

private:
  Table() = default;
  Cells split(llvm::StringRef line) const;
  void chooseSeparator();
  void findWidth();
  void takeHeading();
  Error scanRows();

  std::string file;
  Lines body;
  Cells names;
  /// Kept, since labels are looked for there.
  Cells firstColumn, lastColumn;
  char separator = ',';
  /// Empty columns to the left of the table.
  int64_t margin = 0;
  int64_t columnCount = 0;
};

} // namespace tenon::data
