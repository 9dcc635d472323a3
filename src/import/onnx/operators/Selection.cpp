#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters selectionConverters() { return {}; }

} // namespace tenon::onnx
