"""Tiny classifiers whose right answers are plain from the data."""

import numpy as np
import onnx
from onnx import helper


def save_model(path, nodes, inputs, outputs):
    """`inputs` and `outputs` give each name a NumPy type and a shape."""

    def declare(values):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
            for name, (kind, shape) in values.items()
        ]

    graph = helper.make_graph(nodes, "classifier", declare(inputs), declare(outputs))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def flattening(folder, shape, kind=np.float32):
    """Its scores are the elements of a sample, so it also shows what it was given."""
    node = helper.make_node("Flatten", ["x"], ["scores"])
    return save_model(
        folder / "flat.onnx", [node], {"x": (kind, shape)}, {"scores": (kind, [shape[0], None])}
    )


def one_bright(classes, shape, kind=np.uint8):
    """A sample for each class, which `flattening` puts in that class."""
    samples = np.random.default_rng(0).integers(0, 100, (len(classes), int(np.prod(shape))))
    samples[np.arange(len(classes)), classes] = 200
    return samples.reshape(-1, *shape).astype(kind)
