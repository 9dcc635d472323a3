// Files that state their own shape: .npy, .npz, ONNX's .pb, and the idx format of MNIST.
#pragma once

#include "data/Compressed.h"
#include "data/Source.h"

namespace tenon::data {

/// Nothing if the file is in none of the formats that hold one array. The tensor may be unaligned.
Expected<std::optional<Tensor>> decodeArray(const std::string &path, const Bytes &bytes);

/// The first axis counts the samples, unless the whole array is one sample of `input`.
Expected<Source> sourceOfArray(const std::string &path, const Tensor &array, const DataOptions &options,
                               const ValueInfo &input);
/// A number or a one-hot row for each sample.
Expected<LabelList> labelsOfArray(const std::string &path, const Tensor &array);

/// Takes "FILE:ARRAY" apart, unless that is itself a file.
std::pair<std::string, std::string> splitMember(const std::string &argument);
/// With `member` empty, the arrays' names and shapes decide.
Expected<Source> openNpz(const std::string &path, const std::string &member, const Bytes &bytes,
                         const DataOptions &options, const ValueInfo &input);
Expected<LabelList> labelsOfNpz(const std::string &path, const std::string &member, const Bytes &bytes);

} // namespace tenon::data
