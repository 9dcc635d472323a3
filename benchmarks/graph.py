"""Builds an ONNX graph of fixed shapes at opset 17, with seeded weights and seeded example inputs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8
END = 2**63 - 1
"""The end of a slice that runs to the end of its axis."""
RESIDUAL_GAIN = 0.4
"""Scales each residual branch, as training does, so that the sum of many stays near 1."""


class Graph:
    """Values are known by their names."""

    def __init__(self, name: str, batch: int = 1, seed: int = 0) -> None:
        self.batch = batch
        self.parameter_count = 0
        """Trainable parameters, which leaves out the running statistics of batch normalisation."""
        self.examples: dict[str, NDArray[Any]] = {}
        self.random = np.random.default_rng(seed)
        self.input_random = np.random.default_rng(seed + 1)
        """Apart from `random`, so that the weights are the same at every batch size."""
        self._model = helper.make_model(
            helper.make_graph([], name, [], []),
            producer_name="tenon",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )

    def add_input(self, name: str, example: NDArray[Any]) -> str:
        element_type = helper.np_dtype_to_tensor_dtype(example.dtype)
        self._model.graph.input.append(helper.make_tensor_value_info(name, element_type, example.shape))
        self.examples[name] = example
        return name

    def add_float_input(self, *shape: int) -> str:
        return self.add_input("input", self.input_random.standard_normal((self.batch, *shape), np.float32))

    def node(self, operator: str, operands: Sequence[str], **attributes: Any) -> str:
        return self.node_with_results(operator, operands, 1, **attributes)[0]

    def node_with_results(
        self, operator: str, operands: Sequence[str], count: int, **attributes: Any
    ) -> list[str]:
        nodes = self._model.graph.node
        name = f"{operator}_{len(nodes)}"
        results = [f"{name}_output{index or ''}" for index in range(count)]
        nodes.append(helper.make_node(operator, operands, results, name, **attributes))
        return results

    def floats(self, values: ArrayLike) -> str:
        return self.node("Constant", [], value=numpy_helper.from_array(np.asarray(values, np.float32)))

    def integers(self, values: ArrayLike) -> str:
        return self.node("Constant", [], value=numpy_helper.from_array(np.asarray(values, np.int64)))

    def reshape(self, x: str, *shape: int) -> str:
        """`shape` leaves out the batch."""
        return self.node("Reshape", [x, self.integers([self.batch, *shape])], allowzero=0)

    def transpose(self, x: str, *order: int) -> str:
        return self.node("Transpose", [x], perm=order)

    def slice(self, x: str, axis: int, start: int = 0, end: int = END, step: int = 1) -> str:
        return self.node("Slice", [x, *(self.integers([value]) for value in (start, end, axis, step))])

    def weights(self, shape: tuple[int, ...], input_power: float, terms: int | None = None) -> str:
        """Weights that give a mean square of 1 to a sum of `terms` products: by default, of one row."""
        values = self.random.standard_normal(shape, dtype=np.float32)
        values /= math.sqrt((terms or math.prod(shape[1:])) * input_power)
        return self.parameter(values)

    def bias(self, *shape: int) -> str:
        return self.parameter(self.random.normal(0, 0.1, shape))

    def parameter(self, values: NDArray[Any]) -> str:
        self.parameter_count += values.size
        return self.initializer(values)

    def initializer(self, values: NDArray[Any]) -> str:
        initializers = self._model.graph.initializer
        name = f"weight_{len(initializers)}"
        initializers.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def set_output(self, *shape: int) -> None:
        """Makes the last node's result the model's output. `shape` leaves out the batch."""
        graph = self._model.graph
        graph.node[-1].output[0] = "output"
        graph.output.append(helper.make_tensor_value_info("output", TensorProto.FLOAT, [self.batch, *shape]))

    def finish(self) -> onnx.ModelProto:
        return self._model
