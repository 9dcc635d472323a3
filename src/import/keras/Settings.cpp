#include "import/keras/Settings.h"

namespace tenon::keras {
namespace {

bool leavesResultAlone(llvm::StringRef key) {
  return key.ends_with("_initializer") || key.ends_with("_regularizer") || key.ends_with("_constraint") ||
         llvm::is_contained({"name", "trainable", "seed", "batch_input_shape", "input_shape"}, key);
}

} // namespace

std::optional<int64_t> smallIntegerOf(const Json &value) {
  const double number = value.is_number() ? value.get<double>() : 0.5;
  if (std::abs(number) > INT32_MAX || number != std::floor(number))
    return std::nullopt;
  return static_cast<int64_t>(number);
}

const Json &Settings::raw(Key key) {
  read.emplace(key);
  return member(values, key);
}

bool Settings::flag(Key key, bool fallback) {
  const Json &value = raw(key);
  if (value.is_boolean())
    return value.get<bool>();
  if (value == 0 || value == 1)
    return value == 1;
  if (!value.is_null())
    reject(key, "true or false");
  return fallback;
}

double Settings::real(Key key, double fallback) {
  if (const std::optional<Tensor> array = arrayOf(raw(key)); array && array->rank() == 0)
    return array->getDouble(0);
  if (has(key))
    reject(key, "a number");
  return fallback;
}

int64_t Settings::integer(Key key, int64_t fallback) {
  const std::optional<int64_t> value = smallIntegerOf(raw(key));
  if (!value && has(key))
    reject(key, "an integer below 2^31");
  return value.value_or(fallback);
}

int64_t Settings::count(Key key, std::optional<int64_t> fallback) {
  const int64_t value = integer(key, fallback.value_or(0));
  if (value < 1)
    reject(key, "a positive integer");
  return std::max<int64_t>(value, 1);
}

Extents Settings::integers(Key key, const Extents &fallback) {
  if (!has(key))
    return fallback;
  // Some uses compare each entry with each other.
  constexpr size_t mostEntries = 1024;
  Extents list;
  // Iterating over a single value gives that value.
  for (const Json &item : raw(key)) {
    const std::optional<int64_t> value = smallIntegerOf(item);
    if (!value || raw(key).is_object() || list.size() == mostEntries) {
      reject(key, "a short list of integers below 2^31");
      return fallback;
    }
    list.push_back(*value);
  }
  return list;
}

Extents Settings::sizes(Key key, int64_t rank, std::optional<int64_t> fallback, int64_t least) {
  Extents list = integers(key, Extents(fallback ? rank : 0, fallback.value_or(0)));
  if (raw(key).is_number() && list.size() == 1)
    list.assign(rank, list.front());
  if (std::ssize(list) == rank && llvm::all_of(list, [&](int64_t size) { return size >= least; }))
    return list;
  reject(key, fmt::format("{} integer{} of at least {}", rank, rank == 1 ? "" : "s", least));
  return Extents(rank, least);
}

std::string_view Settings::choice(Key key, std::initializer_list<std::string_view> choices) {
  const std::string given = textOf(values, key);
  for (const std::string_view choice : choices)
    if (raw(key).is_string() && llvm::StringRef(given).equals_insensitive(choice))
      return choice;
  if (has(key))
    reject(key, fmt::format("\"{}\"", fmt::join(choices, "\" or \"")));
  return *choices.begin();
}

void Settings::ignore(std::initializer_list<Key> keys) {
  for (const Key key : keys)
    read.emplace(key);
}

void Settings::ignoreAll() {
  for (const auto &[key, value] : values.items())
    read.insert(key);
}

void Settings::reject(Key key, std::string_view wanted) {
  if (problem.empty())
    problem = fmt::format("the {} '{}' is {}, but Tenon needs {}", noun, key,
                          has(key) ? excerptOf(raw(key)) : "missing", wanted);
}

Error Settings::check() const { return problem.empty() ? Error::success() : badInput("{}", problem); }

Error Settings::checkAllRead() const {
  for (const auto &[key, value] : values.items())
    if (!value.is_null() && !read.contains(key) && !leavesResultAlone(key))
      return badInput("the {} '{}' is {}; Tenon does not know it, and it might change the result", noun, key,
                      excerptOf(value));
  return Error::success();
}

} // namespace tenon::keras
