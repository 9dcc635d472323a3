#include "data/TableSource.h"

#include "data/Arrays.h"
#include "data/ImageFolder.h"
#include "data/Words.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <filesystem>

namespace tenon::data {
namespace {

using Columns = llvm::SmallVector<int64_t>;
using SharedTable = std::shared_ptr<const Table>;

bool isNumber(const std::string &cell) { return parseNumber(cell).has_value(); }

/// What a column's cells are.
class Census {
public:
  explicit Census(const Cells &cells = {}) {
    for (const std::string &cell : cells)
      add(cell);
  }

  void add(const std::string &cell) { ++(!isNumber(cell) ? names : parseWhole(cell) ? wholes : fractions); }
  bool holdsWholeNumbers() const { return isMost(wholes) && fractions <= total() / 10; }
  bool holdsNames() const { return isMost(names); }

private:
  int64_t total() const { return wholes + fractions + names; }
  /// Not all, so that one bad label is reported as such.
  bool isMost(int64_t count) const { return count > 0 && 10 * count >= 9 * total() - 9; }

  int64_t wholes = 0, fractions = 0, names = 0;
};

/// Reading a column splits every row, so this reads them all at once.
std::vector<Census> censusOfEachColumn(const Table &table) {
  std::vector<Census> columns(table.width(), Census());
  for (int64_t row = 0; row < table.rowCount(); ++row)
    for (auto [column, cell] : llvm::zip(columns, table.row(row)))
      column.add(cell);
  return columns;
}

bool countsRows(const Cells &cells) {
  const int64_t first = parseWhole(cells.front()).value_or(0);
  return (first == 0 || first == 1) && llvm::all_of(llvm::enumerate(cells), [&](auto entry) {
           return parseWhole(entry.value()) == first + static_cast<int64_t>(entry.index());
         });
}

bool startsWithIndex(const Table &table) {
  if (table.header().empty())
    return false;
  const std::vector<std::string> words = wordsOf(table.header().front());
  return table.header().front().empty() ||
         (words.size() == 1 && llvm::is_contained({"id", "index", "unnamed"}, words.front()));
}

/// Keeps the columns that pass, if any does.
void prefer(Columns &columns, llvm::function_ref<bool(int64_t)> test) {
  if (const Columns passing = llvm::filter_to_vector(columns, test); !passing.empty())
    columns = passing;
}

bool isNamedAsLabels(const Table &table, int64_t column, int likeness) {
  return !table.header().empty() && labelLikeness(table.header()[column]) >= likeness;
}

Error unclearLabels(const Table &table, llvm::ArrayRef<int64_t> columns) {
  return badInput("{}: the labels could be in column {} or {}; say which with --label-column", table.path(),
                  columns.front() + 1, columns.back() + 1);
}

LabelList labelsIn(const SharedTable &table, int64_t column) {
  LabelList labels{.path = table->path(), .texts = table->column(column), .origin = [table](int64_t row) {
                     return table->origin(row);
                   }};
  const std::optional<int64_t> imageColumn = imageColumnOf(*table);
  for (int64_t number = std::ssize(table->header()) - 1; number >= 0 && labels.names.empty(); --number) {
    const std::string &name = table->header()[number];
    const std::vector<std::string> words = wordsOf(name);
    if (llvm::is_contained(words, "name") && (words.size() == 1 || labelLikeness(name) > 0) &&
        imageColumn != number)
      labels.names = table->column(number);
  }
  return labels;
}

/// Among the features, labels are named so, or are at one end.
Expected<std::optional<int64_t>> labelColumnAmong(const Table &table, Columns columns,
                                                  std::optional<int64_t> featureCount) {
  if (featureCount == std::ssize(columns))
    return std::nullopt;
  const Columns named =
      llvm::filter_to_vector(columns, [&](int64_t at) { return isNamedAsLabels(table, at, 2); });
  if (named.size() == 1)
    return named.front();
  if (featureCount != std::ssize(columns) - 1)
    return std::nullopt;
  columns = {columns.front(), columns.back()};
  const Columns ends = columns;
  llvm::erase_if(columns, [&](int64_t at) {
    const Census census(table.column(at));
    return !census.holdsWholeNumbers() && !census.holdsNames();
  });
  if (columns.empty())
    return badInput(
        "{}: the table has one column more than the model takes, but neither the first nor the last "
        "holds labels; say which does with --label-column",
        table.path());
  if (columns.size() > 1) {
    prefer(columns, [&](int64_t at) { return isNamedAsLabels(table, at, 1); });
    prefer(columns, [&](int64_t at) { return Census(table.column(at)).holdsNames(); });
    prefer(columns, [&](int64_t at) { return !llvm::all_equal(table.column(at)); });
  }
  if (columns.size() > 1)
    return unclearLabels(table, ends);
  return columns.front();
}

Expected<Tensor> readFeatures(const Table &table, int64_t row, const Columns &columns, const Extents &shape) {
  const Cells cells = table.row(row);
  Tensor sample(ElementType::Float64, shape);
  for (auto [column, element] : llvm::zip(columns, sample.mutableElements<double>())) {
    const std::optional<double> value = parseNumber(cells[column]);
    if (!value)
      return badInput("{}: column {} {}", table.origin(row), column + 1,
                      cells[column].empty() ? "is empty"
                                            : "holds " + inQuotes(cells[column]) + ", not a number");
    element = *value;
  }
  return sample;
}

Expected<Source> openFeatures(const SharedTable &table, const DataOptions &options, const ValueInfo &input) {
  Extents shape(options.dataShape.begin(), options.dataShape.end());
  const std::optional<int64_t> count =
      shape.empty() ? sampleSizeOf(input) : checkedByteSize(ElementType::UInt8, shape);
  Columns columns = llvm::to_vector(llvm::seq(table->width()));
  if (startsWithIndex(*table) && count != table->width() && table->width() > 1)
    columns.erase(columns.begin());
  std::optional<int64_t> labelColumn;
  const bool labelsAreElsewhere =
      !options.labels.empty() && !llvm::is_contained(options.labels, table->path());
  if (options.labelColumn.empty() || labelsAreElsewhere)
    labelColumn = TENON_TRY(labelColumnAmong(*table, columns, count));
  else
    labelColumn = TENON_TRY(table->findColumn(options.labelColumn));
  llvm::erase(columns, labelColumn.value_or(-1));
  if (columns.empty() || (count && count != std::ssize(columns)))
    return badInput("{}: a row has {} values{}, but a sample of input '{}' has {}", table->origin(0),
                    columns.size(), labelColumn ? " and a label" : "", input.name, count.value_or(1));
  if (shape.empty())
    shape = {std::ssize(columns)};
  Source source{.path = table->path(),
                .size = table->rowCount(),
                .read = [=](int64_t row) { return readFeatures(*table, row, columns, shape); },
                .origin = [table](int64_t row) { return table->origin(row); }};
  if (labelColumn)
    source.labels = labelsIn(table, *labelColumn);
  return source;
}

Expected<Source> openImageList(const SharedTable &table, int64_t column, const DataOptions &options) {
  Cells images = table->column(column);
  for (std::string &image : images) {
    std::ranges::replace(image, '\\', '/');
    image = std::filesystem::path(table->path()).parent_path() / image;
  }
  Source source = sourceOfImages(table->path(), std::move(images));
  source.read = [table, read = source.read](int64_t row) -> Expected<Tensor> {
    Expected<Tensor> image = read(row);
    if (!image)
      return withContext(image.takeError(), table->origin(row));
    return image;
  };
  if (table->width() > 1 && options.labels.empty())
    source.labels = TENON_TRY(labelsOfTable(table, column, options.labelColumn));
  return source;
}

/// Nothing unless the columns are a one-hot matrix, or a single row of labels.
std::optional<LabelList> labelsAcross(const SharedTable &table, const Columns &columns, bool isKeyed) {
  if (columns.size() < 2 || (table->rowCount() == 1 && (isKeyed || !table->header().empty())))
    return std::nullopt;
  std::vector<double> elements;
  for (int64_t row = 0; row < table->rowCount(); ++row) {
    const auto values = llvm::expectedToOptional(readFeatures(*table, row, columns, {std::ssize(columns)}));
    if (!values)
      return std::nullopt;
    llvm::append_range(elements, values->elements<double>());
  }
  const Tensor matrix = Tensor::borrow(ElementType::Float64, {table->rowCount(), std::ssize(columns)},
                                       elements.data(), nullptr);
  std::optional<LabelList> labels = llvm::expectedToOptional(labelsOfArray(table->path(), matrix));
  if (labels && table->rowCount() > 1)
    labels->origin = [table](int64_t row) { return table->origin(row); };
  return labels;
}

} // namespace

Expected<Source> openTable(const std::string &path, const Bytes &bytes, const DataOptions &options,
                           const ValueInfo &input) {
  const SharedTable table = TENON_TRY(Table::read(path, bytes));
  if (const std::optional<int64_t> column = imageColumnOf(*table))
    return openImageList(table, *column, options);
  return openFeatures(table, options, input);
}

std::optional<int64_t> imageColumnOf(const Table &table) {
  for (const int64_t row : {int64_t{0}, table.rowCount() - 1}) {
    const Cells cells = table.row(row);
    if (const auto found = llvm::find_if(cells, hasImageExtension); found != cells.end())
      return found - cells.begin();
  }
  return std::nullopt;
}

Expected<LabelList> labelsOfTable(const SharedTable &table, std::optional<int64_t> keyColumn,
                                  const std::string &choice) {
  if (!choice.empty())
    return labelsIn(table, TENON_TRY(table->findColumn(choice)));
  Columns columns = llvm::to_vector(llvm::seq(table->width()));
  llvm::erase(columns, keyColumn.value_or(-1));
  if (columns.empty())
    return badInput("{}: the table names images, but gives them no labels", table->origin(0));
  prefer(columns, [&](int64_t at) { return at > 0 || !startsWithIndex(*table); });
  if (std::optional<LabelList> labels = labelsAcross(table, columns, keyColumn.has_value()))
    return std::move(*labels);
  prefer(columns, [&](int64_t at) { return isNamedAsLabels(*table, at, 1); });
  if (columns.size() > 1) {
    const std::vector<Census> census = censusOfEachColumn(*table);
    prefer(columns, [&](int64_t at) { return census[at].holdsWholeNumbers(); });
  }
  prefer(columns, [&](int64_t at) { return isNamedAsLabels(*table, at, 2); });
  prefer(columns, [&](int64_t at) { return at > 0 || !countsRows(table->column(at)); });
  if (columns.size() > 1)
    return unclearLabels(*table, columns);
  if (table->width() > 1 && !keyColumn && table->header().empty() && table->rowCount() > 2 &&
      countsRows(table->column(columns.front())))
    return unclearLabels(*table, {0, table->width() - 1});
  return labelsIn(table, columns.front());
}

} // namespace tenon::data
