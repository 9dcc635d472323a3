// One file or folder of samples, as it is stored, with any labels that it holds.
#pragma once

#include "artefact/ValueInfo.h"
#include "data/DataOptions.h"
#include "support/Error.h"
#include "support/Tensor.h"

#include <functional>

namespace tenon::data {

/// Says where an item came from, for messages.
using Origin = std::function<std::string(int64_t)>;

/// Labels as they are written: numbers or class names.
struct LabelList {
  std::string path;
  std::vector<std::string> texts;
  Origin origin;
  /// If sub-folders give the labels: all of them, even those without images.
  std::vector<std::string> folders;
  /// The names that a table gives beside the numbers, if it does.
  std::vector<std::string> names;

  int64_t size() const { return std::ssize(texts); }
};

enum class Layout : std::uint8_t { Unknown, ChannelsFirst, ChannelsLast };

struct Source {
  std::string path;
  int64_t size = 0;
  /// Safe to call from several threads. The tensor is aligned.
  std::function<Expected<Tensor>(int64_t)> read;
  Origin origin;
  Layout layout = Layout::Unknown;
  /// The paths of the samples, if each is an image file.
  std::vector<std::string> images;
  std::optional<LabelList> labels;
};

/// `input` is the one that the samples are for. It settles what the file leaves open, such as whether a table
/// has a column too many. An error begins with a path.
Expected<Source> openSource(const std::string &path, const DataOptions &options, const ValueInfo &input);

/// The elements of one sample, if the input's shape fixes that.
std::optional<int64_t> sampleSizeOf(const ValueInfo &input);
/// Rows count from 1, and indices from 0.
Origin rowsOf(const std::string &path);

} // namespace tenon::data
