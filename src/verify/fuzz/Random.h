// Seeded choices. The standard library's distributions differ between platforms, and these do not.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace tenon::fuzz {

using Ints = std::vector<int64_t>;

class Random {
public:
  /// Each stream of a seed is independent of the others.
  Random(uint64_t seed, uint64_t stream);

  uint64_t bits();
  /// Both ends are included. If they are in the wrong order, it is `low`.
  int64_t between(int64_t low, int64_t high);
  Ints several(int64_t count, int64_t low, int64_t high);
  float real(double low, double high);
  std::vector<float> reals(int64_t count, double low, double high);
  bool chance(double probability);
  /// 0 or 1, for an attribute.
  int64_t flag() { return between(0, 1); }
  Ints permutation(int64_t count);
  int64_t divisorOf(int64_t number);

  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T oneOf(const std::vector<T> &choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

private:
  uint64_t state;
};

} // namespace tenon::fuzz
