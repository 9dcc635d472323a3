#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters microsoftTransformerConverters() { return {}; }

} // namespace tenon::onnx
