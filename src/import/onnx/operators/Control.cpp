#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters controlConverters() { return {}; }

} // namespace tenon::onnx
