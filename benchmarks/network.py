"""Builds a CNN with seeded weights as an ONNX graph, in the form that PyTorch exports at opset 17.

Each value carries an estimate of its mean square, and each layer's weights are scaled by it. Activations so
stay near 1 at any depth, where they neither underflow into slow subnormal numbers nor hide an error.
"""

from dataclasses import dataclass, replace

import onnx

from benchmarks.graph import Graph

SILU_POWER = 0.36
"""The mean square that SiLU leaves of a standard normal value."""


@dataclass(frozen=True)
class Value:
    """A square feature map, or a vector when `side` is 1."""

    name: str
    channels: int
    side: int
    power: float
    """The estimated mean square."""


class Network(Graph):
    def __init__(self, name: str, channels: int, side: int, seed: int = 0, batch: int = 1) -> None:
        super().__init__(name, batch, seed)
        self.input = Value(self.add_float_input(channels, side, side), channels, side, power=1.0)
        self._features = 0

    def conv(
        self,
        x: Value,
        channels: int,
        kernel: int,
        *,
        stride: int = 1,
        groups: int = 1,
        bias: bool = False,
        padded: bool = True,
    ) -> Value:
        """Any padding is half the kernel."""
        operands = [x.name, self.weights((channels, x.channels // groups, kernel, kernel), x.power)]
        if bias:
            operands.append(self.bias(channels))
        pad = kernel // 2 if padded else 0
        name = self.node("Conv", operands, dilations=[1, 1], group=groups, **_window(kernel, stride, pad))
        return Value(name, channels, _side_after(x.side, kernel, stride, pad), power=1.0)

    def batch_norm(self, x: Value, gain: float = 1.0) -> Value:
        operands = [
            x.name,
            self.parameter(gain * self.random.uniform(0.8, 1.2, x.channels)),
            self.parameter(gain * self.random.normal(0, 0.1, x.channels)),
            self.initializer(self.random.normal(0, 0.1, x.channels)),
            self.initializer(x.power * self.random.uniform(0.8, 1.3, x.channels)),
        ]
        name = self.node("BatchNormalization", operands, epsilon=1e-5, momentum=0.9, training_mode=0)
        return replace(x, name=name, power=gain**2)

    def relu(self, x: Value) -> Value:
        return replace(x, name=self.node("Relu", [x.name]), power=x.power / 2)

    def relu6(self, x: Value) -> Value:
        bounds = [self.floats(bound) for bound in (0, 6)]
        return replace(x, name=self.node("Clip", [x.name, *bounds]), power=x.power / 2)

    def silu(self, x: Value) -> Value:
        name = self.node("Mul", [x.name, self.node("Sigmoid", [x.name])])
        return replace(x, name=name, power=SILU_POWER * x.power)

    def gate(self, x: Value, scores: Value) -> Value:
        """Scales each channel by the sigmoid of its score."""
        name = self.node("Mul", [self.node("Sigmoid", [scores.name]), x.name])
        return replace(x, name=name, power=0.3 * x.power)

    def concat(self, x: Value, y: Value) -> Value:
        name = self.node("Concat", [x.name, y.name], axis=1)
        return Value(name, x.channels + y.channels, x.side, (x.power + y.power) / 2)

    def halves(self, x: Value) -> list[Value]:
        half = x.channels // 2
        return [replace(x, name=self.slice(x.name, 1, at, at + half), channels=half) for at in (0, half)]

    def shuffle(self, x: Value) -> Value:
        """Interleaves the two halves of the channels."""
        pairs = self.transpose(self.reshape(x.name, 2, x.channels // 2, x.side, x.side), 0, 2, 1, 3, 4)
        return replace(x, name=self.reshape(pairs, x.channels, x.side, x.side))

    def subsample_and_pad(self, x: Value) -> Value:
        """Halves the side, and doubles the channels with zeros."""
        kept = self.slice(self.slice(x.name, axis=2, step=2), axis=3, step=2)
        name = self.node("Pad", [kept, self.integers([0, x.channels // 2, 0, 0] * 2)], mode="constant")
        return Value(name, 2 * x.channels, (x.side + 1) // 2, x.power / 2)

    def add(self, x: Value, y: Value) -> Value:
        return replace(x, name=self.node("Add", [x.name, y.name]), power=x.power + y.power)

    def add_relu(self, branch: Value, shortcut: Value) -> Value:
        """Ends a residual block. A shortcut that is already positive loses little to the ReLU."""
        total = self.add(branch, shortcut)
        return replace(self.relu(total), power=0.9 * total.power)

    def max_pool(self, x: Value, kernel: int, stride: int, pad: int = 0, ceil: bool = False) -> Value:
        window = _window(kernel, stride, pad)
        name = self.node("MaxPool", [x.name], ceil_mode=int(ceil), dilations=[1, 1], **window)
        side = _side_after(x.side + (stride - 1 if ceil else 0), kernel, stride, pad)
        return Value(name, x.channels, side, x.power * kernel**0.7)

    def spatial_mean(self, x: Value) -> Value:
        return replace(x, name=self.node("ReduceMean", [x.name], axes=[2, 3], keepdims=0), side=1)

    def adaptive_average_pool(self, x: Value, side: int) -> Value:
        if side == 1:
            return replace(x, name=self.node("GlobalAveragePool", [x.name]), side=1)
        if x.side % side != 0:
            raise ValueError(f"a feature map of side {x.side} cannot be pooled evenly to {side}")
        window = [x.side // side] * 2
        return replace(
            x, name=self.node("AveragePool", [x.name], kernel_shape=window, strides=window), side=side
        )

    def flatten(self, x: Value) -> Value:
        self._features = x.channels * x.side**2
        return Value(self.node("Flatten", [x.name], axis=1), self._features, 1, x.power)

    def linear(self, x: Value, features: int) -> Value:
        weights = self.weights((features, x.channels), x.power)
        name = self.node("Gemm", [x.name, weights, self.bias(features)], alpha=1.0, beta=1.0, transB=1)
        self._features = features
        return Value(name, features, 1, power=1.0)

    def finish(self) -> onnx.ModelProto:
        """Makes the last layer, which must give a vector, the model's output."""
        self.set_output(self._features)
        return super().finish()


def _window(kernel: int, stride: int, pad: int) -> dict[str, list[int]]:
    return {"kernel_shape": [kernel] * 2, "pads": [pad] * 4, "strides": [stride] * 2}


def _side_after(side: int, kernel: int, stride: int, pad: int) -> int:
    return (side + 2 * pad - kernel) // stride + 1
