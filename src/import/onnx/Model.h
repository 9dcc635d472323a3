// An ONNX file as plain structures. Text and tensors are views of the mapped file, not copies.
#pragma once

#include "support/Error.h"
#include "support/Files.h"

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace tenon::onnx {

using Name = std::string_view;

struct Graph;

struct DeclaredValue {
  struct Dimension {
    std::optional<int64_t> extent;
    Name symbol;
  };

  Name name;
  /// All three are false for a type that is absent or of another kind. Only an optional sequence has two.
  bool isTensor = false, isSequence = false, isOptional = false;
  /// Of the tensor, or of those that the sequence or optional holds.
  int64_t elementType = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct SparseTensor {
  std::string_view values, indices; ///< TensorProto messages.
  std::vector<int64_t> shape;
};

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
    SparseTensor,
    SparseTensors,
    Type,
    Other
  };

  Name name;
  Kind kind = Kind::Undefined;
  /// In a function, the attribute of the call that gives the value.
  Name reference;
  // A single value is a list of one.
  std::vector<double> floats;
  std::vector<int64_t> integers;
  std::vector<std::string_view> strings;
  std::vector<std::string_view> tensors; ///< TensorProto messages.
  std::vector<Graph> graphs;
  std::vector<SparseTensor> sparseTensors;
  std::vector<DeclaredValue> types;
};

struct GraphNode {
  Name name, type;
  Name domain; ///< Empty for the default one.
  Name overload;
  /// The version of the domain that the model, or the function that the node came from, imports; else 0.
  int64_t opset = 0;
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

/// A TensorProto message, or the parts of a SparseTensorProto.
using Initializer = std::variant<std::string_view, SparseTensor>;

struct Graph {
  std::vector<GraphNode> nodes;
  std::multimap<Name, Initializer> initializers;
  /// An initialiser is a constant, so it is not among the inputs even if the file lists it there.
  std::vector<DeclaredValue> inputs, outputs;
  std::vector<DeclaredValue> intermediates;
};

/// Versions by domain.
using Opsets = std::map<Name, int64_t>;

/// An operator that the model defines for itself.
struct Function {
  Name domain, name, overload;
  Opsets opsets;
  std::vector<Attribute> defaults;
  Graph body;
};

struct Model {
  std::shared_ptr<const MappedFile> file;
  std::string producer;
  Opsets opsets;
  /// Calls of the model's functions are already replaced by their bodies.
  Graph graph;
  std::vector<Function> functions;
  /// The text of the names that are not in the file.
  std::shared_ptr<std::deque<std::string>> madeNames = std::make_shared<std::deque<std::string>>();

  /// 0 for a domain that the model does not import.
  int64_t opsetOf(Name domain) const { return opsets.contains(domain) ? opsets.at(domain) : 0; }
};

/// The error names the file, and says what it is if that can be recognised.
Expected<Model> readModel(const std::string &path);

} // namespace tenon::onnx
