#include "import/onnx/Converter.h"

namespace tenon::onnx {

ConverterTable::ConverterTable() {
  for (auto family :
       {activationConverters, arithmeticConverters, constantConverters, normalizationConverters,
        productConverters, reductionConverters, shapeConverters, slicingConverters, windowConverters})
    for (const Converter &row : family())
      rows.emplace(std::tuple(row.domain, row.type, row.since), row);
}

const Converter *ConverterTable::find(const GraphNode &node, int64_t opset) const {
  const auto row = rows.lower_bound(std::tuple(node.domain, node.type, opset));
  return row != rows.end() && row->second.domain == node.domain && row->second.type == node.type
             ? &row->second
             : nullptr;
}

} // namespace tenon::onnx
