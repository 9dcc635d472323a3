#include "data/Table.h"

#include "data/Limits.h"
#include "data/Words.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include <map>

namespace tenon::data {
namespace {

using llvm::StringRef;

/// The lines that decide a table's form.
constexpr size_t probeCount = 200;
constexpr char noSeparator = '\n';

bool isUtf16(std::string_view text) { return llvm::hasUTF16ByteOrderMark({text.data(), text.size()}); }

StringRef trimmed(StringRef text) {
  constexpr StringRef noBreakSpace = "\u00a0";
  do
    text = text.trim();
  while (text.consume_front(noBreakSpace) || text.consume_back(noBreakSpace));
  return text;
}

/// Takes the cell, but not the separator after it.
std::string takeCell(StringRef &rest, char separator) {
  // Nearly every cell of a large table is a bare number.
  const StringRef bare = rest.take_while(
      [&](char character) { return character > '"' && character <= '~' && character != separator; });
  if (bare.size() == rest.size() || (rest[bare.size()] == separator && (separator != ' ' || !bare.empty()))) {
    rest = rest.drop_front(bare.size());
    return bare.str();
  }
  rest = rest.ltrim(' ');
  std::string cell;
  if (rest.starts_with('"') && rest.drop_front().contains('"'))
    while (rest.consume_front("\"")) {
      cell += rest.take_until([](char character) { return character == '"'; });
      rest = rest.split('"').second;
      if (rest.starts_with('"'))
        cell += '"';
    }
  const StringRef plain =
      rest.take_front(separator == ' ' ? rest.find_first_of(" \t") : rest.find(separator));
  rest = rest.drop_front(plain.size());
  return trimmed(cell.empty() ? plain : StringRef(cell += plain)).str();
}

/// A cell in quotes may go on over a few lines, which lie one after another in memory.
std::vector<Line> joinQuotedLines(llvm::ArrayRef<Line> lines) {
  constexpr size_t mostLines = 20;
  const auto hasOddQuote = [](const Line &line) { return line.text.count('"') % 2 == 1; };
  const auto opensCell = [](StringRef text) {
    return text.starts_with('"') || llvm::any_of(StringRef(",;|\t"), [&](char separator) {
             return text.contains(std::string{separator, '"'});
           });
  };
  std::vector<Line> joined;
  while (!lines.empty()) {
    Line &line = joined.emplace_back(lines.consume_front());
    const llvm::ArrayRef<Line> following = lines.take_front(mostLines);
    if (!hasOddQuote(line) || !opensCell(line.text))
      continue;
    if (const Line *last = llvm::find_if(following, hasOddQuote); last != following.end()) {
      line.text = StringRef(line.text.begin(), last->text.end() - line.text.begin());
      lines = lines.drop_front(last + 1 - lines.begin());
    }
  }
  return joined;
}

/// The cell with its comma as a point, if that makes it a number.
std::optional<std::string> withDecimalPoint(std::string cell) {
  const size_t comma = cell.find(',');
  if (comma == std::string::npos)
    return std::nullopt;
  cell[comma] = '.';
  return parseNumber(cell) ? std::optional(cell) : std::nullopt;
}

Cells withDecimalPoints(Cells cells) {
  for (std::string &cell : cells)
    if (llvm::is_contained(cell, ','))
      cell = withDecimalPoint(cell).value_or(cell);
  return cells;
}

bool isNumber(const std::string &cell) { return parseNumber(cell) || withDecimalPoint(cell); }
bool isImageName(const std::string &cell) { return hasImageExtension(cell); }

/// As in "1,234".
bool mayGroupThousands(StringRef cell) {
  const auto [whole, fraction] = cell.ltrim("+-").split(',');
  return whole.size() <= 3 && !whole.empty() && !whole.starts_with('0') && fraction.size() == 3;
}

/// The most frequent value, the later of equals, and how often it comes.
std::pair<int64_t, int64_t> modeOf(const std::vector<int64_t> &values) {
  std::map<int64_t, int64_t> counts;
  std::pair<int64_t, int64_t> mode{0, 0};
  for (const int64_t value : values)
    if (++counts[value] >= mode.second)
      mode = {value, counts[value]};
  return mode;
}

/// Whether the numbers in the row are 0, 1, 2, ... or 1, 2, 3, ..., as pandas names columns.
bool countsColumns(const Cells &row) {
  Cells numbers;
  llvm::copy_if(row, std::back_inserter(numbers), isNumber);
  const size_t first = !numbers.empty() && numbers.front() == "1" ? 1 : 0;
  return numbers.size() >= 3 && llvm::all_of(llvm::enumerate(numbers), [&](auto entry) {
           return entry.value() == std::to_string(entry.index() + first);
         });
}

/// Tells the rows above a table from its first, by what its columns mostly hold. A row that is only partly
/// wrong counts as data, so that it is reported instead of dropped.
class Kinds {
public:
  Kinds(const std::vector<Cells> &rows, size_t width) : tests(width) {
    // The first rows of a short table may all be its heading.
    const llvm::ArrayRef<Cells> lower = llvm::ArrayRef(rows).drop_front(rows.size() / 2);
    for (size_t column = 0; column < width; ++column)
      for (const auto test : {isNumber, isImageName})
        if (2 * llvm::count_if(lower,
                               [&](const Cells &row) { return column < row.size() && test(row[column]); }) >=
            std::ssize(lower))
          tests[column] = test;
    hasFractions = llvm::any_of(lower, [](const Cells &row) {
      return llvm::any_of(row, [](const std::string &cell) { return isNumber(cell) && !parseWhole(cell); });
    });
  }

  bool areKnown() const { return llvm::any_of(tests, std::identity()); }

  bool isHeading(const Cells &row) const {
    if (row.size() != tests.size())
      return 2 * llvm::count_if(row, isNumber) <= std::ssize(row) && llvm::none_of(row, isImageName);
    size_t typed = 0, fitting = 0;
    for (auto [test, cell] : llvm::zip(tests, row)) {
      typed += test ? 1 : 0;
      fitting += test && test(cell) ? 1 : 0;
    }
    constexpr size_t beyondChance = 8;
    return (typed > 0 && fitting == 0) ||
           (countsColumns(row) && (fitting < typed || hasFractions || row.size() >= beyondChance));
  }

private:
  using Test = bool (*)(const std::string &);

  std::vector<Test> tests;
  bool hasFractions = false;
};

} // namespace

bool isText(const std::string &path, std::string_view contents) {
  const std::string extension = extensionOf(path);
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt")
    return true;
  const auto isControl = [](unsigned char byte) {
    return byte < ' ' && !llvm::isSpace(static_cast<char>(byte));
  };
  return !isRawExtension(extension) &&
         (isUtf16(contents) || llvm::none_of(contents.substr(0, 1 << 16), isControl));
}

Expected<Lines> readLines(const std::string &path, const Bytes &bytes) {
  Lines result{.owner = bytes.owner};
  StringRef rest = bytes.view;
  if (isUtf16(rest)) {
    const auto converted = std::make_shared<std::string>();
    if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef(rest.data(), rest.size()), *converted))
      return badInput("{}: the UTF-16 text is damaged; save it as UTF-8", path);
    result.owner = converted;
    rest = *converted;
  }
  if (rest.contains('\0'))
    return badInput("{}: this is not UTF-8 text; save it as that", path);
  // The end-of-file mark of DOS.
  rest.consume_back("\x1a");
  for (int64_t number = 1; !rest.empty(); ++number) {
    rest.consume_front("\xef\xbb\xbf");
    const StringRef line = rest.take_front(rest.find_first_of("\r\n"));
    rest = rest.drop_front(line.size());
    if (!rest.consume_front("\r\r\n") && !rest.consume_front("\r\n"))
      rest = rest.substr(1);
    if (!trimmed(line).empty())
      result.lines.push_back({number, line});
    if (std::ssize(result.lines) > limits::items)
      return badInput("{}: it has more lines than the limit of {}; split it", path, limits::items);
  }
  return result;
}

Expected<std::shared_ptr<const Table>> Table::read(const std::string &path, const Bytes &bytes) {
  Table table;
  table.file = path;
  table.body = TENON_TRY(readLines(path, bytes));
  table.body.lines = joinQuotedLines(table.body.lines);
  llvm::erase_if(table.body.lines, [](const Line &line) {
    return line.text.starts_with("# ") || line.text.starts_with("sep=") ||
           line.text.find_first_not_of(",;|\t \"#") == StringRef::npos;
  });
  if (table.rowCount() > 0) {
    table.chooseSeparator();
    table.findWidth();
    table.takeHeading();
  }
  if (table.rowCount() == 0)
    return badInput("{}: the table has no rows", path);
  if (table.width() > limits::cells(std::ssize(bytes.view)) / table.rowCount())
    return badInput("{}: the table has {} columns, but its {} rows leave nearly all of them out", path,
                    table.width(), table.rowCount());
  TENON_CHECK(table.scanRows());
  return std::make_shared<const Table>(std::move(table));
}

/// Without the margin, and without empty cells at the end.
Cells Table::split(StringRef line) const {
  Cells cells;
  cells.reserve(columnCount);
  for (; !line.empty(); line = separator == ' ' ? line.ltrim() : line.substr(1))
    cells.push_back(takeCell(line, separator));
  while (!cells.empty() && cells.back().empty())
    cells.pop_back();
  const auto firstFilled = llvm::find_if(cells, [](const std::string &cell) { return !cell.empty(); });
  cells.erase(cells.begin(), cells.begin() + std::min<int64_t>(margin, firstFilled - cells.begin()));
  return cells;
}

/// Commas come late since they may be decimal, and spaces since they may be in names.
void Table::chooseSeparator() {
  const llvm::ArrayRef<Line> lines = llvm::ArrayRef(body.lines).take_front(probeCount);
  const llvm::ArrayRef<Line> lower = lines.drop_front(lines.size() / 2);
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    separator = candidate;
    const auto isDivided = [&](const Line &line) {
      const Cells cells = split(line.text);
      if (candidate == ' ')
        return cells.size() > 1 && (llvm::any_of(cells, isNumber) || isImageName(cells.front()));
      return cells.size() > 1 || line.text.rtrim(' ').ends_with(candidate);
    };
    if (2 * llvm::count_if(lower, isDivided) > std::ssize(lower))
      return;
  }
  separator = noSeparator;
}

void Table::findWidth() {
  std::vector<int64_t> margins, widths;
  for (const Line &line : llvm::ArrayRef(body.lines).take_front(probeCount)) {
    const Cells cells = split(line.text);
    margins.push_back(llvm::find_if(cells, [](const std::string &cell) { return !cell.empty(); }) -
                      cells.begin());
    widths.push_back(std::ssize(cells));
  }
  margin = modeOf(margins).first;
  columnCount = std::max<int64_t>(modeOf(widths).first - margin, 1);
}

void Table::takeHeading() {
  std::vector<Cells> rows;
  for (const Line &line : llvm::ArrayRef(body.lines).take_front(probeCount))
    rows.push_back(split(line.text));
  const Kinds kinds(rows, columnCount);
  auto first = llvm::find_if_not(rows, [&](const Cells &row) { return kinds.isHeading(row); });
  if (!kinds.areKnown()) {
    // Among words alone, only its meaning gives a header away. One that comes again is a class.
    const auto header = llvm::find_if(rows, [&](const Cells &row) {
      return llvm::count(rows, row) == 1 && llvm::any_of(row, [](const std::string &cell) {
               return labelLikeness(cell) == 2 && llvm::none_of(cell, llvm::isDigit);
             });
    });
    if (header != rows.end())
      first = header + 1;
  }
  for (const Cells &row : llvm::make_range(rows.begin(), first))
    if (std::ssize(row) >= columnCount && (names.empty() || llvm::any_of(row, labelLikeness)))
      names = row;
  // The last columns may be filled in only a few rows.
  columnCount = std::max<int64_t>(columnCount, separator == ' ' ? 0 : std::ssize(names));
  if (std::ssize(names) != columnCount)
    names.clear();
  body.lines.erase(body.lines.begin(), body.lines.begin() + (first - rows.begin()));
}

Error Table::scanRows() {
  std::optional<std::pair<int64_t, std::string>> firstComma;
  bool hasPoint = false, hasSureComma = false;
  for (auto [number, line] : llvm::enumerate(body.lines)) {
    const Cells cells = split(line.text);
    if (std::ssize(cells) > columnCount || (std::ssize(cells) < columnCount && names.empty()))
      return badInput("{}: {} has {} cells, but most rows have {}", origin(number), inQuotes(line.text),
                      cells.size(), columnCount);
    firstColumn.push_back(cells.empty() ? "" : cells.front());
    lastColumn.push_back(std::ssize(cells) < columnCount ? "" : cells.back());
    for (const std::string &cell : cells) {
      hasPoint = hasPoint || (cell.find('.') != std::string::npos && parseNumber(cell));
      if (cell.find(',') == std::string::npos || !withDecimalPoint(cell))
        continue;
      hasSureComma |= !mayGroupThousands(cell);
      if (!firstComma)
        firstComma.emplace(number, cell);
    }
  }
  if (firstComma && (hasPoint || !hasSureComma))
    return badInput("{}: the comma in {} may be decimal or may group thousands; write numbers like 1234.5",
                    origin(firstComma->first), inQuotes(firstComma->second));
  return Error::success();
}

Cells Table::row(int64_t number) const {
  Cells cells = split(body.lines[number].text);
  cells.resize(columnCount);
  return withDecimalPoints(std::move(cells));
}

Cells Table::column(int64_t number) const {
  if (number == 0 || number == columnCount - 1)
    return withDecimalPoints(number == 0 ? firstColumn : lastColumn);
  Cells cells;
  for (int64_t index = 0; index < rowCount(); ++index)
    cells.push_back(row(index)[number]);
  return cells;
}

std::string Table::origin(int64_t row) const {
  return fmt::format("{}, row {}", file, body.lines[row].number);
}

Expected<int64_t> Table::findColumn(const std::string &choice) const {
  const auto named = llvm::find_if(names, [&](StringRef name) { return name.equals_insensitive(choice); });
  if (named != names.end())
    return named - names.begin();
  const int64_t number = choice == "first"  ? 1
                         : choice == "last" ? columnCount
                                            : parseWhole(choice).value_or(0);
  if (number >= 1 && number <= columnCount)
    return number - 1;
  return badInput("{}: there is no column {}; give first, last, a number from 1 to {}{}", file,
                  inQuotes(choice), columnCount, names.empty() ? "" : ", or a name from the header");
}

} // namespace tenon::data
