#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters classicalMlConverters() { return {}; }

} // namespace tenon::onnx
