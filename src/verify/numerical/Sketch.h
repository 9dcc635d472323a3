// What a family builds its model with. A family is one function for all four variants: it says which sizes
// may be open and which tensors are weights, and the sketch makes symbols and inputs of them, or not.
#pragma once

#include "draft/Draft.h"
#include "verify/numerical/Choices.h"

namespace tenon::numerical {

struct Variant {
  bool dynamicShapes = false, runTimeWeights = false;
};

/// An extent in one run, and its symbol if the model leaves it open.
struct Size {
  Size(int64_t value, std::string symbol = "") : value(value), symbol(std::move(symbol)) {}

  Size operator*(int64_t factor) const;
  Size operator+(const Size &other) const;

  int64_t value;
  std::string symbol;
};

using Sizes = std::vector<Size>;
using Names = std::vector<std::string>;
using Attributes = std::map<std::string, draft::Attribute>;
using Integers = std::vector<int64_t>;

Extents extentsOf(const Sizes &shape);
Tensor int64Vector(llvm::ArrayRef<int64_t> values);
/// The largest extent up to `high` at which the work stays within what the interpreter does quickly.
int64_t affordable(int64_t low, int64_t high, int64_t productsForEachUnit);

/// Values are uniform within `radius` of `centre`. Integers lie between -3 and 3, or 0 and 6.
struct Spread {
  double centre = 0, radius = 1;

  /// For weights whose sums of `terms` products stay near 1.
  static Spread forSumOf(int64_t terms);
};

class Sketch {
public:
  /// A model with dynamic shapes is run at two drawn sizes, and then at its smallest.
  enum class Run : std::uint8_t { First, Second, Smallest };

  Sketch(Choices &choose, Variant variant, Run run);

  /// Chooses the type of the tensors that follow: mostly float32, and otherwise one of `others`.
  ElementType chooseType(llvm::ArrayRef<ElementType> others);
  /// The same, among all the float types.
  ElementType chooseFloatType();
  int64_t chooseOpset(llvm::ArrayRef<int64_t> versions);
  ElementType type() const { return elementType; }

  /// An extent of the data. Only shapes and the values of inputs may depend on its value.
  Size extent(const std::string &name, int64_t low, int64_t high);
  /// An extent that weights share, so it can be open only when they are inputs.
  Size width(const std::string &name, int64_t low, int64_t high);

  /// Seeded values, which differ from run to run.
  Tensor values(const std::string &name, ElementType type, const Sizes &shape, Spread spread = {}) const;
  /// Seeded integers from `low` to `high`.
  Tensor counts(const std::string &name, ElementType type, const Sizes &shape, int64_t low,
                int64_t high) const;

  /// These return the name of the value.
  std::string input(const std::string &name, const Sizes &shape, Spread spread = {});
  std::string input(const std::string &name, const Sizes &shape, Tensor tensor);
  /// Weights with an open extent are an input in every variant.
  std::string weights(const std::string &name, const Sizes &shape, Spread spread = {});
  std::string weights(const std::string &name, const Sizes &shape, Tensor tensor);
  std::string constant(Tensor tensor);
  std::string scalar(double value);
  std::string integer(int64_t value);
  std::string node(const std::string &type, Names inputs, Attributes attributes = {});
  /// Has the outputs that are `wanted`; the names of the others are empty.
  Names node(const std::string &type, Names inputs, Attributes attributes, const std::vector<bool> &wanted);

  /// A graph of the nodes that `build` adds. It returns the graph's outputs.
  draft::Attribute subgraph(std::vector<draft::Declaration> inputs,
                            llvm::function_ref<std::vector<draft::Declaration>()> build);
  /// Empty names are passed over.
  void output(const Names &names);
  /// Makes `value` an output, perhaps after element-wise operations that a kernel can take in.
  void outputAfterEpilogue(std::string value, const Sizes &biasShape);

  draft::Case finish() && { return std::move(result); }

  Choices &choose;

private:
  Size sized(const std::string &name, int64_t low, int64_t high, bool open);
  uint64_t seedOf(const std::string &name) const;

  Variant variant;
  Run run;
  int64_t dataSeed;
  ElementType elementType = ElementType::Float32;
  bool hasSymbol = false;
  int64_t nodeCount = 0;
  draft::Case result;
};

} // namespace tenon::numerical
