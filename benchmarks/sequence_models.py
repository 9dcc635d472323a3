"""Transformers and an LSTM with seeded weights, in the forms that PyTorch exports at opset 17.

The nodes are those of Hugging Face's BERT and Llama with eager attention, timm's ViT, and `nn.LSTM`. What the
exporter computes from fixed shapes alone is written as a constant, and its casts of float to float are left
out. Each product is scaled for an input of mean square 1, which the normalisation before it provides.
"""

import math

import numpy as np
from onnx import TensorProto

from benchmarks.graph import RESIDUAL_GAIN, Graph

MASKED = float(np.finfo(np.float32).min)


def project(graph: Graph, x: str, width: int, features: int, gain: float = 1.0) -> str:
    return graph.node("MatMul", [x, graph.weights((width, features), gain**-2, terms=width)])


def linear(graph: Graph, x: str, width: int, features: int, gain: float = 1.0) -> str:
    return graph.node("Add", [graph.bias(features), project(graph, x, width, features, gain)])


def embedding(graph: Graph, indices: str, rows: int, width: int) -> str:
    return graph.node("Gather", [graph.weights((rows, width), 1.0, terms=1), indices])


def norm_scale(graph: Graph, width: int) -> str:
    return graph.parameter(graph.random.uniform(0.8, 1.2, width))


def layer_norm(graph: Graph, x: str, width: int, epsilon: float) -> str:
    operands = [x, norm_scale(graph, width), graph.bias(width)]
    return graph.node("LayerNormalization", operands, axis=-1, epsilon=epsilon)


def rms_norm(graph: Graph, x: str, width: int) -> str:
    power = graph.node("ReduceMean", [graph.node("Pow", [x, graph.floats(2)])], axes=[-1], keepdims=1)
    root = graph.node("Sqrt", [graph.node("Add", [power, graph.floats(1e-6)])])
    normal = graph.node("Mul", [x, graph.node("Div", [graph.floats(1), root])])
    return graph.node("Mul", [norm_scale(graph, width), normal])


def feed_forward(graph: Graph, x: str, width: int) -> str:
    x = linear(graph, x, width, 4 * width)
    erf = graph.node("Erf", [graph.node("Div", [x, graph.floats(math.sqrt(2))])])
    doubled = graph.node("Mul", [x, graph.node("Add", [erf, graph.floats(1)])])
    return linear(graph, graph.node("Mul", [doubled, graph.floats(0.5)]), 4 * width, width, RESIDUAL_GAIN)


def attend(graph: Graph, scores: str, values: str, tokens: int, width: int) -> str:
    """Mixes the values by their scores, and joins the heads."""
    mixed = graph.node("MatMul", [graph.node("Softmax", [scores], axis=-1), values])
    return graph.reshape(graph.transpose(mixed, 0, 2, 1, 3), tokens, width)


def token_input(graph: Graph, tokens: int, vocabulary: int) -> str:
    return graph.add_input("input_ids", graph.input_random.integers(0, vocabulary, (graph.batch, tokens)))


def bert_attention(graph: Graph, x: str, mask: str, tokens: int, width: int, heads: int) -> str:
    def split(*order: int) -> str:
        return graph.transpose(
            graph.reshape(linear(graph, x, width, width), tokens, heads, width // heads), *order
        )

    queries, keys, values = split(0, 2, 1, 3), split(0, 2, 3, 1), split(0, 2, 1, 3)
    products = graph.node("MatMul", [queries, keys])
    scaled = graph.node("Div", [products, graph.floats(math.sqrt(width // heads))])
    mixed = attend(graph, graph.node("Add", [scaled, mask]), values, tokens, width)
    return linear(graph, mixed, width, width, RESIDUAL_GAIN)


def bert(graph: Graph, tokens: int, width: int, layers: int) -> None:
    """In the example, each row holds two sentences and then some padding."""
    vocabulary, heads, epsilon = 30522, 12, 1e-12
    positions = np.arange(tokens)[np.newaxis]
    lengths = graph.input_random.integers(tokens - tokens // 4, tokens + 1, (graph.batch, 1))
    words = token_input(graph, tokens, vocabulary)
    mask = graph.add_input("attention_mask", (positions < lengths).astype(np.int64))
    types = graph.add_input("token_type_ids", (positions >= lengths // 2).astype(np.int64))

    x = graph.node("Add", [embedding(graph, words, vocabulary, width), embedding(graph, types, 2, width)])
    x = graph.node("Add", [x, embedding(graph, graph.integers(positions), 512, width)])
    x = layer_norm(graph, x, width, epsilon)
    for axis in (1, 2):
        mask = graph.node("Unsqueeze", [mask, graph.integers([axis])])
    mask = graph.node("Sub", [graph.floats(1), graph.node("Cast", [mask], to=TensorProto.FLOAT)])
    mask = graph.node("Mul", [mask, graph.floats(MASKED)])
    for _ in range(layers):
        attention = bert_attention(graph, x, mask, tokens, width, heads)
        x = layer_norm(graph, graph.node("Add", [attention, x]), width, epsilon)
        x = layer_norm(graph, graph.node("Add", [feed_forward(graph, x, width), x]), width, epsilon)
    graph.set_output(tokens, width)


def minilm(graph: Graph, tokens: int) -> None:
    bert(graph, tokens, width=384, layers=6)


def bert_base(graph: Graph, tokens: int) -> None:
    bert(graph, tokens, width=768, layers=12)


def vit_attention(graph: Graph, x: str, tokens: int, width: int, heads: int) -> str:
    merged = graph.reshape(linear(graph, x, width, 3 * width), tokens, 3, heads, width // heads)
    operands = [graph.transpose(merged, 2, 0, 3, 1, 4), graph.integers([1, 1, 1])]
    parts = graph.node_with_results("Split", operands, 3, axis=0)
    queries, keys, values = (graph.node("Squeeze", [part, graph.integers([0])]) for part in parts)
    # The exporter shares the scale between the queries and the keys.
    factors = [
        graph.node("Mul", [factor, graph.floats((width // heads) ** -0.25)])
        for factor in (queries, graph.transpose(keys, 0, 1, 3, 2))
    ]
    mixed = attend(graph, graph.node("MatMul", factors), values, tokens, width)
    return linear(graph, mixed, width, width, RESIDUAL_GAIN)


def vit_base(graph: Graph, side: int) -> None:
    patch, width, heads, layers, classes, epsilon = 16, 768, 12, 12, 1000, 1e-6
    tokens = (side // patch) ** 2 + 1
    image = graph.add_float_input(3, side, side)
    operands = [image, graph.weights((width, 3, patch, patch), 1.0), graph.bias(width)]
    window = {"kernel_shape": [patch] * 2, "pads": [0] * 4, "strides": [patch] * 2}
    x = graph.node("Conv", operands, dilations=[1, 1], group=1, **window)
    x = graph.transpose(graph.reshape(x, width, -1), 0, 2, 1)
    class_token = graph.weights((1, 1, width), 1.0, terms=1)
    class_tokens = graph.node("Expand", [class_token, graph.integers([graph.batch, 1, 1])])
    x = graph.node("Add", [graph.node("Concat", [class_tokens, x], axis=1), graph.bias(1, tokens, width)])
    for _ in range(layers):
        attention = vit_attention(graph, layer_norm(graph, x, width, epsilon), tokens, width, heads)
        x = graph.node("Add", [x, attention])
        x = graph.node("Add", [x, feed_forward(graph, layer_norm(graph, x, width, epsilon), width)])
    x = graph.node("Gather", [layer_norm(graph, x, width, epsilon), graph.integers(0)], axis=1)
    operands = [x, graph.weights((classes, width), 1.0), graph.bias(classes)]
    graph.node("Gemm", operands, alpha=1.0, beta=1.0, transB=1)
    graph.set_output(classes)


class RotaryAttention:
    """Causal attention in which several heads of queries share one of keys and values."""

    def __init__(self, graph: Graph, tokens: int, heads: int, shared_heads: int, depth: int) -> None:
        self.graph, self.tokens, self.depth = graph, tokens, depth
        self.heads, self.shared_heads, self.width = heads, shared_heads, heads * depth
        angles = np.tile(np.outer(np.arange(tokens), 10000.0 ** (-np.arange(0, depth, 2) / depth)), 2)
        self.cosines, self.sines = (graph.floats(wave(angles)[None, None]) for wave in (np.cos, np.sin))
        future = np.triu(np.full((tokens, tokens), MASKED), 1)
        self.mask = graph.floats(np.broadcast_to(future, (graph.batch, 1, tokens, tokens)))

    def __call__(self, x: str) -> str:
        graph = self.graph
        queries = self._rotate(self._split(x, self.heads))
        keys = self._repeat(self._rotate(self._split(x, self.shared_heads)))
        values = self._repeat(self._split(x, self.shared_heads))
        products = graph.node("MatMul", [queries, graph.transpose(keys, 0, 1, 3, 2)])
        scores = graph.node("Add", [graph.node("Mul", [products, graph.floats(self.depth**-0.5)]), self.mask])
        mixed = attend(graph, scores, values, self.tokens, self.width)
        return project(graph, mixed, self.width, self.width, RESIDUAL_GAIN)

    def _split(self, x: str, heads: int) -> str:
        x = project(self.graph, x, self.width, heads * self.depth)
        return self.graph.transpose(self.graph.reshape(x, self.tokens, -1, self.depth), 0, 2, 1, 3)

    def _rotate(self, x: str) -> str:
        graph, half = self.graph, self.depth // 2
        kept = graph.node("Mul", [x, self.cosines])
        first, second = graph.slice(x, axis=3, end=half), graph.slice(x, axis=3, start=half)
        turned = graph.node("Concat", [graph.node("Neg", [second]), first], axis=-1)
        return graph.node("Add", [kept, graph.node("Mul", [turned, self.sines])])

    def _repeat(self, x: str) -> str:
        graph = self.graph
        shape = [graph.batch, self.shared_heads, self.heads // self.shared_heads, self.tokens, self.depth]
        x = graph.node("Expand", [graph.node("Unsqueeze", [x, graph.integers([2])]), graph.integers(shape)])
        return graph.reshape(x, self.heads, self.tokens, self.depth)


def swiglu(graph: Graph, x: str, width: int, inner: int) -> str:
    gate = project(graph, x, width, inner)
    gate = graph.node("Mul", [gate, graph.node("Sigmoid", [gate])])
    gated = graph.node("Mul", [gate, project(graph, x, width, inner)])
    return project(graph, gated, inner, width, RESIDUAL_GAIN)


def llama(graph: Graph, tokens: int) -> None:
    """Reads a whole prompt, without a cache, and gives the logits of every position."""
    vocabulary, width, inner, layers = 2003, 576, 1536, 4
    x = embedding(graph, token_input(graph, tokens, vocabulary), vocabulary, width)
    attention = RotaryAttention(graph, tokens, heads=9, shared_heads=3, depth=64)
    for _ in range(layers):
        x = graph.node("Add", [x, attention(rms_norm(graph, x, width))])
        x = graph.node("Add", [x, swiglu(graph, rms_norm(graph, x, width), width, inner)])
    project(graph, rms_norm(graph, x, width), width, vocabulary)
    graph.set_output(tokens, vocabulary)


def lstm(graph: Graph, steps: int) -> None:
    """`nn.LSTM(256, 256, num_layers=2, batch_first=True)`, from a state of zeros."""
    width, input_power, state_power = 256, 1.0, 0.1
    x = graph.transpose(graph.add_float_input(steps, width), 1, 0, 2)
    for power in (input_power, state_power):
        weights = [graph.weights((1, 4 * width, width), each, terms=width) for each in (power, 1.0)]
        states = [graph.floats(np.zeros((1, graph.batch, width))) for _ in range(2)]
        operands = [x, *weights, graph.bias(1, 8 * width), "", *states]
        x = graph.node_with_results("LSTM", operands, 3, hidden_size=width)[0]
        x = graph.node("Squeeze", [x, graph.integers([1])])
    graph.transpose(x, 1, 0, 2)
    graph.set_output(steps, width)
