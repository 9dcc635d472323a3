#include "import/onnx/Converter.h"

namespace tenon::onnx {

Converters treeConverters() { return {}; }

} // namespace tenon::onnx
