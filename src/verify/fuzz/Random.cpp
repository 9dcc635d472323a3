#include "verify/fuzz/Random.h"

#include <cmath>
#include <numeric>

namespace tenon::fuzz {

Random::Random(uint64_t seed, uint64_t stream) : state(seed) {
  state = bits() ^ stream;
  state = bits();
}

// SplitMix64.
uint64_t Random::bits() {
  uint64_t mixed = state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

int64_t Random::between(int64_t low, int64_t high) {
  return high <= low ? low : low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
}

Ints Random::several(int64_t count, int64_t low, int64_t high) {
  Ints values(count);
  for (int64_t &value : values)
    value = between(low, high);
  return values;
}

float Random::real(double low, double high) {
  // Written as one rounding, since only some processors would contract it to that.
  return static_cast<float>(std::fma(static_cast<double>(bits() >> 11) * 0x1p-53, high - low, low));
}

std::vector<float> Random::reals(int64_t count, double low, double high) {
  std::vector<float> values(count);
  for (float &value : values)
    value = real(low, high);
  return values;
}

bool Random::chance(double probability) { return real(0, 1) < probability; }

Ints Random::permutation(int64_t count) {
  Ints order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t last = count - 1; last > 0; --last)
    std::swap(order[last], order[between(0, last)]);
  return order;
}

int64_t Random::divisorOf(int64_t number) {
  Ints divisors{1};
  for (int64_t candidate = 2; candidate <= number; ++candidate)
    if (number % candidate == 0)
      divisors.push_back(candidate);
  return oneOf(divisors);
}

} // namespace tenon::fuzz
