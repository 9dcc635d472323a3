#include "import/onnx/Converter.h"

namespace tenon::onnx {

// One for each file in operators/, apart from those that FlowNode.h lists.
Converters activationConverters();
Converters arithmeticConverters();
Converters attentionConverters();
Converters classicalMlConverters();
Converters constantConverters();
Converters conversionConverters();
Converters convolutionConverters();
Converters einsumConverters();
Converters featureConverters();
Converters gatherConverters();
Converters linearConverters();
Converters lossConverters();
Converters microsoftAttentionConverters();
Converters microsoftGroupQueryConverters();
Converters microsoftBlockQuantizedConverters();
Converters microsoftQuantizedConverters();
Converters microsoftTransformerConverters();
Converters nGramConverters();
Converters normalizationConverters();
Converters paddingConverters();
Converters patchConverters();
Converters poolingConverters();
Converters productConverters();
Converters quantizedConverters();
Converters randomConverters();
Converters recurrentConverters();
Converters reductionConverters();
Converters regionConverters();
Converters resizeConverters();
Converters samplingConverters();
Converters scatterConverters();
Converters selectionConverters();
Converters shapeConverters();
Converters signalConverters();
Converters slicingConverters();
Converters suppressionConverters();
Converters tilingConverters();
Converters treeConverters();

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
