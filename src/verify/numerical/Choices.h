// The named parameters of a drawn model. A family asks for each as it builds, so a range may depend on the
// earlier answers and every set of answers makes a valid model. The answers have a text, such as
// "rank=2,padding=VALID", from which the same model is built again.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tenon::numerical {

struct Choice {
  std::string name;
  /// `simplest` is the start of the range, and what shrinking aims at.
  int64_t value = 0, simplest = 0;
  /// If there are any, the value is an index into them.
  std::vector<std::string> words;

  std::string valueText() const { return words.empty() ? std::to_string(value) : words[value]; }
};

/// Leaves out the choices that have their simplest value.
std::string textOf(llvm::ArrayRef<Choice> choices);

/// Asking for a name again gives the same answer.
class Choices {
public:
  /// Draws each answer from `random`, which gives uniform bits.
  explicit Choices(std::function<uint64_t()> random) : random(std::move(random)) {}
  /// Takes the answers from a text. One that it lacks is the simplest, and one out of range the nearest.
  explicit Choices(std::string_view text);

  /// Ranges include both ends.
  int64_t integer(const std::string &name, int64_t low, int64_t high);
  /// Favours small values, and those at or beside a multiple of a vector's width.
  int64_t size(const std::string &name, int64_t low, int64_t high);
  /// Is `low` at least half of the time.
  int64_t seldomAbove(const std::string &name, int64_t low, int64_t high);
  bool flag(const std::string &name, int64_t oneIn = 2);
  /// The first is the simplest. A word that is repeated is drawn more often.
  std::string word(const std::string &name, std::vector<std::string> words);

  llvm::ArrayRef<Choice> made() const { return record; }
  /// Fails if the text has an entry that was not asked for, or was out of range.
  Error checkAllTaken() const;

private:
  const Choice &answer(Choice question, int64_t high, llvm::function_ref<int64_t()> draw);
  int64_t givenValue(const Choice &question, int64_t high) const;
  int64_t uniform(int64_t low, int64_t high);

  std::function<uint64_t()> random;
  std::map<std::string, std::string> given;
  std::vector<Choice> record;
};

} // namespace tenon::numerical
