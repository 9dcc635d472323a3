"""Small models that the NVDLA takes in whole or in part."""

import numpy as np
import onnx
import onnxruntime
from harness import saved
from onnx import TensorProto, helper, numpy_helper

SHAPE = (1, 8, 6, 6)
FP16 = ("--target", "nvdla")
INT8 = ("--target", "nvdla", "--calibration", "inputs")


def node(operator, inputs, name, **attributes):
    """Its one output has its name."""
    return helper.make_node(operator, inputs.split(), [name], name=name, **attributes)


def conv(source, name):
    return node("Conv", f"{source} w", name, pads=[1] * 4)


def noise(shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def write_model(folder, nodes, outputs=None, shape=SHAPE, **constants):
    """Its input is x, and `conv` reads the constant w. Also writes an input, x.npy."""
    constants = {"w": noise((8, 8, 3, 3), 1) / 5, **constants}
    graph = helper.make_graph(
        nodes,
        "offloaded",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [onnx.ValueInfoProto(name=name) for name in outputs or [nodes[-1].name]],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()],
    )
    path = folder / "model.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10), path)
    saved(folder / "x.npy", noise(SHAPE))
    return path


def sandwich(folder, **constants):
    """The NVDLA has no sine or cosine."""
    nodes = [conv("x", "first"), node("Sin", "first", "sine"), conv("sine", "second")]
    return write_model(folder, [*nodes, node("Cos", "second", "cosine")], **constants)


def chain(folder, **constants):
    nodes = [conv("x", "first"), node("Relu", "first", "relu"), node("Conv", "relu v", "second")]
    pool = node("MaxPool", "second", "pool", kernel_shape=[2, 2], strides=[2, 2])
    return write_model(folder, [*nodes, pool], **{"v": noise((8, 8, 1, 1), 2), **constants})


def peer_outputs(model, array):
    return onnxruntime.InferenceSession(model).run(None, {"x": array})


def assert_near(actual, expected, share):
    """Within `share` of the largest expected value."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.abs(actual - expected).max() <= share * np.abs(expected).max()
