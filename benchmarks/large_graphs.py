"""Graphs of any number of nodes, in the shapes that strain different parts of the compiler.

Their tensors are small, so that the number of nodes decides what compiling them costs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from benchmarks.graph import Graph

WIDTH = 32
TOKENS = 8


class GrowingGraph(Graph):
    def __init__(self, nodes: int) -> None:
        super().__init__("large")
        self.nodes = nodes

    def lacks(self, share: float = 1) -> bool:
        """Whether the graph has less than that share of its nodes."""
        return len(self._model.graph.node) < self.nodes * share

    def input(self, *shape: int) -> str:
        return self.add_input(f"input{len(self.examples)}", self.random.standard_normal(shape, np.float32))

    def dense(self, x: str, rows: int = WIDTH, columns: int = WIDTH) -> str:
        product = self.node("MatMul", [x, self.weights((rows, columns), 1, rows)])
        return self.node("Add", [product, self.bias(columns)])

    def giving(self, *outputs: str) -> onnx.ModelProto:
        self._model.graph.output.extend(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs
        )
        return self._model


def chain(graph: GrowingGraph) -> onnx.ModelProto:
    """Element-wise operations, one after another."""
    x = graph.input(TOKENS, WIDTH)
    while graph.lacks():
        x = graph.node("Relu", [graph.node("Add", [x, graph.bias(WIDTH)])])
        x = graph.node("Neg", [graph.node("Sub", [graph.bias(WIDTH), x])])
    return graph.giving(x)


def residual(graph: GrowingGraph) -> onnx.ModelProto:
    """ResNet's basic blocks."""
    channels = 16

    def layer(x: str, input_power: float) -> str:
        x = graph.node("Conv", [x, graph.weights((channels, channels, 3, 3), input_power)], pads=[1] * 4)
        scale, variance = (graph.parameter(graph.random.uniform(0.9, 1.1, channels)) for _ in range(2))
        return graph.node(
            "BatchNormalization", [x, scale, graph.bias(channels), graph.bias(channels), variance]
        )

    x = graph.input(1, channels, 8, 8)
    while graph.lacks():
        branch = layer(graph.node("Relu", [layer(x, 1)]), graph.nodes)
        x = graph.node("Relu", [graph.node("Add", [x, branch])])
    return graph.giving(x)


def transformer(graph: GrowingGraph) -> onnx.ModelProto:
    """Attention and feed-forward layers, which all read one mask."""

    def norm(x: str) -> str:
        return graph.node("LayerNormalization", [x, graph.parameter(np.ones(WIDTH)), graph.bias(WIDTH)])

    def heads(x: str, *order: int) -> str:
        return graph.transpose(graph.node("Reshape", [graph.dense(x), graph.integers([0, 0, 2, -1])]), *order)

    x, mask = graph.input(1, TOKENS, WIDTH), graph.input(1, 1, 1, TOKENS)
    while graph.lacks():
        scores = graph.node("MatMul", [heads(x, 0, 2, 1, 3), heads(x, 0, 2, 3, 1)])
        scores = graph.node("Add", [graph.node("Mul", [scores, graph.floats(0.25)]), mask])
        mixed = graph.node("MatMul", [graph.node("Softmax", [scores]), heads(x, 0, 2, 1, 3)])
        mixed = graph.node("Reshape", [graph.transpose(mixed, 0, 2, 1, 3), graph.node("Shape", [x])])
        x = norm(graph.node("Add", [x, graph.dense(mixed)]))
        x = norm(graph.node("Add", [x, graph.dense(graph.node("Relu", [graph.dense(x)]))]))
    return graph.giving(x)


def dynamic(graph: GrowingGraph) -> onnx.ModelProto:
    """The transformer, for any batch size and length."""
    model = transformer(graph)
    x, mask = (declared.type.tensor_type.shape.dim for declared in model.graph.input)
    x[0].dim_param = mask[0].dim_param = "batch"
    x[1].dim_param = mask[3].dim_param = "tokens"
    return model


def fan_out(graph: GrowingGraph) -> onnx.ModelProto:
    """Every node reads the input, and one concatenation reads them all."""
    x, pieces = graph.input(TOKENS, WIDTH), []
    while graph.lacks():
        pieces.append(graph.node("Mul", [x, graph.bias(WIDTH)]))
    return graph.giving(graph.node("Concat", pieces, axis=1))


def skips(graph: GrowingGraph) -> onnx.ModelProto:
    """The second half reads the results of the first in reverse, so they are all alive at once."""
    results = [graph.input(TOKENS, WIDTH)]
    while graph.lacks(3 / 5):
        results.append(graph.node("Relu", [graph.dense(results[-1])]))
    x = results.pop()
    while results:
        x = graph.node("Add", [graph.node("MatMul", [x, graph.weights((WIDTH, WIDTH), 4)]), results.pop()])
    return graph.giving(x)


def ports(graph: GrowingGraph) -> onnx.ModelProto:
    """An input, an initialiser and two outputs for every two nodes."""
    outputs: list[str] = []
    while graph.lacks():
        x = graph.input(TOKENS, WIDTH)
        outputs += [graph.node("Add", [x, graph.bias(WIDTH)]), graph.node("Identity", [x])]
    return graph.giving(*outputs)


def branches(graph: GrowingGraph) -> onnx.ModelProto:
    """A chain of layers, each followed by an If that the data decides."""

    def side(operator: str, x: str) -> Any:
        result = helper.make_tensor_value_info(f"{x}_{operator}", TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(operator, [x], [result.name])], operator, [], [result])

    x = graph.input(TOKENS, WIDTH)
    while graph.lacks(3 / 4):
        x = graph.dense(x)
        mean = graph.node("ReduceMean", [x], keepdims=0)
        condition = graph.node("Less", [mean, graph.floats(0)])
        x = graph.node("If", [condition], then_branch=side("Relu", x), else_branch=side("Tanh", x))
    return graph.giving(x)


def distinct(graph: GrowingGraph) -> onnx.ModelProto:
    """Dense layers whose number of rows changes every 50 nodes, so that the kernels grow in number too."""
    outputs: list[str] = []
    while graph.lacks():
        x = graph.input(TOKENS + len(outputs), WIDTH)
        for _ in range(25):
            x = graph.dense(x)
        outputs.append(x)
    return graph.giving(*outputs)


SHAPES: dict[str, Callable[[GrowingGraph], onnx.ModelProto]] = {
    shape.__name__.replace("_", "-"): shape
    for shape in (chain, residual, transformer, dynamic, fan_out, skips, ports, branches, distinct)
}
