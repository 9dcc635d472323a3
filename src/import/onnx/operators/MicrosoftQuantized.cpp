#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters microsoftQuantizedConverters() { return {}; }

} // namespace tenon::onnx
