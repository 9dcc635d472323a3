#include "data/Arrays.h"

#include "data/Limits.h"
#include "data/Words.h"
#include "io/Npy.h"
#include "io/RawElements.h"
#include "io/TensorFile.h"

#include <fmt/ranges.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <map>

namespace tenon::data {
namespace {

std::optional<ElementType> idxType(char code) {
  using enum ElementType;
  const std::map<char, ElementType> types{{0x08, UInt8}, {0x09, Int8},    {0x0b, Int16},
                                          {0x0c, Int32}, {0x0d, Float32}, {0x0e, Float64}};
  const auto found = types.find(code);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

/// Two zero bytes, the type, the rank, the extents and the elements, all big-endian.
Expected<Tensor> decodeIdx(const Bytes &bytes, ElementType type) {
  const size_t rank = static_cast<uint8_t>(bytes.view[3]);
  if (bytes.view.size() < 4 + 4 * rank)
    return badInput("the idx header is cut short");
  Extents shape;
  for (size_t axis = 0; axis < rank; ++axis)
    shape.push_back(llvm::support::endian::read32be(&bytes.view[4 + 4 * axis]));
  const Tensor stored = TENON_TRY(tensorOverBytes(type, shape, bytes.view.substr(4 + 4 * rank), bytes.owner));
  return byteSizeOf(type) == 1 ? stored : withBytesSwapped(stored);
}

Expected<std::optional<Tensor>> decodeByKind(const std::string &path, const Bytes &bytes) {
  const std::string extension = extensionOf(path);
  if (bytes.view.starts_with(npyMagic) || extension == ".npy")
    return TENON_TRY(decodeNpy(bytes.view, bytes.owner));
  if (extension == ".pb")
    return TENON_TRY(decodeTensorProto(bytes.view, bytes.owner, path)).tensor;
  if (bytes.view.size() < 4 || bytes.view[0] != 0 || bytes.view[1] != 0 || bytes.view[3] == 0)
    return std::nullopt;
  const std::optional<ElementType> type = idxType(bytes.view[2]);
  if (!type)
    return std::nullopt;
  Expected<Tensor> array = decodeIdx(bytes, *type);
  // Raw elements can begin like an idx file by chance.
  if (!array && isRawExtension(extension))
    return llvm::expectedToOptional(std::move(array));
  return TENON_TRY(std::move(array));
}

bool isOneSample(const Tensor &array, const ValueInfo &input) {
  const llvm::ArrayRef<int64_t> shape = array.shape();
  if (shape.size() + 1 != input.shape.size() || sampleSizeOf(input) == elementCount(shape.drop_front()))
    return false;
  if (shape.size() == 3 && (shape[0] == 3 || shape[2] == 3) && (input.shape[1] == 3 || input.shape[3] == 3))
    return true;
  return sampleSizeOf(input) == array.size();
}

using Members = std::map<std::string, Bytes>;

Expected<Members> membersOf(const std::string &path, const Bytes &bytes) {
  constexpr std::string_view suffix = ".npy";
  Expected<std::vector<ArchiveMember>> unpacked = unpackZip(bytes.view, suffix);
  if (!unpacked)
    return withContext(unpacked.takeError(), path);
  Members members;
  for (const ArchiveMember &member : *unpacked)
    members.emplace(member.name.substr(0, member.name.size() - suffix.size()), member.bytes);
  if (members.empty())
    return badInput("{}: the archive holds no .npy array; unpack it, or save a spreadsheet as CSV", path);
  return members;
}

std::string listOf(const Members &members) {
  return fmt::format("'{}'", fmt::join(llvm::make_first_range(members), "', '"));
}

Expected<Tensor> arrayNamed(const std::string &path, const Members &members, const std::string &name) {
  const auto found = members.find(name);
  if (found == members.end())
    return badInput("{}: there is no array '{}', only {}", path, name, listOf(members));
  Expected<Tensor> array = decodeNpy(found->second.view, found->second.owner);
  if (!array)
    return withContext(array.takeError(), path + ":" + name);
  return array;
}

using Test = llvm::function_ref<bool(const std::string &name, const Tensor &array)>;

/// Applies each test in turn to the numeric arrays, ignoring one that none passes.
std::vector<std::string> narrow(const Members &members, Test required,
                                std::initializer_list<Test> preferred) {
  std::map<std::string, Tensor> left;
  for (const auto &[name, bytes] : members)
    if (const auto array = llvm::expectedToOptional(decodeNpy(bytes.view, bytes.owner)))
      if (array->rank() > 0 && required(name, *array))
        left.emplace(name, *array);
  for (const Test test : preferred)
    if (llvm::any_of(left, [&](const auto &entry) { return test(entry.first, entry.second); }))
      std::erase_if(left, [&](const auto &entry) { return !test(entry.first, entry.second); });
  const auto names = llvm::make_first_range(left);
  return {names.begin(), names.end()};
}

bool namesLabels(const std::string &name, const Tensor & /*array*/) { return labelLikeness(name) > 0; }
bool isList(const std::string & /*name*/, const Tensor &array) { return array.rank() == 1; }

/// Empty unless one array stands out, as "y_test" does for "x_test".
std::string labelsBeside(const Members &members, const std::string &samples, int64_t count) {
  const auto fits = [&](const std::string &name, const Tensor &array) {
    return name != samples && (namesLabels(name, array) || (members.size() == 2 && isList(name, array)));
  };
  const auto sharesWord = [&](const std::string &name, const Tensor & /*array*/) {
    return llvm::any_of(wordsOf(name),
                        [&](const std::string &word) { return llvm::is_contained(wordsOf(samples), word); });
  };
  const auto isAsLong = [&](const std::string & /*name*/, const Tensor &array) {
    return array.shape()[0] == count;
  };
  const std::vector<std::string> names = narrow(members, fits, {sharesWord, isAsLong});
  return names.size() == 1 ? names.front() : "";
}

Expected<std::string> theOnly(const std::vector<std::string> &names, const std::string &path,
                              const Members &members, std::string_view role) {
  if (names.size() == 1 || members.size() == 1)
    return names.empty() ? members.begin()->first : names.front();
  return badInput("{}: which of {} holds the {}? Name it, as in {}:{}", path, listOf(members), role, path,
                  names.empty() ? members.begin()->first : names.front());
}

} // namespace

Expected<std::optional<Tensor>> decodeArray(const std::string &path, const Bytes &bytes) {
  Expected<std::optional<Tensor>> array = decodeByKind(path, bytes);
  if (!array)
    return withContext(array.takeError(), path);
  return array;
}

Expected<Source> sourceOfArray(const std::string &path, const Tensor &array, const DataOptions &options,
                               const ValueInfo &input) {
  const bool isSingle = array.rank() == 0 || isOneSample(array, input);
  Extents shape(array.shape().drop_front(isSingle ? 0 : 1));
  if (elementCount(shape) == 0)
    return badInput("{}: the samples of {} are empty", path, array.describe());
  if (shape.size() == 1 && checkedByteSize(ElementType::UInt8, options.dataShape) == shape[0] &&
      !options.dataShape.empty())
    shape.assign(options.dataShape.begin(), options.dataShape.end());
  const auto read = [owner = std::make_shared<Tensor>(array), shape](int64_t index) -> Expected<Tensor> {
    const int64_t size = elementCount(shape) * static_cast<int64_t>(byteSizeOf(owner->type()));
    return Tensor::borrow(owner->type(), shape, owner->bytes() + index * size, owner).aligned();
  };
  return Source{.path = path, .size = isSingle ? 1 : array.shape()[0], .read = read, .origin = rowsOf(path)};
}

Expected<LabelList> labelsOfArray(const std::string &path, const Tensor &array) {
  LabelList labels{.path = path, .origin = rowsOf(path)};
  const bool isFlat =
      array.rank() == 0 || llvm::is_contained(array.shape(), array.size()) || array.size() == 0;
  if (const int64_t count = isFlat ? array.size() : array.shape()[0]; count > limits::items)
    return badInput("{}: {} labels are more than the limit of {}; split the data", path, count,
                    limits::items);
  if (isFlat) {
    for (int64_t index = 0; index < array.size(); ++index)
      labels.texts.push_back(fmt::to_string(array.getDouble(index)));
    return labels;
  }
  if (array.rank() != 2)
    return badInput("{}: labels are one number or one-hot row for each sample, but this is {}", path,
                    array.describe());
  const int64_t width = array.shape()[1];
  for (int64_t row = 0; row < array.shape()[0]; ++row) {
    std::vector<int64_t> hot;
    for (int64_t column = 0; column < width && hot.size() < 2; ++column)
      if (array.getDouble(row * width + column) != 0)
        hot.push_back(column);
    if (hot.size() != 1 || array.getDouble(row * width + hot.front()) != 1)
      return badInput("{}: a row of {} labels must be one-hot", labels.origin(row), array.describe());
    labels.texts.push_back(fmt::to_string(hot.front()));
  }
  return labels;
}

std::pair<std::string, std::string> splitMember(const std::string &argument) {
  const auto [path, member] = llvm::StringRef(argument).rsplit(':');
  if (llvm::sys::fs::exists(argument) || !llvm::sys::fs::exists(path))
    return {argument, ""};
  return {path.str(), member.str()};
}

Expected<Source> openNpz(const std::string &path, const std::string &member, const Bytes &bytes,
                         const DataOptions &options, const ValueInfo &input) {
  const Members members = TENON_TRY(membersOf(path, bytes));
  std::string name = member.empty() && members.contains(input.name) ? input.name : member;
  if (name.empty()) {
    const auto isSamples = [](const std::string &key, const Tensor &array) {
      return !namesLabels(key, array) && !isList(key, array);
    };
    name = TENON_TRY(theOnly(narrow(members, isSamples, {}), path, members, "samples"));
  }
  const Tensor array = TENON_TRY(arrayNamed(path, members, name));
  Source source = TENON_TRY(sourceOfArray(path + ":" + name, array, options, input));
  const std::string labels = labelsBeside(members, name, source.size);
  if (!labels.empty() && options.labels.empty())
    source.labels =
        TENON_TRY(labelsOfArray(path + ":" + labels, TENON_TRY(arrayNamed(path, members, labels))));
  return source;
}

Expected<LabelList> labelsOfNpz(const std::string &path, const std::string &member, const Bytes &bytes) {
  const Members members = TENON_TRY(membersOf(path, bytes));
  const auto fits = [](const std::string &key, const Tensor &array) {
    return namesLabels(key, array) || isList(key, array);
  };
  std::string name = member;
  if (name.empty())
    name = TENON_TRY(theOnly(narrow(members, fits, {namesLabels}), path, members, "labels"));
  return labelsOfArray(path + ":" + name, TENON_TRY(arrayNamed(path, members, name)));
}

} // namespace tenon::data
