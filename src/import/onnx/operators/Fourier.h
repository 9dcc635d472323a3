// The discrete Fourier transform, as matrix products.
//
// Signals are [count, samples, parts], where the parts are the real one and perhaps the imaginary one. They
// are float64, because a matrix product's error grows faster with the length than an FFT's.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

/// [count, bins, 2]: the first `bins` frequencies of a transform of `length`, not normalised. Signals with
/// fewer samples than that continue with zeros.
Result fourierTransform(Emitter &emit, Value signals, const Dim &length, const Dim &bins, bool inverse);

} // namespace tenon::onnx
