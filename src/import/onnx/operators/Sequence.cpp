#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters sequenceConverters() { return {}; }

} // namespace tenon::onnx
