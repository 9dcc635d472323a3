#include "verify/numerical/Choices.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>

namespace tenon::numerical {

std::string textOf(llvm::ArrayRef<Choice> choices) {
  std::vector<std::string> entries;
  for (const Choice &choice : choices)
    if (choice.value != choice.simplest)
      entries.push_back(choice.name + "=" + choice.valueText());
  return llvm::join(entries, ",");
}

Choices::Choices(std::string_view text) {
  for (const llvm::StringRef entry : llvm::split(text, ','))
    if (const auto [name, value] = entry.split('='); !entry.empty())
      given[name.str()] = value.str();
}

int64_t Choices::integer(const std::string &name, int64_t low, int64_t high) {
  return answer({.name = name, .simplest = low}, high, [&] { return uniform(low, high); }).value;
}

int64_t Choices::size(const std::string &name, int64_t low, int64_t high) {
  auto draw = [&] {
    const int64_t anywhere = uniform(low, high), width = int64_t{4} << uniform(0, 2);
    const int64_t multiple = (anywhere + width / 2) / width * width;
    const int64_t beside = multiple + 2 * uniform(0, 1) - 1, small = low + uniform(0, 3);
    const std::array candidates{anywhere, anywhere, multiple, multiple, beside, beside, small};
    const int64_t value = candidates[uniform(0, std::ssize(candidates) - 1)];
    return value < low || value > high ? anywhere : value;
  };
  return answer({.name = name, .simplest = low}, high, draw).value;
}

int64_t Choices::seldomAbove(const std::string &name, int64_t low, int64_t high) {
  auto draw = [&] { return uniform(0, 1) == 0 ? low : uniform(low, high); };
  return answer({.name = name, .simplest = low}, high, draw).value;
}

bool Choices::flag(const std::string &name, int64_t oneIn) {
  return answer({.name = name}, 1, [&]() -> int64_t { return uniform(1, oneIn) == 1 ? 1 : 0; }).value != 0;
}

std::string Choices::word(const std::string &name, std::vector<std::string> words) {
  Choice question{.name = name};
  for (const std::string &word : words)
    if (!llvm::is_contained(question.words, word))
      question.words.push_back(word);
  auto draw = [&] {
    return llvm::find(question.words, words[uniform(0, std::ssize(words) - 1)]) - question.words.begin();
  };
  return answer(question, std::ssize(question.words) - 1, draw).valueText();
}

Error Choices::checkAllTaken() const {
  for (const auto &[name, value] : given) {
    const auto choice = std::ranges::find(record, name, &Choice::name);
    if (choice == record.end())
      return badInput("this model has no parameter '{}'", name);
    if (choice->valueText() != value)
      return badInput("the parameter '{}' cannot be '{}' in this model", name, value);
  }
  return Error::success();
}

const Choice &Choices::answer(Choice question, int64_t high, llvm::function_ref<int64_t()> draw) {
  if (const auto earlier = std::ranges::find(record, question.name, &Choice::name); earlier != record.end())
    return *earlier;
  question.value = random ? draw() : givenValue(question, high);
  return record.emplace_back(std::move(question));
}

int64_t Choices::givenValue(const Choice &question, int64_t high) const {
  const auto entry = given.find(question.name);
  if (entry == given.end())
    return question.simplest;
  if (const auto word = llvm::find(question.words, entry->second); word != question.words.end())
    return word - question.words.begin();
  int64_t value = 0;
  if (!question.words.empty() || !llvm::to_integer(entry->second, value, 10))
    return question.simplest;
  return std::clamp(value, question.simplest, high);
}

int64_t Choices::uniform(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random() % static_cast<uint64_t>(high - low + 1));
}

} // namespace tenon::numerical
