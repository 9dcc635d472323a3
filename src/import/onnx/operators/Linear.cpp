#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters linearConverters() { return {}; }

} // namespace tenon::onnx
