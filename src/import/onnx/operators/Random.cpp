#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters randomConverters() { return {}; }

} // namespace tenon::onnx
