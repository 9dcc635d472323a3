#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters attentionConverters() { return {}; }

} // namespace tenon::onnx
