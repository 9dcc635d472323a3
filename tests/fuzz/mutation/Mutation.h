// Changes to an input that keep enough of its structure to get past the first checks of its reader.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::parsers {

/// The random choices of one mutation.
class Mutation {
public:
  /// Changes `size` bytes, and gives their new number, which is at most `room`. This is libFuzzer's own
  /// mutator, which knows what the reader has compared its input with.
  using ByteMutator = size_t (*)(uint8_t *bytes, size_t size, size_t room);

  Mutation(unsigned seed, ByteMutator byteMutator) : random(seed), byteMutator(byteMutator) {}

  size_t below(size_t limit) { return limit == 0 ? 0 : random() % limit; }
  bool oneIn(size_t count) { return below(count) == 0; }
  template <typename List>
  auto &oneOf(List &list) {
    return list[below(std::size(list))];
  }
  /// Near `old`, small, or at the edge of a type.
  int64_t integer(int64_t old);
  double real();
  void change(std::string &bytes, size_t growth);

private:
  std::mt19937_64 random;
  ByteMutator byteMutator;
};

/// Parts of earlier inputs, to put into later ones. When it is full, a new part replaces an old one.
template <typename Part>
void remember(std::vector<Part> &pool, const Part &part, Mutation &mutation, size_t capacity = 64) {
  if (pool.size() < capacity)
    pool.push_back(part);
  else
    mutation.oneOf(pool) = part;
}

void mutateBytes(std::string &payload, Mutation &mutation);
/// Keeps the size, as records of a fixed layout need.
void mutateInPlace(std::string &payload, Mutation &mutation);
/// By numbers, words and lines; or as JSON, if it is that.
void mutateText(std::string &payload, Mutation &mutation);
/// False if the payload is not JSON.
bool mutateJson(std::string &payload, Mutation &mutation);
void mutateModelProto(std::string &payload, Mutation &mutation);
void mutateTensorProto(std::string &payload, Mutation &mutation);
/// These two correct the checksums.
void mutateZip(std::string &payload, Mutation &mutation);
void mutatePng(std::string &payload, Mutation &mutation);

/// Names and contents.
using Members = std::vector<std::pair<std::string, std::string>>;

std::string zipOf(const Members &members);
/// Empty if the archive is damaged.
Members membersOf(std::string_view zip);
std::string gzipOf(std::string_view contents);
/// Names and contents of chunks.
std::string pngOf(const Members &chunks);

} // namespace tenon::parsers
