// Where a data set is, and how its samples become a model's inputs. Each member is the command-line option
// of the same name; docs/accuracy.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// The steps are taken in the order of the members.
struct Preprocessing {
  /// The shorter side, or the height and the width.
  std::vector<int64_t> resize;
  std::string interpolation = "bilinear";
  /// The side of a square at the centre, or the height and the width.
  std::vector<int64_t> crop;
  /// The model's: "rgb" or "bgr".
  std::string channelOrder = "rgb";
  std::optional<double> scale;
  /// One number, or one for each of the model's channels.
  std::vector<double> mean, deviation;
  /// Those that the model applies itself. They only decide the default scale.
  std::vector<double> foldedMean, foldedDeviation;
  /// The model's and the data's: "nchw" or "nhwc". Empty is inferred from the shapes.
  std::string layout, dataLayout;

  bool operator==(const Preprocessing &other) const = default;
};

struct DataOptions {
  /// "[INPUT=]PATH". Several paths for one input are joined.
  std::vector<std::string> data;
  std::vector<std::string> labels;
  /// "[INPUT=]FILE" or "[INPUT=]NUMBER", for the inputs that are the same for every sample.
  std::vector<std::string> inputs;
  /// A header's name, a number from 1, "first" or "last".
  std::string labelColumn;
  /// A file that names one class on each line.
  std::string classes;
  /// Of one sample of a raw file.
  std::vector<int64_t> dataShape;
  std::string dataType;
  /// Only the first so many samples.
  std::optional<int64_t> limit;
  /// Samples in each run, where the model leaves that open; by default, 1.
  std::optional<int64_t> batch;
  Preprocessing preprocessing;
};

} // namespace tenon
