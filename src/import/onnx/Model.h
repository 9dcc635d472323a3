// An ONNX file as plain structures. Text and tensors are views of the mapped file, not copies.
#pragma once

#include "support/Error.h"
#include "support/Files.h"

#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace tenon::onnx {

using Name = std::string_view;

struct Graph;

struct Attribute {
  /// The numbers are those of AttributeProto.AttributeType.
  enum class Kind : std::uint8_t {
    Undefined,
    Float,
    Int,
    String,
    Tensor,
    Graph,
    Floats,
    Ints,
    Strings,
    Tensors,
    Graphs,
    Other
  };

  Name name;
  Kind kind = Kind::Undefined;
  // A single value is a list of one.
  std::vector<double> floats;
  std::vector<int64_t> integers;
  std::vector<std::string_view> strings;
  std::vector<std::string_view> tensors; ///< TensorProto messages.
  std::vector<Graph> graphs;
};

struct GraphNode {
  Name name, type;
  Name domain; ///< Empty for the default one.
  /// An optional input or output that is left out has an empty name.
  std::vector<Name> inputs, outputs;
  std::vector<Attribute> attributes;
  /// For each output, the rank that the graph declares.
  std::vector<std::optional<int64_t>> declaredRanks;

  /// The name, or for a node without one its operator and first output, as in "Relu:y".
  std::string label() const;
  /// "Relu" or "com.microsoft.Attention".
  std::string qualifiedType() const;
};

struct DeclaredValue {
  struct Dimension {
    std::optional<int64_t> extent;
    Name symbol;
  };

  Name name;
  bool isTensor = false;
  int64_t elementType = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct Initializer {
  std::string_view message;
  bool isSparse = false;
};

struct Graph {
  std::vector<GraphNode> nodes;
  std::multimap<Name, Initializer> initializers;
  /// An initialiser is a constant, so it is not among the inputs even if the file lists it there.
  std::vector<DeclaredValue> inputs, outputs;
};

struct Model {
  std::shared_ptr<const MappedFile> file;
  std::string producer;
  std::map<Name, int64_t> opsets; ///< By domain.
  Graph graph;

  /// 0 for a domain that the model does not import.
  int64_t opsetOf(Name domain) const { return opsets.contains(domain) ? opsets.at(domain) : 0; }
};

/// The error names the file, and says what it is if that can be recognised.
Expected<Model> readModel(const std::string &path);

} // namespace tenon::onnx
