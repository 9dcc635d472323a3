// Keras 2 records TensorFlow's functions as layers that name them.
#pragma once

#include "import/keras/Layer.h"

namespace tenon::keras {

/// Turns those that have a counterpart in keras.ops into it, in nested models too. The others become
/// operations of an unknown class, such as "tf.signal.fft".
void convertTensorFlowLayers(Layer &model);

} // namespace tenon::keras
