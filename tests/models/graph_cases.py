"""Runs models written in ONNX's text syntax through `tenon test`, with ONNX Runtime as the oracle."""

import numpy as np
import onnx
import onnxruntime
from harness import tenon
from onnx import numpy_helper

MODES = ("static", "dynamic", "constant")


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> {text}')


def floats(*shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape).astype(np.float32)


def peer_outputs(model, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(
        None, {value.name: given for value, given in zip(model.graph.input, inputs, strict=True)}
    )


def write_values(folder, prefix, values):
    for index, value in enumerate(values):
        message = numpy_helper.from_list(value) if isinstance(value, list) else numpy_helper.from_array(value)
        (folder / f"{prefix}_{index}.pb").write_bytes(message.SerializeToString())


def assert_runs(folder, model, *input_sets, expected=None, modes=MODES):
    """`expected` gives the outputs for some inputs, where ONNX Runtime cannot."""
    case = folder / "test_case"
    for number, given in enumerate(input_sets):
        inputs = [value if isinstance(value, list) else np.asarray(value) for value in given]
        data = case / f"test_data_set_{number}"
        data.mkdir(parents=True)
        write_values(data, "input", inputs)
        write_values(data, "output", expected(*inputs) if expected else peer_outputs(model, inputs))
    onnx.save(model, case / "model.onnx")
    (case / "data.json").write_text('{"rtol": 1e-3, "atol": 1e-5}')
    for mode in modes:
        tenon("test", case, "--mode", mode)


def failure(folder, model, *inputs):
    """The message with which `tenon run` refuses the model or these inputs."""
    onnx.save(model, folder / "model.onnx")
    options = []
    for index, value in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", value)
        options += ["--input", folder / f"input_{index}.npy"]
    return tenon("run", folder / "model.onnx", *options, "--output-dir", folder / "out", status=2).stderr
