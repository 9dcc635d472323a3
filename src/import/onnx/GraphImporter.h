// Converts the nodes of one graph, and keeps the value that each name stands for.
#pragma once

#include "import/onnx/Converter.h"

#include <unordered_map>

namespace tenon::onnx {

class GraphImporter {
public:
  GraphImporter(const Model &model, const Graph &graph, const ConverterTable &converters,
                TensorReader &tensors, tn::Builder &builder, int64_t inputSymbols)
      : model(model), graph(graph), converters(converters), tensors(tensors), builder(builder),
        emitter(builder, inputSymbols) {}

  /// The graph's outputs. `nodes` come from `scheduleNodes`, and all have converters.
  Expected<std::vector<Value>> import(mlir::ValueRange inputs, llvm::ArrayRef<const GraphNode *> nodes);

private:
  Result lookUp(Name name);
  Error convert(const GraphNode &source, const std::string &description);

  const Model &model;
  const Graph &graph;
  const ConverterTable &converters;
  TensorReader &tensors;
  tn::Builder &builder;
  Emitter emitter;
  std::unordered_map<Name, Value> values;
  /// Why an output has no value, which matters only if something reads it.
  std::unordered_map<Name, std::string> absences;
};

} // namespace tenon::onnx
