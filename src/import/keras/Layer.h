// A model's configuration as a tree of layers, in one form for every version of Keras.
#pragma once

#include "import/keras/SavedFile.h"

namespace tenon::keras {

/// One result of one call of a layer in the same Functional model.
struct Reference {
  std::string layer;
  int64_t call = 0, result = 0;
};

/// The arguments of one call. In the JSON, `tensorMark(n)` stands for the nth tensor.
struct Arguments {
  Json positional = Json::array(), named = Json::object();
  std::vector<Reference> tensors;
};

Json tensorMark(size_t number);
/// The number, if `value` is such a mark.
std::optional<size_t> markedTensor(const Json &value);

/// An input or an output of a Functional model.
struct Port {
  /// Its key in a dictionary, or else its layer's name.
  std::string name;
  Reference tensor;
};

struct Layer {
  enum class Origin : std::uint8_t {
    BuiltIn,
    Operation,   ///< A function of keras.ops or TensorFlow, applied to a model's tensors.
    Application, ///< A layer that keras.applications defines for one family.
    Custom,
  };

  std::string className, name;
  Origin origin = Origin::BuiltIn;
  /// Without the configurations of its parts.
  Json config;
  /// A model's layers, or those that a layer holds in its attributes.
  std::vector<Layer> parts;
  /// The attribute that holds this part, such as "forward_layer". Empty in a model.
  std::string role;
  /// In the Functional model that holds it.
  std::vector<Arguments> calls;
  std::vector<Port> inputs, outputs;
  std::map<std::string, Tensor> weights;

  bool isFunctional() const { return origin == Origin::BuiltIn && className == "Functional"; }
  bool isModel() const { return isFunctional() || (origin == Origin::BuiltIn && className == "Sequential"); }
  /// Null if there is none.
  const Layer *part(std::string_view role) const;
  /// A setting that is true or false.
  bool has(std::string_view key, bool fallback) const;
  /// "block/conv" for the layer "conv" of the nested model at "block".
  std::string pathIn(const std::string &outerPath) const;
};

/// The weights are still empty.
Expected<Layer> readLayers(const SavedFile &file);

/// "max_pooling2d" for "MaxPooling2D", as Keras spells it.
std::string snakeCase(std::string_view className);

} // namespace tenon::keras
