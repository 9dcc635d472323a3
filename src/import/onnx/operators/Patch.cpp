#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters patchConverters() { return {}; }

} // namespace tenon::onnx
