#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters conversionConverters() { return {}; }

} // namespace tenon::onnx
