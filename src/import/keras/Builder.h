// Builds the ONNX graph of a Keras model.
//
// It follows only the ranks and types of tensors; the ONNX importer derives and checks their shapes.
//
// ONNX's convolutions want channels first, and Keras mostly has them last. So a value may be stored with its
// last axis moved to second place, and it stays so until a layer needs otherwise. Axes in this interface are
// Keras's, and are not negative.
#pragma once

#include "draft/Draft.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <set>

namespace tenon::keras {

struct Value {
  /// Empty for a value that is left out.
  std::string name;
  ElementType type = ElementType::Float32;
  int64_t rank = 0;
  /// Whether the last axis is stored second.
  bool isMoved = false;
  /// The booleans that Keras attaches to a sequence, false where it is padding.
  std::shared_ptr<const Value> mask;

  explicit operator bool() const { return !name.empty(); }
  int64_t storedAxis(int64_t axis) const;
  Extents storedAxes(llvm::ArrayRef<int64_t> axes) const;
  Value withRank(int64_t newRank) const;
  Value withType(ElementType newType) const;
  Value withMask(const Value &newMask) const;
  Value maskOrNone() const { return mask ? *mask : Value(); }
};

using Values = std::vector<Value>;

Extents axisRange(int64_t first, int64_t end);

class Builder {
public:
  using Attributes = std::map<std::string, draft::Attribute>;
  using Axes = llvm::ArrayRef<int64_t>;

  Value addInput(const std::string &name, ElementType type, std::vector<draft::Extent> shape);
  void addOutput(const std::string &name, const Value &value);
  /// Leaves out what no output needs.
  draft::Model finish() &&;
  /// Fails once the graph is too large to go on with.
  Error checkSize() const;

  /// Names what `build` adds after the layer: its main node `path`, and the others as in "path/Relu".
  Error inLayer(const std::string &path, llvm::function_ref<Error()> build);

  /// Takes the inputs as they are stored. Each result has the first input's type, rank and order.
  Values node(const std::string &type, const Values &inputs, Attributes attributes, size_t resultCount);
  Value node(const std::string &type, const Values &inputs, Attributes attributes = {});
  /// A graph for an attribute. Its nodes may read this graph's values.
  Expected<std::shared_ptr<const draft::Graph>>
  subgraph(Values inputs, llvm::function_ref<Expected<Values>(const Values &)> build);

  Value constant(const Tensor &tensor, std::string_view name = "constant");
  /// The same value each time for one tensor, as the calls of a shared layer need.
  Value weight(const Tensor &tensor, std::string_view name);
  Value scalar(ElementType type, double value);
  Value integers(llvm::ArrayRef<int64_t> values);
  /// A constant's elements under another shape of the same size.
  Value reshapeConstant(const Value &x, llvm::ArrayRef<int64_t> shape);
  /// Null unless the value is a constant.
  const Tensor *constantOf(const Value &value) const;

  /// Takes the mask off the tensor itself, so that the layers that read it later find none.
  void detachMask(const Value &x);
  /// Without its mask, if that has been detached.
  Value withPresentMask(const Value &x) const;

  // Casts and changes of order keep the mask. They, `transpose` and `unsqueeze` give constants for constants.
  Value cast(const Value &x, ElementType type);
  /// Stored in Keras's order.
  Value plain(const Value &x);
  /// Stored with the last axis second.
  Value moved(const Value &x);
  Value transpose(const Value &x, Axes permutation);
  /// The axes are those of the result.
  Value unsqueeze(const Value &x, Axes axes);
  Value squeeze(const Value &x, Axes axes);

  /// An element-wise operator, whose operands broadcast as in NumPy.
  Value apply(const std::string &type, Values operands);
  Value apply(const std::string &type, const Value &x, double y);
  /// The same, for an operator that gives booleans.
  Value test(const std::string &type, const Value &x, const Value &y);
  Value select(const Value &condition, const Value &ifTrue, const Value &ifFalse);
  /// An extent of 0 copies the input's, and one of -1 is inferred.
  Value reshape(const Value &x, llvm::ArrayRef<int64_t> shape);
  /// To the extents that `lists` hold together, of which there are `rank`.
  Value reshape(const Value &x, const Values &lists, int64_t rank);
  /// The extents of the axes from `first` up to `end`, as a list.
  Value extents(const Value &x, int64_t first, int64_t end);
  /// Broadcasts `x` and the shape of `model` against each other.
  Value broadcastLike(const Value &x, const Value &model);
  Value concat(Values parts, int64_t axis);
  /// As in Python.
  Value slice(const Value &x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  Value reverse(const Value &x, int64_t axis);
  /// `amounts` has those before each axis, and then those after each.
  Value pad(const Value &x, llvm::ArrayRef<int64_t> amounts, const std::string &mode = "constant",
            double fill = 0);
  /// `type` is such as "ReduceMean". Booleans take "ReduceMax" for any, and "ReduceMin" for all.
  Value reduce(const std::string &type, const Value &x, Axes axes, bool keepAxes);

private:
  /// Hands out each name once, and numbers the repeats.
  class Names {
  public:
    std::string take(const std::string &wanted);

  private:
    std::map<std::string, int64_t> uses;
  };

  /// Puts the operands in one order, moved if one of the highest rank is.
  void align(Values &operands);
  Value transposeStored(const Value &x, Axes permutation);
  Value remembered(const Value &x, const std::string &change, llvm::function_ref<Value()> make);

  draft::Graph graph;
  std::string layerPath;
  Names nodeNames, valueNames;
  std::map<std::pair<std::string, std::string>, Value> changes;
  std::map<const Tensor *, Value> weights;
  /// The names of tensors and of their masks.
  std::set<std::pair<std::string, std::string>> detachedMasks;
  size_t nodeCount = 0, constantBytes = 0;
};

} // namespace tenon::keras
