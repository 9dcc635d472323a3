"""Builds a CNN with seeded weights as an ONNX graph, in the form that PyTorch exports at opset 17.

Each value carries an estimate of its mean square, and each layer's weights are scaled by it. Activations so
stay near 1 at any depth, where they neither underflow into slow subnormal numbers nor hide an error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8


@dataclass(frozen=True)
class Value:
    """A square feature map, or a vector when `side` is 1."""

    name: str
    channels: int
    side: int
    power: float
    """The estimated mean square."""


class Network:
    def __init__(self, name: str, channels: int, side: int, seed: int = 0) -> None:
        self.input = Value("input", channels, side, power=1.0)
        self.parameter_count = 0
        """Trainable parameters, which leaves out the running statistics of batch normalisation."""
        self._random = np.random.default_rng(seed)
        self._model = helper.make_model(
            helper.make_graph([], name, [_float_tensor("input", [1, channels, side, side])], []),
            producer_name="tenon",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )

    def conv(
        self, x: Value, channels: int, kernel: int, *, stride: int = 1, groups: int = 1, bias: bool = False
    ) -> Value:
        """Pads by half the kernel."""
        operands = [x.name, self._weights((channels, x.channels // groups, kernel, kernel), x.power)]
        if bias:
            operands.append(self._parameter(self._random.normal(0, 0.1, channels)))
        window = _window(kernel, stride, kernel // 2)
        name = self._node("Conv", operands, dilations=[1, 1], group=groups, **window)
        return Value(name, channels, _side_after(x.side, kernel, stride, kernel // 2), power=1.0)

    def batch_norm(self, x: Value, gain: float = 1.0) -> Value:
        operands = [
            x.name,
            self._parameter(gain * self._random.uniform(0.8, 1.2, x.channels)),
            self._parameter(gain * self._random.normal(0, 0.1, x.channels)),
            self._initializer(self._random.normal(0, 0.1, x.channels)),
            self._initializer(x.power * self._random.uniform(0.8, 1.3, x.channels)),
        ]
        name = self._node("BatchNormalization", operands, epsilon=1e-5, momentum=0.9, training_mode=0)
        return replace(x, name=name, power=gain**2)

    def relu(self, x: Value) -> Value:
        return replace(x, name=self._node("Relu", [x.name]), power=x.power / 2)

    def relu6(self, x: Value) -> Value:
        bounds = [
            self._node("Constant", [], value=numpy_helper.from_array(_floats(bound))) for bound in (0, 6)
        ]
        return replace(x, name=self._node("Clip", [x.name, *bounds]), power=x.power / 2)

    def add(self, x: Value, y: Value) -> Value:
        return replace(x, name=self._node("Add", [x.name, y.name]), power=x.power + y.power)

    def add_relu(self, branch: Value, shortcut: Value) -> Value:
        """Ends a residual block. A shortcut that is already positive loses little to the ReLU."""
        total = self.add(branch, shortcut)
        return replace(self.relu(total), power=0.9 * total.power)

    def max_pool(self, x: Value, kernel: int, stride: int, pad: int = 0) -> Value:
        name = self._node("MaxPool", [x.name], ceil_mode=0, dilations=[1, 1], **_window(kernel, stride, pad))
        return Value(name, x.channels, _side_after(x.side, kernel, stride, pad), x.power * kernel**0.7)

    def adaptive_average_pool(self, x: Value, side: int) -> Value:
        if side == 1:
            return replace(x, name=self._node("GlobalAveragePool", [x.name]), side=1)
        if x.side % side != 0:
            raise ValueError(f"a feature map of side {x.side} cannot be pooled evenly to {side}")
        window = [x.side // side] * 2
        return replace(
            x, name=self._node("AveragePool", [x.name], kernel_shape=window, strides=window), side=side
        )

    def flatten(self, x: Value) -> Value:
        return Value(self._node("Flatten", [x.name], axis=1), x.channels * x.side**2, 1, x.power)

    def linear(self, x: Value, features: int) -> Value:
        weights = self._weights((features, x.channels), x.power)
        bias = self._parameter(self._random.normal(0, 0.1, features))
        name = self._node("Gemm", [x.name, weights, bias], alpha=1.0, beta=1.0, transB=1)
        return Value(name, features, 1, power=1.0)

    def finish(self) -> onnx.ModelProto:
        """Makes the last layer, which must be linear, the model's output."""
        graph = self._model.graph
        graph.node[-1].output[0] = "output"
        graph.output.append(_float_tensor("output", [1, graph.initializer[-1].dims[0]]))
        return self._model

    def _node(self, operator: str, operands: list[str], **attributes: Any) -> str:
        nodes = self._model.graph.node
        name = f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, operands, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    def _weights(self, shape: tuple[int, ...], input_power: float) -> str:
        """Weights that give outputs a mean square of 1."""
        values = self._random.standard_normal(shape, dtype=np.float32)
        values /= math.sqrt(math.prod(shape[1:]) * input_power)
        return self._parameter(values)

    def _parameter(self, values: NDArray[Any]) -> str:
        self.parameter_count += values.size
        return self._initializer(values)

    def _initializer(self, values: NDArray[Any]) -> str:
        initializers = self._model.graph.initializer
        name = f"weight_{len(initializers)}"
        initializers.append(numpy_helper.from_array(_floats(values), name))
        return name


def _floats(values: ArrayLike) -> NDArray[np.float32]:
    return np.asarray(values, dtype=np.float32)


def _float_tensor(name: str, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _window(kernel: int, stride: int, pad: int) -> dict[str, list[int]]:
    return {"kernel_shape": [kernel] * 2, "pads": [pad] * 4, "strides": [stride] * 2}


def _side_after(side: int, kernel: int, stride: int, pad: int) -> int:
    return (side + 2 * pad - kernel) // stride + 1
