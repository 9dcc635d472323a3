#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters signalConverters() { return {}; }

} // namespace tenon::onnx
