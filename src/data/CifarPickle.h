// The "Python version" of a CIFAR batch: a pickled dictionary with an array of pixels and lists of labels.
// The instructions are only read past, never carried out.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tenon::data {

struct CifarPickle {
  /// uint8[images x 3072].
  std::string_view pixels;
  bool isColumnMajor = false;
  std::vector<int64_t> labels;
};

bool isPickledDictionary(std::string_view contents);
/// `coarse` chooses between CIFAR-100's two lists. Nothing if the pickle is of something else.
std::optional<CifarPickle> scanCifarPickle(std::string_view contents, bool coarse);

} // namespace tenon::data
