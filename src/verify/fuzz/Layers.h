// Nodes that several families add, each in the form that the sketch's opset asks for.
#pragma once

#include "verify/fuzz/Operands.h"

namespace tenon::fuzz {

Value cast(Sketch &s, const Value &x, ElementType type);
Value reshape(Sketch &s, const Value &x, const Ints &shape);
Value transpose(Sketch &s, const Value &x, const Ints &permutation);
Value slice(Sketch &s, const Value &x, int64_t axis, int64_t start, int64_t end);
Values split(Sketch &s, const Value &x, int64_t axis, const Ints &sizes);
Value pad(Sketch &s, const Value &x, const Ints &pads, const std::string &mode, float fill);
Value clip(Sketch &s, const Value &x, Range range);
/// `x`, clipped only if it must be.
Value within(Sketch &s, const Value &x, Range range);
/// An operator whose axes became an input in some opset: a reduction, Squeeze or Unsqueeze.
Value addWithAxes(Sketch &s, const std::string &type, const Value &x, const Ints &axes,
                  const Attributes &attributes = {});
/// An operator of `x` and one number.
Value withNumber(Sketch &s, const std::string &type, const Value &x, double number);

/// Any of the usual ones, in one node or as exporters spell it out.
Value activation(Sketch &s, const Value &x);
Value spelledOutGelu(Sketch &s, const Value &x);
/// MatMul by weights, and perhaps a bias.
Value linear(Sketch &s, const Value &x, int64_t outputs);
Value batchNorm(Sketch &s, const Value &x);

struct Window {
  Ints kernel;
  /// Strides, dilations and padding.
  Attributes attributes;
};

enum class WindowUse : std::uint8_t { Convolution, DilatedPool, Pool };

/// A window that fits the axes of `x` from the third on.
Window drawWindow(Sketch &s, const Value &x, WindowUse use);

/// The weights, the bias and the attributes of any convolution of `x`.
struct Convolution {
  Ints weightShape;
  Attributes attributes;

  int64_t outputs() const { return weightShape[0]; }
  int64_t depth() const { return elementCount(partOf(weightShape, 1)); }
};

Convolution drawConvolution(Sketch &s, const Value &x);
Value convolve(Sketch &s, const Value &x, const Convolution &convolution);

} // namespace tenon::fuzz
