// Draws that a seed fixes on every platform, which the standard's distributions do not promise.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <utility>

namespace tenon::numerical {

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  uint64_t bits() { return engine(); }
  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }
  double real(double low, double high) {
    return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool oneIn(int64_t odds) { return between(1, odds) == 1; }

  template <typename Range>
  auto among(const Range &choices) {
    return std::begin(choices)[between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T among(std::initializer_list<T> choices) {
    return among<std::initializer_list<T>>(choices);
  }
  template <typename Range>
  void shuffle(Range &range) {
    for (int64_t last = std::ssize(range) - 1; last > 0; --last)
      std::swap(range[last], range[between(0, last)]);
  }

private:
  std::mt19937_64 engine;
};

} // namespace tenon::numerical
