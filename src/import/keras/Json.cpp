#include "import/keras/Json.h"

#include <cmath>

namespace tenon::keras {
namespace {

/// Copying and comparing JSON recurse, and so does reading nested models.
constexpr int depthLimit = 200;
constexpr auto specialNumbers = std::to_array<std::pair<std::string_view, double>>(
    {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}});

/// Puts quotes around the numbers that standard JSON lacks.
Expected<std::string> standardized(std::string_view text) {
  std::string result;
  int depth = 0;
  bool inText = false;
  for (size_t at = 0; at < text.size();) {
    const char next = text[at];
    size_t length = inText && next == '\\' ? 2 : 1;
    bool needsQuotes = false;
    if (next == '"')
      inText = !inText;
    if (!inText) {
      depth += (next == '[' || next == '{') - (next == ']' || next == '}');
      if (depth > depthLimit)
        return badInput("the configuration is nested more than {} deep", depthLimit);
      for (const auto &[word, value] : specialNumbers)
        if (text.substr(at).starts_with(word)) {
          length = word.size();
          needsQuotes = true;
        }
    }
    if (needsQuotes)
      result += fmt::format("\"{}\"", text.substr(at, length));
    else
      result += text.substr(at, length);
    at += length;
  }
  return result;
}

void tidy(Json &value) {
  // It marks an object that occurs twice, and not always at both places.
  if (value.is_object())
    value.erase("shared_object_id");
  if (classOf(value) == "__tuple__") {
    Json items = value.contains("items") ? value["items"] : member(member(value, "config"), "value");
    value = std::move(items);
  }
  if (value.is_structured())
    for (Json &item : value)
      tidy(item);
}

bool gatherElements(const Json &value, llvm::ArrayRef<int64_t> shape, std::vector<const Json *> &elements) {
  if (shape.empty()) {
    elements.push_back(&value);
    return value.is_boolean() || numberOf(value);
  }
  return value.is_array() && std::ssize(value) == shape.front() && llvm::all_of(value, [&](const Json &item) {
           return gatherElements(item, shape.drop_front(), elements);
         });
}

} // namespace

Expected<Json> parseJson(std::string_view text) {
  Json value = Json::parse(TENON_TRY(standardized(text)), nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded())
    return badInput("the configuration is not valid JSON, so the file is damaged");
  tidy(value);
  return value;
}

const Json &member(const Json &object, std::string_view key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

std::string textOf(const Json &object, std::string_view key) {
  const Json &value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::optional<double> numberOf(const Json &value) {
  if (value.is_number())
    return value.get<double>();
  for (const auto &[word, number] : specialNumbers)
    if (value.is_string() && value.get_ref<const std::string &>() == word)
      return number;
  return std::nullopt;
}

std::optional<Tensor> arrayOf(const Json &value) {
  const Json *lists = &value;
  std::optional<ElementType> type;
  if (classOf(value) == "__numpy__" || classOf(value) == "__tensor__") {
    lists = &member(member(value, "config"), "value");
    type = elementTypeNamed(textOf(member(value, "config"), "dtype"));
    if (!type)
      return std::nullopt;
  }
  Extents shape;
  for (const Json *level = lists; level->is_array() && !level->empty(); level = &level->front())
    shape.push_back(std::ssize(*level));
  std::vector<const Json *> elements;
  if (!gatherElements(*lists, shape, elements))
    return std::nullopt;
  const auto all = [&](auto test) { return llvm::all_of(elements, std::mem_fn(test)); };
  Tensor array(type.value_or(all(&Json::is_boolean)          ? ElementType::Bool
                             : all(&Json::is_number_integer) ? ElementType::Int64
                                                             : ElementType::Float64),
               shape);
  for (auto [index, element] : llvm::enumerate(elements))
    if (element->is_number_integer())
      array.setInteger(index, element->get<int64_t>());
    else
      array.setDouble(index, element->is_boolean() ? element->get<bool>() : *numberOf(*element));
  return array;
}

std::optional<ElementType> elementTypeNamed(std::string_view name) {
  using enum ElementType;
  for (const ElementType type :
       {Float32, Float64, Float16, BFloat16, Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64})
    if (nameOf(type) == name)
      return type;
  return std::nullopt;
}

std::string excerptOf(const Json &value) {
  constexpr size_t longest = 60;
  const std::string text = value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

} // namespace tenon::keras
