#pragma once

#include <string>

namespace planted {

int Wrong_Case(); // finds: readability-identifier-naming
int __reserved(); // finds: bugprone-reserved-identifier readability-identifier-naming

template <typename T>
std::size_t sizeAfterMove(T text) {
  const T other = std::move(text);
  return text.size() + other.size(); // finds: bugprone-use-after-move
}

inline std::size_t lengthOf(std::string text) { // finds: performance-unnecessary-value-param
  return text.size();
}

} // namespace planted
