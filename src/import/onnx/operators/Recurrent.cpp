#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters recurrentConverters() { return {}; }

} // namespace tenon::onnx
