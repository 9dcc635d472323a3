#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters quantizedConverters() { return {}; }

} // namespace tenon::onnx
