#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters gatherConverters() { return {}; }

} // namespace tenon::onnx
