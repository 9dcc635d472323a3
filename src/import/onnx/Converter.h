// The table of supported operators. Each file in operators/ holds one family and lists its rows.
//
// To add an operator, write a function that reads the `Node` and builds with the `Emitter`, and give it a
// row. Everything in a node comes from the file, so check a rank or an axis before indexing with it.
#pragma once

#include "import/onnx/Node.h"

namespace tenon::onnx {

using tn::elementTypeOf;
using tn::rankOf;
using tn::shapeOf;

/// Of the default domain. A later opset may change any operator's meaning.
inline constexpr int64_t newestOpset = 26;

struct Converter {
  Name type;
  /// The row holds from this opset until that of the operator's next row.
  int64_t since;
  /// This many leading inputs are known to be present.
  size_t requiredInputs;
  /// Returns the first output.
  Result (*convert)(Emitter &emit, Node &node);
  Name domain = "";
};

using Converters = std::vector<Converter>;

// One for each family in operators/. Converter.cpp lists them too.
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
Converters microsoftBlockQuantizedConverters();
Converters microsoftGroupQueryConverters();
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

class ConverterTable {
public:
  ConverterTable();

  /// Null if the operator is not supported in this version of its domain.
  const Converter *find(const GraphNode &node, int64_t opset) const;

private:
  std::map<std::tuple<Name, Name, int64_t>, Converter, std::greater<>> rows;
};

inline Error checkFloat(Value value) {
  return isFloat(elementTypeOf(value)) ? Error::success()
                                       : badInput("needs floats, not {}", tn::describe(value));
}

inline Error checkRankAtLeast(Value value, int64_t rank) {
  return rankOf(value) >= rank ? Error::success()
                               : badInput("needs {} or more axes, not {}", rank, tn::describe(value));
}

} // namespace tenon::onnx
