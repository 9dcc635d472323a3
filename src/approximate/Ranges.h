// A calibration table matched to the layers of a graph.
#pragma once

#include "approximate/Calibration.h"
#include "approximate/Layers.h"

namespace tenon {

class Ranges {
public:
  /// For a graph as imported. The table may use any one of the three kinds of name. It must cover the inputs
  /// and the usual layers of a CNN; any other layer that it lacks is an error only when its range is needed.
  static Expected<Ranges> match(mlir::func::FuncOp function, const CalibrationTable &table);

  /// The range of an input or of a layer's result, also after passes have folded layers together. A value
  /// that only rearranges another has that one's range, unless the table has its own. The error names the
  /// layer that has no range.
  Expected<Range> of(mlir::Value value) const;
  /// False for a value inside a layer, such as a product before its bias, for which no table has a range.
  bool canHaveRange(mlir::Value value) const;

  /// The table's ranges in the order of the layers, with all their names.
  CalibrationTable named() const;

private:
  Ranges(std::vector<Layer> layers, const CalibrationTable &table);
  bool endsLayer(mlir::Value value) const;
  Error missing(size_t layer) const;

  std::vector<Layer> layers;
  LayerIndex index;
  std::vector<std::optional<Range>> ranges;
  /// The table without its entries.
  CalibrationTable heading;
};

} // namespace tenon
