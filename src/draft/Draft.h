// An ONNX model that owns its parts, for the tools that make and edit models: the fuzzer, the numerical
// suite and the reducer.
#pragma once

#include "support/Error.h"
#include "support/ModelValue.h"

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tenon::draft {

struct Graph;

/// A size, or a symbol's name. An empty name leaves the size unknown.
using Extent = std::variant<int64_t, std::string>;

struct Declaration {
  std::string name;
  /// Left out for an output whose type follows from its node.
  std::optional<ElementType> type;
  std::optional<std::vector<Extent>> shape;
  ValueKind kind = ValueKind::Tensor;
};

/// An AttributeProto of a kind that no tool edits, kept as it was read.
struct EncodedAttribute {
  std::string bytes;
};

using Attribute =
    std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
                 std::vector<std::string>, Tensor, std::shared_ptr<const Graph>, EncodedAttribute>;

struct Node {
  std::string type;
  /// An optional input or output that is left out has an empty name.
  std::vector<std::string> inputs, outputs;
  std::map<std::string, Attribute> attributes;
  std::string name;
  /// Empty for the default one.
  std::string domain;
};

struct Graph {
  std::vector<Declaration> inputs, outputs;
  std::map<std::string, Tensor> initializers;
  /// Each after those whose outputs it reads.
  std::vector<Node> nodes;
  /// What the model declares of other values. The importer takes ranks from it that it cannot derive.
  std::vector<Declaration> intermediates;
};

struct Model {
  /// Versions by domain.
  std::map<std::string, int64_t> opsets;
  Graph graph;
};

/// A model with values for its inputs, in their order.
struct Case {
  Model model;
  std::vector<ModelValue> inputs;
};

/// Calls of the model's own functions are replaced by their bodies, and nodes that no output needs are left
/// out.
Expected<Model> readModel(const std::string &path);
/// ONNX's checker wants a type and a shape for each input and output of the main graph.
Error writeModel(const Model &model, const std::string &path);

/// Writes ONNX's test layout: model.onnx, and the inputs and `outputs` in test_data_set_0. An output
/// that is declared without a type or a shape takes the type and the rank of its value.
Error writeCase(const Case &testCase, llvm::ArrayRef<ModelValue> outputs, const std::string &folder);

} // namespace tenon::draft
