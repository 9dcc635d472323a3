#include "data/Labels.h"

#include "data/Arrays.h"
#include "data/ClassList.h"
#include "data/Limits.h"
#include "data/Records.h"
#include "data/TableSource.h"
#include "data/Words.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

#include <map>
#include <set>

namespace tenon::data {
namespace {

using llvm::StringRef;

/// Above it, a label is surely something else, and a table of classes would not fit in memory.
constexpr int64_t maxLabel = 1 << 24;

/// Finds an image by as much of the end of its path as tells it from the others, with or without extension.
class ImageIndex {
public:
  explicit ImageIndex(llvm::ArrayRef<std::string> images) {
    for (auto [number, image] : llvm::enumerate(images))
      for (StringRef tail = image; !tail.empty(); tail = tail.split('/').second)
        for (const StringRef key : {tail, tail.rsplit('.').first})
          byTail[key.str()].insert(static_cast<int64_t>(number));
  }

  std::set<int64_t> find(std::string name) const {
    std::ranges::replace(name, '\\', '/');
    for (StringRef tail = name; !tail.empty(); tail = tail.split('/').second)
      if (const auto found = byTail.find(tail.str()); found != byTail.end())
        return found->second;
    return {};
  }

private:
  std::map<std::string, std::set<int64_t>> byTail;
};

/// Puts the labels in the order of the images.
Expected<LabelList> matchToImages(const LabelList &labels, const Cells &keys, const Source &samples,
                                  const ImageIndex &index) {
  std::vector<int64_t> rows(samples.size, -1);
  for (auto [row, key] : llvm::enumerate(keys)) {
    const std::set<int64_t> found = index.find(key);
    if (found.size() != 1)
      return badInput("{}: {} has {} image {}", labels.origin(row), samples.path,
                      found.empty() ? "no" : "more than one", inQuotes(key));
    if (const int64_t earlier = std::exchange(rows[*found.begin()], row); earlier >= 0)
      return badInput("{}: {} already has a label, from {}", labels.origin(row), inQuotes(key),
                      labels.origin(earlier));
  }
  if (const auto missing = llvm::find(rows, -1); missing != rows.end())
    return badInput("{} has {} labels, but {} has {} images; no row names {}", labels.path, labels.size(),
                    samples.path, samples.size, samples.images[missing - rows.begin()]);
  LabelList ordered{.path = labels.path,
                    .origin = [rows, origin = labels.origin](int64_t at) { return origin(rows[at]); }};
  for (const int64_t row : rows) {
    ordered.texts.push_back(labels.texts[row]);
    if (!labels.names.empty())
      ordered.names.push_back(labels.names[row]);
  }
  return ordered;
}

/// Labels without file names follow the images' order, which is unclear if "10.png" comes before "2.png".
Error checkOrderIsClear(const std::string &path, const Source &samples) {
  const auto letters = [](std::string name) {
    llvm::erase_if(name, llvm::isDigit);
    return name;
  };
  if (llvm::sys::fs::is_directory(samples.path))
    for (auto [one, next] :
         llvm::zip(samples.images, llvm::drop_begin(samples.images, samples.images.empty() ? 0 : 1)))
      if (letters(one) == letters(next) && StringRef(one).compare_numeric(next) > 0)
        return badInput("{}: the labels do not name their images, and {} could come before or after {}; put "
                        "each file's name before its label",
                        path, one, next);
  return Error::success();
}

/// A table cannot tell a title from the names below it, but the number of samples can.
LabelList withoutHeading(LabelList labels, int64_t sampleCount) {
  const int64_t surplus = labels.size() - sampleCount;
  if (llvm::any_of(labels.texts, parseNumber) || !startsWithHeading(labels.texts, surplus))
    return labels;
  return {.path = labels.path,
          .texts = {labels.texts.begin() + surplus, labels.texts.end()},
          .origin = [surplus, origin = labels.origin](int64_t row) { return origin(row + surplus); }};
}

Expected<LabelList> labelsOfText(const std::string &path, const Bytes &bytes, const Source &samples,
                                 const std::string &choice) {
  const auto table = TENON_TRY(Table::read(path, bytes));
  std::optional<int64_t> keyColumn = imageColumnOf(*table);
  const ImageIndex index(samples.images);
  if (!keyColumn && table->width() > 1 &&
      llvm::all_of(table->column(0), [&](const std::string &key) { return index.find(key).size() == 1; }))
    keyColumn = 0;
  LabelList labels = TENON_TRY(labelsOfTable(table, keyColumn, choice));
  if (!keyColumn || samples.images.empty()) {
    TENON_CHECK(checkOrderIsClear(path, samples));
    return table->width() == 1 ? withoutHeading(std::move(labels), samples.size) : labels;
  }
  return matchToImages(labels, table->column(*keyColumn), samples, index);
}

Expected<LabelList> readLabels(const std::string &argument, const Source &samples,
                               const std::string &choice) {
  if (samples.labels && llvm::sys::fs::equivalent(argument, samples.path))
    return *samples.labels;
  const auto [path, member] = splitMember(argument);
  const Bytes bytes = TENON_TRY(openUnpacked(path));
  const std::optional<Tensor> array = TENON_TRY(decodeArray(path, bytes));
  if (!array && !isZip(bytes.view) && isText(path, bytes.view))
    return labelsOfText(path, bytes, samples, choice);
  TENON_CHECK(checkOrderIsClear(path, samples));
  if (array)
    return labelsOfArray(path, *array);
  return isZip(bytes.view) ? labelsOfNpz(path, member, bytes) : labelsOfRaw(path, bytes, samples.size);
}

Error checkCounts(const LabelList &labels, const Source &samples) {
  if (labels.size() == samples.size)
    return Error::success();
  return badInput("{} has {} labels, but {} has {} samples; {} has no {}", labels.path, labels.size(),
                  samples.path, samples.size,
                  labels.size() < samples.size ? samples.origin(labels.size()) : labels.origin(samples.size),
                  labels.size() < samples.size ? "label" : "sample");
}

std::string joinPaths(const std::string &first, const std::string &next) {
  return first.empty() ? next : first + " + " + next;
}

/// Only to be counted and named, not read.
Source joinSources(llvm::ArrayRef<Source> sources) {
  Source joined;
  std::vector<std::pair<int64_t, Origin>> origins;
  for (const Source &source : sources) {
    joined.path = joinPaths(joined.path, source.path);
    joined.size += source.size;
    llvm::append_range(joined.images, source.images);
    origins.emplace_back(source.size, source.origin);
  }
  if (std::ssize(joined.images) != joined.size)
    joined.images.clear();
  if (sources.size() > 3)
    joined.path = "--data";
  joined.origin = joinOrigins(std::move(origins));
  return joined;
}

LabelList joinLists(llvm::ArrayRef<LabelList> lists) {
  LabelList joined;
  std::vector<std::pair<int64_t, Origin>> origins;
  for (const LabelList &list : lists) {
    joined.path = joinPaths(joined.path, list.path);
    llvm::append_range(joined.texts, list.texts);
    llvm::append_range(joined.folders, list.folders);
    llvm::append_range(joined.names, list.names);
    joined.names.resize(joined.texts.size());
    origins.emplace_back(list.size(), list.origin);
  }
  joined.origin = joinOrigins(std::move(origins));
  return joined;
}

Expected<std::optional<LabelList>> ownLabels(const Source &source, const std::string &choice) {
  const std::string inside = StringRef(source.path).rtrim('/').str() + "/labels.csv";
  if (llvm::sys::fs::is_regular_file(inside))
    return TENON_TRY(readLabels(inside, source, choice));
  return source.labels;
}

Expected<std::optional<LabelList>> gatherLabels(llvm::ArrayRef<Source> sources, const DataOptions &options) {
  std::vector<LabelList> lists;
  if (!options.labels.empty() && options.labels.size() != sources.size()) {
    const Source all = joinSources(sources);
    for (const std::string &path : options.labels)
      lists.push_back(TENON_TRY(readLabels(path, all, options.labelColumn)));
    LabelList joined = joinLists(lists);
    TENON_CHECK(checkCounts(joined, all));
    return joined;
  }
  for (auto [number, source] : llvm::enumerate(sources)) {
    std::optional<LabelList> list;
    if (options.labels.empty())
      list = TENON_TRY(ownLabels(source, options.labelColumn));
    else
      list = TENON_TRY(readLabels(options.labels[number], source, options.labelColumn));
    if (!list)
      return std::nullopt;
    TENON_CHECK(checkCounts(*list, source));
    lists.push_back(std::move(*list));
  }
  return joinLists(lists);
}

/// A line such as "n01440764 tench" is also known by its first word. A name that comes twice maps to -1.
std::map<std::string, int64_t> numbersByName(llvm::ArrayRef<std::string> names) {
  std::map<std::string, int64_t> whole, firstWords;
  for (auto [number, name] : llvm::enumerate(names))
    for (const auto &[map, key] :
         {std::pair{&whole, name}, {&firstWords, name.substr(0, name.find_first_of(" \t,"))}})
      if (const auto [entry, isNew] = map->emplace(key, number); !isNew)
        entry->second = -1;
  whole.merge(firstWords);
  return whole;
}

Expected<int64_t> numberOf(const LabelList &list, int64_t index, const std::map<std::string, int64_t> &byName,
                           const std::string &classesPath) {
  const std::string &text = list.texts[index];
  const auto named = byName.find(text);
  const std::optional<int64_t> number = parseWhole(text);
  if (text.empty())
    return badInput("{}: the label is missing", list.origin(index));
  // A number in a table is the label itself, but a folder's name may be any word.
  if (named != byName.end() && named->second >= 0 && (!number || !list.folders.empty()))
    return named->second;
  if (number && (*number < 0 || *number > maxLabel))
    return badInput("{}: the label {} is out of range; classes count from 0", list.origin(index), text);
  if (number)
    return *number;
  if (!classesPath.empty())
    return badInput("{}: the label {} is {} {}", list.origin(index), inQuotes(text),
                    named == byName.end() ? "not a line of" : "on several lines of", classesPath);
  return badInput("{}: the label {} is not a whole number", list.origin(index), inQuotes(text));
}

} // namespace

Expected<Labelling> findLabels(llvm::ArrayRef<Source> sources, const DataOptions &options,
                               llvm::ArrayRef<int64_t> classCounts) {
  const std::optional<LabelList> list = TENON_TRY(gatherLabels(sources, options));
  Labelling labelling{.classesFile = options.classes};
  if (!options.classes.empty())
    labelling.classNames =
        TENON_TRY(readClassNames(options.classes, list ? list->texts : Cells(), classCounts));
  if (!list)
    return labelling;
  labelling.origin = list->origin;
  const bool areNames = list->folders.empty() ? llvm::none_of(list->texts, parseNumber)
                                              : !llvm::all_of(list->texts, parseWhole);
  if (areNames && options.classes.empty()) {
    std::set<std::string> sorted(list->texts.begin(), list->texts.end());
    sorted.insert(list->folders.begin(), list->folders.end());
    labelling.classNames.assign(sorted.begin(), sorted.end());
    labelling.sortedNamesIn = list->path;
  }
  const std::map<std::string, int64_t> byName = numbersByName(labelling.classNames);
  for (int64_t index = 0; index < list->size(); ++index)
    labelling.values.push_back(TENON_TRY(numberOf(*list, index, byName, options.classes)));
  if (labelling.classNames.empty())
    for (auto [value, name] : llvm::zip(labelling.values, list->names))
      if (!name.empty() && value < limits::namedClasses) {
        labelling.classNames.resize(std::max<size_t>(labelling.classNames.size(), value + 1));
        labelling.classNames[value] = name;
      }
  return labelling;
}

Origin joinOrigins(std::vector<std::pair<int64_t, Origin>> sizesAndOrigins) {
  return [parts = std::move(sizesAndOrigins)](int64_t index) {
    auto part = parts.begin();
    for (; index >= part->first; ++part)
      index -= part->first;
    return part->second(index);
  };
}

} // namespace tenon::data
