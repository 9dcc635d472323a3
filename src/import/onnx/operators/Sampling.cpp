#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters samplingConverters() { return {}; }

} // namespace tenon::onnx
