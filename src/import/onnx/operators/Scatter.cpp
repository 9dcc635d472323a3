#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters scatterConverters() { return {}; }

} // namespace tenon::onnx
