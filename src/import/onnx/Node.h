// A converter's view of one ONNX node.
//
// It records which inputs and attributes were asked for, and the import fails if the node has any other.
// An attribute of the wrong kind reads as absent, and fails the import once the converter has returned.
#pragma once

#include "import/onnx/Emitter.h"
#include "import/onnx/Model.h"
#include "io/ExternalData.h"

namespace tenon::onnx {

/// Decodes the TensorProto messages of one model.
class TensorReader {
public:
  TensorReader(const Model &model, std::string path) : file(model.file), externalData(std::move(path)) {}
  Expected<Tensor> read(std::string_view message);
  /// As a dense tensor.
  Expected<Tensor> read(const SparseTensor &sparse);

private:
  std::shared_ptr<const MappedFile> file;
  ExternalData externalData;
};

class Node {
public:
  /// An input that is left out is null.
  Node(const GraphNode &source, int64_t opset, std::vector<Value> inputs, Emitter &emitter,
       TensorReader &tensors);

  int64_t opset() const { return opsetVersion; }

  bool hasInput(size_t index) const { return index < inputs.size() && inputs[index]; }
  /// Null if it is left out, which the converter's required inputs never are.
  Value input(size_t index);
  /// For an operator with any number of inputs.
  Expected<std::vector<Value>> allInputs();
  /// The elements of an integer input, as dimensions; none if it is left out. Those not known until a run
  /// become symbols, and then `count` is needed if the input's own length is symbolic.
  Expected<Shape> dimsInput(size_t index, std::optional<int64_t> count = std::nullopt);
  /// Whether an integer input is left out or known now, so that `integersInput` can give it.
  bool isStatic(size_t index) const;
  Expected<Extents> integersInput(size_t index);
  /// A list that was an attribute before opset `since`, and is an input from then on.
  Expected<Shape> dimsFrom(Name attribute, size_t input, int64_t since);
  Expected<Extents> integersFrom(Name attribute, size_t input, int64_t since);

  bool has(Name attribute) const;
  /// Fails unless the node has the attribute.
  Error require(Name attribute) const;
  int64_t integer(Name attribute, int64_t fallback);
  bool flag(Name attribute, bool fallback = false) { return integer(attribute, fallback ? 1 : 0) != 0; }
  double real(Name attribute, float fallback);
  std::string_view text(Name attribute, std::string_view fallback);
  Extents integers(Name attribute, llvm::ArrayRef<int64_t> fallback = {});
  std::vector<double> reals(Name attribute);
  std::vector<std::string_view> texts(Name attribute);
  Expected<Tensor> tensor(Name attribute);
  Expected<Tensor> sparseTensor(Name attribute);
  /// An attribute of any kind; null if it is absent.
  const Attribute *find(Name name, Attribute::Kind kind);
  /// For an attribute that cannot affect the results.
  void ignore(Name attribute);

  /// The rank that the graph declares for an output, if it does.
  std::optional<int64_t> declaredRank(size_t index = 0) const;
  size_t outputCount() const { return source.outputs.size(); }
  bool hasOutput(size_t index) const { return index < outputCount() && !source.outputs[index].empty(); }
  /// For outputs after the first, which the converter returns.
  void setOutput(size_t index, Value value);
  /// Null if the converter did not set it.
  Value output(size_t index) const { return outputs[index]; }

  /// Fails if an attribute was malformed.
  Error checkAttributes() const;
  /// Fails if the converter did not ask for some input or attribute.
  Error checkAllUsed() const;

private:
  const GraphNode &source;
  int64_t opsetVersion;
  std::vector<Value> inputs, outputs;
  Emitter &emitter;
  TensorReader &tensors;
  std::vector<bool> inputUsed, attributeUsed;
  std::string malformed;
};

/// An axis in [0, rank), from one that may count from the end.
Expected<int64_t> resolveAxis(int64_t axis, int64_t rank);
/// The same for several, which must differ.
Expected<Extents> resolveAxes(Axes axes, int64_t rank);
/// first, first + 1, ..., end - 1.
Extents axisRange(int64_t first, int64_t end);

} // namespace tenon::onnx
