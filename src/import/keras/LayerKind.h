// The classes of layers that Tenon supports. Each file in layers/ lists one family.
#pragma once

#include "import/keras/Call.h"

namespace tenon::keras {

/// What a layer does with its input's mask.
enum class Masks : std::uint8_t {
  Dropped,
  Kept,
  Set, ///< Its function gives each result's.
};

/// A weight that a layer saves.
struct Slot {
  std::string name;
  /// The attribute whose layer holds it, such as "cell". Empty for the layer's own.
  std::string holder;
  /// Statistics are not trained, and an .h5 file puts them after the weights that are.
  bool isStatistic = false;
};

/// In the order in which Keras makes them.
using Slots = std::vector<Slot>;

struct LayerKind {
  /// Separated by spaces, as are the parameters.
  std::string_view classNames;
  /// Null for a class that only its holder translates.
  Expected<Results> (*translate)(Call &call);
  Masks masks = Masks::Dropped;
  Slots (*slots)(const Layer &layer) = nullptr;
  /// Those of its `call` method.
  std::string_view parameters = "inputs";
  Layer::Origin origin = Layer::Origin::BuiltIn;
};

using LayerKinds = std::vector<LayerKind>;

/// For functions of keras.ops.
inline LayerKind operationKind(std::string_view classNames, decltype(LayerKind::translate) translate,
                               std::string_view parameters) {
  return {classNames, translate, Masks::Dropped, nullptr, parameters, Layer::Origin::Operation};
}

/// Null if the class is not supported.
const LayerKind *findKind(const Layer &layer);

/// Lists every layer that cannot be translated, with what to do.
Error checkSupported(const Layer &model, const SavedFile &file);

/// "kernel", and "bias" unless the setting "use_bias" is false.
Slots kernelAndBias(const Layer &layer);

// What layers/ supports.

/// `setting` is null, a name or a serialised function.
std::string activationName(const Json &setting);
bool isKnownActivation(const Json &setting);

LayerKinds activationKinds();
LayerKinds applicationKinds();
LayerKinds attentionKinds();
LayerKinds convolutionKinds();
LayerKinds coreKinds();
LayerKinds mergingKinds();
LayerKinds modelKinds();
LayerKinds normalizationKinds();
LayerKinds poolingKinds();
LayerKinds preprocessingKinds();
LayerKinds recurrentKinds();
LayerKinds reshapingKinds();
LayerKinds arithmeticOperationKinds();
LayerKinds movementOperationKinds();

} // namespace tenon::keras
