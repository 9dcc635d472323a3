// Turns a stored sample into one row of a model's input: first its geometry, then its values.
#pragma once

#include "data/Resize.h"
#include "data/Source.h"

namespace tenon::data {

class Preprocessor {
public:
  /// `example` is a sample of the source, and `layout` is what the source says of it.
  static Expected<Preprocessor> create(const Preprocessing &steps, const ValueInfo &input,
                                       const Tensor &example, Layout layout);

  /// The result has the input's type, and its shape without the first axis.
  Expected<Tensor> apply(const Tensor &sample) const;
  /// Such as "resize to 256 (bilinear), crop to 224x224, times 1/255".
  std::string describe() const;

private:
  Preprocessor() = default;
  Error planImages(const Tensor &example, Layout layout);
  Error planScale(const Tensor &example);
  Expected<Tensor> arrangeImage(const Tensor &sample) const;
  Expected<Tensor> fit(const Tensor &sample) const;
  Expected<Tensor> convert(const Tensor &sample) const;

  Preprocessing steps;
  std::string inputName;
  ElementType type = ElementType::Float32;
  Shape wanted;
  Filter filter = Filter::Bilinear;
  bool asImages = false;
  Layout dataLayout = Layout::Unknown, modelLayout = Layout::Unknown;
  /// What a sample is viewed as, if it is stored flat.
  Extents unflattened;
  /// The model's, if it fixes them.
  std::optional<int64_t> channels;
};

} // namespace tenon::data
