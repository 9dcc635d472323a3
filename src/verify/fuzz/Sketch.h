// A graph that is being drawn. Each node is computed as it is added, so later choices know its shape and
// its values.
//
// Nodes must be valid as they are given. One that Tenon refuses is a finding, and is never drawn again.
#pragma once

#include "verify/fuzz/Probe.h"
#include "verify/fuzz/Sensitivity.h"

namespace tenon::fuzz {

/// A tensor of the graph. Without a name, it is an optional input that is left out.
struct Value {
  std::string name;
  Tensor tensor;

  ElementType type() const { return tensor.type(); }
  int64_t rank() const { return tensor.rank(); }
  Ints shape() const;
  /// A negative axis counts from the end. One that does not exist has extent 1, as in broadcasting.
  int64_t extent(int64_t axis) const;
};

using Values = std::vector<Value>;
using Attributes = std::map<std::string, draft::Attribute>;

struct Range {
  double low, high;
};

/// What holds for the whole of one graph.
struct Style {
  enum class Symbols : std::uint8_t { None, BatchAndSpace, Any };

  int64_t opset = 0;
  ElementType favouriteType = ElementType::Float32;
  Symbols symbols = Symbols::None;
  /// The chances that weights, and lists such as axes and pads, arrive at run time.
  double runTimeWeights = 0, runTimeLists = 0;
  /// The most elements in a new input.
  int64_t inputSize = 0;
};

class Sketch : public Random {
public:
  Sketch(Random random, Style style, Probe &probe) : Random(random), style(style), probe(probe) {}

  const Style style;

  /// Without a range, floats lie in [-2, 2], and integers are small or now and then of any size.
  Tensor draw(ElementType type, const Ints &shape, std::optional<Range> range = {});
  /// An input of the graph, whose dimensions may be symbolic.
  Value input(ElementType type, const Ints &shape, std::optional<Range> range = {});
  /// A constant, or an input with a static shape.
  Value weights(ElementType type, const Ints &shape, std::optional<Range> range = {});
  Value weights(const Tensor &tensor);
  Value list(const Ints &entries);
  Value runTime(const Tensor &tensor);
  Value constant(const Tensor &tensor);
  Value scalar(ElementType type, double number);

  /// `type` is "Relu" or "com.microsoft.Gelu".
  Value add(const std::string &type, const Values &inputs, const Attributes &attributes = {});
  Values addWithOutputs(int64_t count, const std::string &type, const Values &inputs,
                        const Attributes &attributes = {});
  /// For a node that gives a sequence or an optional. It is computed with each node that reads it.
  Value addContainer(const std::string &type, const Values &inputs, const Attributes &attributes = {});
  /// Builds a subgraph, whose inputs have the values of `firstInputs` while `body` adds its nodes.
  std::shared_ptr<const draft::Graph> subgraph(const Values &firstInputs,
                                               llvm::function_ref<Values(const Values &)> body);

  /// Keeps what `step` adds only if its values are finite, not empty, and insensitive to rounding.
  Expected<bool> attempt(llvm::function_ref<void()> step);

  /// The inputs and results that a new node may read, oldest first.
  const Values &available() const { return state.available; }
  int64_t nodeCount() const { return std::ssize(state.graph.nodes); }

  /// The outputs are the results that nothing reads, and a few that something does. Gives their values too.
  std::pair<draft::Case, Tensors> finish();

private:
  struct State {
    draft::Graph graph;
    std::map<std::string, Tensor> tensors;
    std::map<std::string, Twins> twins;
    /// The nodes that give sequences and optionals, by output.
    std::map<std::string, draft::Node> containers;
    Values available;
  };

  Value named(const char *prefix, const Tensor &tensor);
  draft::Node &append(int64_t outputs, const std::string &type, const Values &inputs,
                      const Attributes &attributes);
  void addWithSources(const draft::Node &node, draft::Graph &graph) const;
  Error compute(const draft::Node &node);
  void record(const draft::Node &node, size_t output, const std::vector<Tensors> &results);
  draft::Model modelOf(draft::Graph graph) const;

  Probe &probe;
  State state;
  int64_t names = 0;
  bool spoiled = false;
  std::optional<Failure> failure;
};

} // namespace tenon::fuzz
