#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters lossConverters() { return {}; }

} // namespace tenon::onnx
