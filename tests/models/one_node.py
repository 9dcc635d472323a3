"""Checks a model of one node in every mode of `tenon test`."""

import json

import numpy as np
import onnx
import onnxruntime
from harness import refusal, saved, tenon
from onnx import helper, numpy_helper


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def ints(*values):
    return np.array(values, np.int64)


class OneNode:
    """An input that is None is left out. Those whose indices are in `fixed` are initialisers."""

    def __init__(self, operator, *inputs, opset=22, outputs=1, fixed=(), domain="", **attributes):
        names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
        self.feeds = {name: np.asarray(array) for name, array in zip(names, inputs, strict=True) if name}
        constants = [numpy_helper.from_array(self.feeds.pop(names[index]), names[index]) for index in fixed]
        results = [f"y{index}" for index in range(outputs)]
        node = helper.make_node(operator, names, results, domain=domain, **attributes)
        graph = helper.make_graph(
            [node],
            operator,
            [_declare(name, array) for name, array in self.feeds.items()],
            [onnx.ValueInfoProto(name=name) for name in node.output],
            constants,
        )
        opsets = [helper.make_opsetid(name, version) for name, version in {domain: 1, "": opset}.items()]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def peer_outputs(self):
        return onnxruntime.InferenceSession(self.model.SerializeToString()).run(None, self.feeds)

    def write(self, folder, expected=None):
        """Writes a case in ONNX's test layout. By default it expects what ONNX Runtime gives."""
        expected = expected or self.peer_outputs()
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        for output, array in zip(model.graph.output, expected, strict=True):
            output.CopyFrom(_declare(output.name, array))
        data = folder / "test_data_set_0"
        data.mkdir(parents=True)
        onnx.save(model, folder / "model.onnx")
        (folder / "data.json").write_text(json.dumps({"rtol": 1e-4, "atol": 1e-4}))
        for kind, arrays in (("input", self.feeds.values()), ("output", expected)):
            for index, array in enumerate(arrays):
                onnx.save_tensor(numpy_helper.from_array(array), data / f"{kind}_{index}.pb")
        return folder

    def check(self, folder, *expected):
        tenon("test", self.write(folder / "case", expected), "--mode", "all", "--jobs", 1)

    def run_command(self, folder):
        onnx.save(self.model, folder / "model.onnx")
        files = [saved(folder / f"{name}.npy", array) for name, array in self.feeds.items()]
        return "run", folder / "model.onnx", *(("--input", *files) if files else ()), "--output-dir", folder

    def result(self, folder, *options):
        """The first output, for a test that judges it in its own way."""
        tenon(*self.run_command(folder), *options)
        return np.load(folder / "output_0.npy")

    def refusal(self, folder):
        return refusal(*self.run_command(folder))


def _declare(name, array):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
