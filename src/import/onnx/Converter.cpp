#include "import/onnx/Converter.h"

namespace tenon::onnx {

// One for each file in operators/, apart from those that FlowNode.h lists.

ConverterTable::ConverterTable() {
  for (auto family : {
           activationConverters,
           arithmeticConverters,
           attentionConverters,
           classicalMlConverters,
           constantConverters,
           conversionConverters,
           convolutionConverters,
           einsumConverters,
           featureConverters,
           gatherConverters,
           linearConverters,
           lossConverters,
           microsoftAttentionConverters,
           microsoftGroupQueryConverters,
           microsoftBlockQuantizedConverters,
           microsoftQuantizedConverters,
           microsoftTransformerConverters,
           nGramConverters,
           normalizationConverters,
           paddingConverters,
           patchConverters,
           poolingConverters,
           productConverters,
           quantizedConverters,
           randomConverters,
           recurrentConverters,
           reductionConverters,
           regionConverters,
           resizeConverters,
           samplingConverters,
           scatterConverters,
           selectionConverters,
           shapeConverters,
           signalConverters,
           slicingConverters,
           suppressionConverters,
           tilingConverters,
           treeConverters,
       })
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
