// One call of a layer, as the function that translates its class sees it.
#pragma once

#include "import/keras/Builder.h"
#include "import/keras/Layer.h"
#include "import/keras/Settings.h"

namespace tenon::keras {

/// Most layers have one.
struct Results : Values {
  Results() = default;
  Results(Value only) : Values{std::move(only)} {} // NOLINT(google-explicit-constructor)
  Results(Values all) : Values(std::move(all)) {}  // NOLINT(google-explicit-constructor)
};

/// Makes an axis non-negative.
Expected<int64_t> resolveAxis(int64_t axis, int64_t rank);
/// Likewise, and refuses repeats.
Expected<Extents> resolveAxes(llvm::ArrayRef<int64_t> axes, int64_t rank);
/// Casts the values to the type that Keras gives their sum.
void promote(Builder &graph, Values &values);

class Call {
public:
  /// Stands for any extent in the shape that a weight must have.
  static constexpr int64_t any = -1;

  /// `named` has all the arguments by name. The first is always "inputs".
  Call(Builder &graph, const Version &version, const Layer &layer, std::string path, Json named,
       Values tensors);

  /// A tensor argument. As in Keras, a layer casts floats to its own type.
  Expected<Value> input(Settings::Key key = "inputs");
  /// The tensors in a list or dictionary. Empty if the argument is absent.
  Expected<Values> inputs(Settings::Key key = "inputs");
  /// The tensors of the first argument, with any masks that the argument "mask" gives for them.
  Expected<Values> maskedInputs();
  /// The first argument in the layer's type. It must have a rank in this range.
  Expected<Value> floats(int64_t leastRank = 0, int64_t mostRank = INT64_MAX);
  /// A tensor among the arguments as it is, or a constant.
  Expected<Value> valueOf(const Json &argument);
  /// The booleans that the argument gives, or else the mask of `x`, or else nothing.
  Expected<Value> mask(const Value &x, Settings::Key key = "mask");

  /// In the layer's type, unless another is given. Nothing if the layer's settings leave it out.
  Value weight(const std::string &name, std::optional<ElementType> as = std::nullopt);
  /// The same, for one that must have this shape.
  Expected<Value> shapedWeight(const std::string &name, llvm::ArrayRef<int64_t> shape,
                               std::optional<ElementType> as = std::nullopt);
  llvm::ArrayRef<int64_t> shapeOf(const std::string &weightName) const;

  /// 2 for a class such as Conv2DTranspose.
  int64_t spatialRank() const;
  bool isChannelsLast();
  /// Stored with the channels second, as the setting "data_format" requires.
  Value image(const Value &x);
  /// The axes of an image that are neither its batch nor its channels.
  Extents spatialAxes();

  /// Calls a layer that this one holds, with `inputs` as its first argument.
  Expected<Values> callPart(const Layer &part, const Values &inputs);
  /// Adds this call to the graph, and fails unless that has used every setting and argument.
  Expected<Values> run(llvm::function_ref<Expected<Results>(Call &)> translate);

  Builder &graph;
  const Version &version;
  const Layer &layer;
  const std::string path;
  /// An operation's settings are among its arguments.
  Settings config, arguments;
  /// What the layer's dtype policy computes in.
  ElementType type = ElementType::Float32;
  /// Whether the argument training=True is an error.
  bool refusesTraining = true;

private:
  Values tensors;
};

/// Translates a call of any supported layer or model. `tensors` are those that `arguments` marks.
Expected<Values> callLayer(Builder &graph, const Version &version, const Layer &layer,
                           const std::string &path, const Arguments &arguments, Values tensors);

/// The arguments of a call on `count` tensors: one alone, or several as a list.
Arguments argumentsFor(size_t count);

/// Such as "float32" or "mixed_float16".
std::string policyOf(const Layer &layer);

} // namespace tenon::keras
