#include "DeviceImage.h"

#include "data/DataSet.h"
#include "data/ImageFile.h"

#include <cmath>

namespace tenon::cli {

Expected<Tensor> readDeviceImage(const std::string &path, const ValueInfo &input, Preprocessing steps) {
  ValueInfo own{input.name, ElementType::Float32, input.shape};
  own.shape[1] = min(own.shape[1], TENON_TRY(data::readImage(path)).shape().back());
  steps.layout = "nchw";
  steps.scale = steps.scale.value_or(input.type == ElementType::Int8 ? 127.0 / 255 : 1);
  const Tensor image = TENON_TRY(readPreprocessed(path, own, steps));
  Extents shape(image.shape());
  shape[1] = input.shape[1].value();
  Tensor stored(input.type, shape);
  for (int64_t index = 0; index < std::min(image.size(), stored.size()); ++index)
    stored.setDouble(index,
                     isFloat(input.type) ? image.getDouble(index) : std::round(image.getDouble(index)));
  return stored;
}

} // namespace tenon::cli
