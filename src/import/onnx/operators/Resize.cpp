#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters resizeConverters() { return {}; }

} // namespace tenon::onnx
