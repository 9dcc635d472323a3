"""HPVM's knobs as NumPy formulas, and small models and data to tune."""

import itertools
import json

import numpy as np
import onnx
from onnx import helper, numpy_helper

PERFORATIONS = dict(
    enumerate([(axis, k, offset) for k in (2, 3, 4) for axis in (-1, -2) for offset in range(k)], start=121)
)
SAMPLINGS = dict(enumerate([(k, offset) for k in (2, 3, 4) for offset in range(k)], start=231))


def convolve(x, w, b, strides=None, dilations=None, pads=None, group=1):
    rank = w.ndim - 2
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0] * 2 * rank
    x = np.pad(x.astype(np.float64), [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)])
    sizes = [
        (x.shape[2 + a] - (w.shape[2 + a] - 1) * dilations[a] - 1) // strides[a] + 1 for a in range(rank)
    ]
    y = np.zeros((len(x), group, len(w) // group, *sizes))
    for tap in itertools.product(*map(range, w.shape[2:])):
        lines = [
            slice(t * d, t * d + (n - 1) * s + 1, s)
            for t, d, n, s in zip(tap, dilations, sizes, strides, strict=True)
        ]
        patch = x[(..., *lines)].reshape(len(x), group, -1, *sizes)
        y += np.einsum("ngc...,goc->ngo...", patch, w[(..., *tap)].reshape(group, -1, w.shape[1]))
    return y.reshape(len(x), -1, *sizes) + b.reshape(-1, *[1] * rank)


def perforated(y, number):
    """A missing line is the mean of its neighbours, or at a border the nearest computed line."""
    axis, k, offset = PERFORATIONS[number]
    lines = np.moveaxis(y, axis, 0).copy()
    for line in range(offset, len(lines), k):
        lines[line] = np.mean(
            [lines[near] for near in (line - 1, line + 1) if 0 <= near < len(lines)], axis=0
        )
    return np.moveaxis(lines, 0, axis)


def sampled(w, number):
    """Drops every k-th element of each flattened filter, and scales the rest by k / (k - 1)."""
    k, offset = SAMPLINGS[number]
    flat = w.reshape(len(w), -1).astype(np.float64) * (k / (k - 1))
    flat[:, offset::k] = 0
    return flat.reshape(w.shape).astype(np.float32)


def rounded(x, precision):
    if precision == "fp16":
        return x.astype(np.float16).astype(np.float32)
    if precision == "bf16":
        bits = x.view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    return x


def with_knobs(x, w, b, precision="fp32", number=0, **attributes):
    w = sampled(w, number) if number in SAMPLINGS else w
    y = convolve(rounded(x, precision), rounded(w, precision), b, **attributes)
    return perforated(y, number) if number in PERFORATIONS else y


def knob_name(precision, number):
    return f"{precision}+{'perf' if number in PERFORATIONS else 'samp'}{number}" if number else precision


def write_tuning(path, *points, **more):
    points = [{"knobs": knobs} for knobs in points]
    path.write_text(json.dumps({"format": "tenon-tuning", "version": 1, "points": points, **more}))
    return path


def save_model(path, nodes, constants, input_shape, outputs):
    declare = helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes,
        "knobs",
        [declare("x", onnx.TensorProto.FLOAT, input_shape)],
        [declare(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


class Classifier:
    """A few convolutions and a dense layer that is fitted to samples of four noisy patterns.

    With `outlier`, one channel in the input of that convolution is 1,000 times as large and its weights as
    much smaller. That changes nothing in float32, and leaves int8 no steps for the other channels.
    """

    CLASSES = 4

    def __init__(self, depth=3, channels=8, side=8, window=3, outlier=None, softmax=False):
        self.random = np.random.default_rng(1)
        self.softmax, self.window = softmax, window
        coarse = self.random.standard_normal((self.CLASSES, 3, 2, 2))
        self.patterns = np.kron(coarse, np.ones((side // 2, side // 2)))
        self.layers = []
        for inputs in [3] + [channels] * (depth - 1):
            w = self.random.standard_normal((channels, inputs, window, window)) * (2 / inputs) ** 0.5 / window
            self.layers.append([w.astype(np.float32), np.full(channels, 0.1, np.float32)])
        x, labels = self.draw(400)
        features = self.features(x)
        ridge = features.T @ features + 0.1 * np.eye(features.shape[1])
        self.dense = np.linalg.solve(ridge, features.T @ np.eye(self.CLASSES)[labels]).astype(np.float32) * 8
        if outlier:
            for array in self.layers[outlier - 2]:
                array[0] *= 1000
            self.layers[outlier - 1][0][:, 0] /= 1000

    def draw(self, count):
        labels = np.arange(count) % self.CLASSES
        noise = self.random.standard_normal((count, *self.patterns.shape[1:]))
        return (self.patterns[labels] + 0.8 * noise).astype(np.float32), labels

    def features(self, x):
        for w, b in self.layers:
            x = np.maximum(convolve(x, w, b, pads=[self.window // 2] * 4), 0)
        return x.mean(axis=(2, 3))

    def save(self, path):
        nodes, constants, last = [], {"dense": self.dense}, "x"

        def add(operator, name, *weights, **attributes):
            nonlocal last
            nodes.append(helper.make_node(operator, [last, *weights], [f"{name}_out"], name, **attributes))
            last = f"{name}_out"

        for number, (w, b) in enumerate(self.layers, start=1):
            constants |= {f"w{number}": w, f"b{number}": b}
            add("Conv", f"features.{number}", f"w{number}", f"b{number}", pads=[self.window // 2] * 4)
            add("Relu", f"activation.{number}")
        add("GlobalAveragePool", "mean")
        add("Flatten", "flatten")
        add("Gemm", "classifier", "dense")
        if self.softmax:
            add("Softmax", "softmax")
        return save_model(path, nodes, constants, ["batch", *self.patterns.shape[1:]], [last])

    def save_data(self, folder, count, name="data"):
        """Returns the options that name the files."""
        x, labels = self.draw(count)
        np.save(folder / f"{name}.npy", x)
        np.save(folder / f"{name}_labels.npy", labels)
        return "--data", folder / f"{name}.npy", "--labels", folder / f"{name}_labels.npy"
