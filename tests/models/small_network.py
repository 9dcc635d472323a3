"""Small float networks whose nodes and tensors have known names, and what they compute inside."""

import numpy as np
import onnx
import onnxruntime
from harness import saved, tenon
from onnx import helper, numpy_helper


class SmallNetwork:
    """An operand is a tensor's name, or an array that becomes an initialiser. The node t_node gives t."""

    def __init__(self, *shape, dtype=np.float32):
        self.shape, self.dtype = shape, dtype
        self.nodes, self.constants = [], {}
        self.random = np.random.default_rng(7)

    def weights(self, *shape):
        return (self.random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(self.dtype)

    def samples(self, count):
        return np.random.default_rng(count).standard_normal((count, *self.shape)).astype(self.dtype)

    def node(self, operator, result, *operands, **attributes):
        names = []
        for number, operand in enumerate(operands):
            names.append(operand if isinstance(operand, str) else f"{result}_{number}")
            if not isinstance(operand, str):
                self.constants[names[-1]] = np.asarray(operand)
        self.nodes.append(helper.make_node(operator, names, [result], f"{result}_node", **attributes))
        return result

    def conv(self, result, source, inputs, outputs, side=3):
        weights = self.weights(outputs, inputs, side, side)
        return self.node("Conv", result, source, weights, self.weights(outputs), pads=[side // 2] * 4)

    def model(self, *outputs):
        element = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        graph = helper.make_graph(
            self.nodes,
            "small",
            [helper.make_tensor_value_info("x", element, ["batch", *self.shape])],
            [helper.make_tensor_value_info(name, element, None) for name in outputs or self.nodes[-1].output],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)

    def save(self, folder, *outputs):
        onnx.save(self.model(*outputs), folder / "model.onnx")
        return folder / "model.onnx"

    def tensors(self, samples):
        """Every tensor, by ONNX Runtime."""
        names = [node.output[0] for node in self.nodes]
        session = onnxruntime.InferenceSession(self.model(*names).SerializeToString())
        return {"x": samples, **dict(zip(names, session.run(None, {"x": samples}), strict=True))}


def classifier():
    """Has each of the usual kinds of layer, and two biases that are nodes of their own."""
    net = SmallNetwork(3, 8, 8)
    net.node("Conv", "sums", "x", net.weights(8, 3, 3, 3), pads=[1] * 4)
    net.node("Add", "biased", "sums", net.weights(8, 1, 1))
    net.node("Relu", "stem", "biased")
    net.node("MaxPool", "pooled", "stem", kernel_shape=[2, 2], strides=[2, 2])
    net.conv("branch", "pooled", 8, 8)
    net.node("BatchNormalization", "normed", "branch", *(net.weights(8) ** 2 + 0.5 for _ in range(4)))
    net.node("Add", "residual", "normed", "pooled")
    net.node("Tanh", "squashed", "residual")
    net.node("Concat", "joined", "squashed", "pooled", axis=1)
    net.node("GlobalAveragePool", "mean", "joined")
    net.node("Flatten", "flat", "mean")
    net.node("MatMul", "products", "flat", net.weights(16, 5))
    net.node("Add", "logits", net.weights(5), "products")
    net.node("Softmax", "scores", "logits")
    return net


# The classifier's layers: HPVM's name, and the tensor.
LAYERS = {
    "input": "x",
    "conv1": "biased",
    "relu1": "stem",
    "pool1": "pooled",
    "conv2": "branch",
    "batchnorm1": "normed",
    "add1": "residual",
    "tanh1": "squashed",
    "concat1": "joined",
    "pool2": "mean",
    "flatten1": "flat",
    "gemm1": "logits",
    "softmax1": "scores",
}


def calibrated(model, samples, *options, name="table.json"):
    table = model.with_name(name)
    data = saved(model.with_name("samples.npy"), samples)
    tenon("calibrate", model, "--data", data, "-o", table, "--threads", 1, *options)
    return table
