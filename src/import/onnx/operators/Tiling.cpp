#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters tilingConverters() { return {}; }

} // namespace tenon::onnx
