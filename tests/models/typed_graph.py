"""Small graphs over any element type, run by Tenon through .pb files and by ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from harness import refusal, tenon
from onnx import helper, numpy_helper

MODES = ["static", "dynamic", "constant", "reference"]


class Graph:
    """A node's operand is an array, which becomes an input, or the name of an earlier result, or None."""

    def __init__(self, opset=25):
        self.opset = opset
        self.nodes, self.inputs, self.outputs = [], {}, []

    def name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"input{len(self.inputs)}"
        self.inputs[name] = np.asarray(operand)
        return name

    def inner(self, operator, *operands, results=1, **attributes):
        domain, _, operator = operator.rpartition(".")
        names = [f"{operator}{len(self.nodes)}_{index}" for index in range(results)]
        operands = [self.name_of(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, operands, names, domain=domain, **attributes))
        return names

    def add(self, *arguments, **attributes):
        """Adds a node whose results are outputs."""
        self.outputs += self.inner(*arguments, **attributes)

    def model(self, mode):
        inputs, constants = [], []
        for name, array in self.inputs.items():
            shape = [f"{name}_{axis}" for axis in range(array.ndim)] if mode == "dynamic" else array.shape
            if mode == "constant":
                constants.append(numpy_helper.from_array(array, name))
            else:
                inputs.append(helper.make_tensor_value_info(name, type_number(array.dtype), shape))
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "graph", inputs, outputs, constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def command(self, folder, mode):
        onnx.save(self.model(mode), folder / "model.onnx")
        words = ["run", folder / "model.onnx", "--output-dir", folder, "--output-format", "pb"]
        for name, array in self.inputs.items() if mode != "constant" else ():
            onnx.save_tensor(numpy_helper.from_array(array), folder / f"{name}.pb")
            words += ["--input", f"{name}={folder / name}.pb"]
        return [*words, "--target", "reference" if mode == "reference" else "cpu"]

    def run(self, folder, mode, *options):
        tenon(*self.command(folder, mode), *options)
        files = [folder / f"output_{index}.pb" for index in range(len(self.outputs))]
        return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

    def refusal(self, folder, mode):
        return refusal(*self.command(folder, mode))

    def run_in_onnxruntime(self):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        model = self.model("constant").SerializeToString()
        return onnxruntime.InferenceSession(model, options).run(None, {})

    def assert_outputs(self, actual, expected, **tolerance):
        """Values must be equal unless a tolerance is given. NaN equals NaN."""
        for name, got, wanted in zip(self.outputs, actual, expected, strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), name
            np.testing.assert_allclose(
                got.astype(np.float64), wanted.astype(np.float64), err_msg=name, **{"rtol": 0, **tolerance}
            )


def type_number(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
