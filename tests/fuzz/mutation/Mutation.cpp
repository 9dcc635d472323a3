#include "fuzz/mutation/Mutation.h"

#include <llvm/ADT/StringExtras.h>

#include <cmath>
#include <cstring>
#include <map>

namespace tenon::parsers {
namespace {

/// Runs of digits, runs of letters, and single other characters.
std::vector<std::string> tokensOf(llvm::StringRef text) {
  std::vector<std::string> tokens;
  while (!text.empty()) {
    const auto isLetter = [](char character) { return llvm::isAlpha(character) || character == '_'; };
    const size_t size =
        std::max({text.take_while(llvm::isDigit).size(), text.take_while(isLetter).size(), size_t{1}});
    tokens.push_back(text.take_front(size).str());
    text = text.drop_front(size);
  }
  return tokens;
}

void mutateToken(std::vector<std::string> &tokens, Mutation &mutation) {
  // By the token before them, so that a word gives way to one that fits there.
  static std::map<std::string, std::vector<std::string>> followers;
  size_t place = 0;
  const auto advanceToWord = [&] {
    for (place = mutation.below(tokens.size());
         place + 1 < tokens.size() && !llvm::isAlnum(tokens[place][0]);)
      ++place;
    return &followers[place == 0 ? "" : tokens[place - 1].substr(0, 1)];
  };
  for (int count = 0; count < 4; ++count) {
    auto *pool = advanceToWord();
    remember(*pool, tokens[place], mutation, 256);
  }
  auto *pool = advanceToWord();
  std::string &token = tokens[place];
  if (int64_t number = 0; llvm::to_integer(token, number, 10) && !mutation.oneIn(6))
    token = mutation.oneIn(12) ? std::to_string(mutation.real()) : std::to_string(mutation.integer(number));
  else
    token = pool->empty() || mutation.oneIn(3) ? mutation.oneOf(tokens) : mutation.oneOf(*pool);
}

void mutateLine(std::string &text, Mutation &mutation) {
  std::vector<std::string> lines;
  for (const llvm::StringRef line : llvm::split(text, '\n'))
    lines.push_back(line.str());
  const auto place = lines.begin() + mutation.below(lines.size());
  if (mutation.oneIn(2))
    lines.erase(place);
  else
    lines.insert(place, mutation.oneIn(8) ? mutation.below(64) : 1, std::string(mutation.oneOf(lines)));
  text = llvm::join(lines, "\n");
}

} // namespace

int64_t Mutation::integer(int64_t old) {
  const auto near = [&](uint64_t centre) { return static_cast<int64_t>(centre + below(3) - 1); };
  static constexpr int edges[] = {7, 8, 15, 16, 24, 31, 31, 32, 32, 40, 53, 62, 63, 63, 63};
  switch (below(8)) {
  case 0:
  case 1:
    return near(old + (oneIn(2) ? uint64_t{1} : UINT64_MAX));
  case 2:
    return near(0);
  case 3:
    return static_cast<int64_t>(below(36)) - 6;
  case 4:
    return near(uint64_t{1} << below(64));
  case 5:
    return near(-(uint64_t{1} << oneOf(edges)));
  default:
    return near(uint64_t{1} << oneOf(edges));
  }
}

double Mutation::real() {
  static constexpr double values[] = {0,   -0.0, 0.5,  1,     2,        1e-45, 1e-20,
                                      1e9, 1e19, 3e38, 1e300, INFINITY, NAN};
  return oneOf(values) * (oneIn(3) ? -1 : 1);
}

void Mutation::change(std::string &bytes, size_t growth) {
  const size_t size = bytes.size();
  if (size + growth == 0)
    return;
  bytes.resize(size + growth);
  bytes.resize(byteMutator(reinterpret_cast<uint8_t *>(bytes.data()), size, bytes.size()));
}

void mutateInPlace(std::string &payload, Mutation &mutation) {
  const size_t width = size_t{1} << mutation.below(4);
  if (payload.size() < width)
    return;
  if (mutation.oneIn(2)) {
    std::string changed = payload;
    mutation.change(changed, 0);
    if (changed.size() == payload.size()) {
      payload = changed;
      return;
    }
  }
  const size_t place = mutation.below(payload.size() - width + 1) / (mutation.oneIn(4) ? 1 : width);
  char *field = &payload[place * width + width <= payload.size() ? place * width : place];
  int64_t number = 0;
  std::memcpy(&number, field, width);
  number = mutation.integer(number);
  std::memcpy(field, &number, width);
}

void mutateBytes(std::string &payload, Mutation &mutation) {
  if (mutation.oneIn(3))
    mutateInPlace(payload, mutation);
  else
    mutation.change(payload, 128);
}

void mutateText(std::string &payload, Mutation &mutation) {
  if (payload.starts_with('{') && !mutation.oneIn(10) && mutateJson(payload, mutation))
    return;
  if (payload.empty() || mutation.oneIn(4))
    return mutation.change(payload, 128);
  if (mutation.oneIn(6))
    return mutateLine(payload, mutation);
  std::vector<std::string> tokens = tokensOf(payload);
  const std::vector<std::string> before = tokens;
  mutateToken(tokens, mutation);
  // A type or a name that comes several times must change everywhere to stay consistent.
  const auto [old, changed] = std::ranges::mismatch(before, tokens);
  if (old != before.end() && mutation.oneIn(3))
    std::ranges::replace(tokens, *old, std::string(*changed));
  payload = llvm::join(tokens, "");
}

} // namespace tenon::parsers
