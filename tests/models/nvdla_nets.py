"""Builds small networks, and runs them as bare NVDLA loadables with ONNX Runtime as the oracle."""

import json

import numpy as np
import onnx
from graph_cases import peer_outputs
from harness import saved, tenon
from onnx import helper, numpy_helper

FP16 = ("nv_full", "fp16")
INT8 = [(config, "int8") for config in ("nv_small", "nv_large", "nv_full")]
SMALL = INT8[0]
# As shares of the largest output. A step of int8 is 0.8%, and a few layers each round once.
LIMITS = {"fp16": 2**-8, "int8": 0.04}


class Net:
    """Each node has its output's name. Arrays among the inputs become initializers."""

    def __init__(self, *shapes, spread=1.0):
        self.random = np.random.default_rng(7)
        self.inputs = {f"x{index}": self.floats(*shape) * spread for index, shape in enumerate(shapes)}
        self.nodes, self.constants = [], []

    def floats(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def op(self, kind, *inputs, **attributes):
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        name = f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.floats(*shape) * np.float32(np.sqrt(3 / np.prod(shape[1:])))

    def conv(self, x, *shape, **attributes):
        return self.op("Conv", x, self.weights(*shape), self.floats(shape[0]) / 4, **attributes)

    def norm(self, x, channels):
        scale, bias, mean, variance = self.floats(4, channels)
        return self.op("BatchNormalization", x, scale, bias, mean, variance + 2)

    def model(self, outputs):
        inputs = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, value.shape)
            for name, value in self.inputs.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "net", inputs, results, self.constants)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])

    def values(self):
        names = [node.name for node in self.nodes]
        results = peer_outputs(self.model(names), list(self.inputs.values()))
        return {**self.inputs, **dict(zip(names, results, strict=True))}

    def save(self, folder, outputs, without=()):
        """Writes model.onnx, and table.json with every tensor's range. Returns the expected outputs."""
        values = self.values()
        onnx.save(self.model(outputs), folder / "model.onnx")
        table = {
            name: {"scale": float(np.abs(value).max()) / 127}
            for name, value in values.items()
            if value.dtype == np.float32 and name not in without
        }
        (folder / "table.json").write_text(json.dumps(table))
        return [values[name] for name in outputs]


def compile_command(folder, target, *options, table=True):
    config, precision = target
    ranges = ("--calibration", folder / "table.json") if precision == "int8" and table else ()
    flags = ("--target", "nvdla", "--config", config, "--precision", precision, *ranges, *options)
    return "compile", folder / "model.onnx", *flags, "-o", folder / "model.nvdla"


def run_loadable(folder, inputs, count=1):
    files = [saved(folder / f"input_{index}.npy", value) for index, value in enumerate(inputs)]
    flags = [word for path in files for word in ("--input", path)]
    tenon("run", folder / "model.nvdla", *flags, "--output-dir", folder, "--threads", 1)
    return [np.load(folder / f"output_{index}.npy") for index in range(count)]


def error_of(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()


def assert_computes(folder, net, outputs, target, *options):
    outputs = [outputs] if isinstance(outputs, str) else outputs
    expected = net.save(folder, outputs)
    tenon(*compile_command(folder, target, *options))
    actual = run_loadable(folder, net.inputs.values(), len(outputs))
    for got, wanted in zip(actual, expected, strict=True):
        assert error_of(got, wanted) <= LIMITS[target[1]]
    return actual
