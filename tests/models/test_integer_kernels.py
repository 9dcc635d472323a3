"""Whatever form ONNX Runtime's quantisers give a model, its layers run on the integer kernels."""

import sys

import numpy as np
import onnx
import pytest
from classifiers import save_model
from harness import saved, tenon, tenon_json
from onnxruntime import quantization
from planted import CHANNELS, SHAPE, Net

FORMATS = {"qdq": quantization.QuantFormat.QDQ, "qlinear": quantization.QuantFormat.QOperator}
TYPES = {"int8": quantization.QuantType.QInt8, "uint8": quantization.QuantType.QUInt8}
IMAGE = np.random.default_rng(1).standard_normal(SHAPE, dtype=np.float32)


class Examples:
    def __init__(self):
        self.left = [{"x": IMAGE}]

    def get_next(self):
        return self.left.pop() if self.left else None


def save_network(path):
    net = Net()
    x = net("Relu", net.conv("x", 3))
    x = net("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4)
    x = net("Relu", net("Add", net.conv(net.conv(x, 3, group=CHANNELS)), x))
    onnx.save(net.model(net.dense(x)), path)
    return path


def verified_steps(model, folder):
    image = saved(folder / "x.npy", IMAGE)
    options = {"environment": {"TENON_PYTHON": sys.executable}}
    return tenon_json(
        "verify", model, "--input", image, "--against", "onnxruntime", "--check-passes", **options
    )["steps"]


def layers_of(steps):
    return [step["generator"].split()[0] for step in steps if {"conv", "matmul"} & set(step["operations"])]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("activations", "weights"), [("uint8", "int8"), ("int8", "int8"), ("uint8", "uint8")]
)
def test_static_quantisation(tmp_path, form, activations, weights):
    quantization.quantize_static(
        save_network(tmp_path / "float.onnx"),
        tmp_path / "model.onnx",
        Examples(),
        quant_format=FORMATS[form],
        per_channel=weights == "int8",
        activation_type=TYPES[activations],
        weight_type=TYPES[weights],
    )
    assert layers_of(verified_steps(tmp_path / "model.onnx", tmp_path)) == [
        "integer",
        "depthwise",
        "integer",
        "integer",
    ]


def test_activations_stay_bytes(tmp_path):
    model = tmp_path / "model.onnx"
    quantization.quantize_static(
        save_network(tmp_path / "float.onnx"), model, Examples(), activation_type=TYPES["uint8"]
    )
    layers = tenon_json("bench", model, "--profile", "--seconds", 0.001)["profile"]
    assert [layer["buffers"][-1]["type"].startswith("uint8") for layer in layers] == [True] * (
        len(layers) - 1
    ) + [False]


def test_dynamic_quantisation(tmp_path):
    model = tmp_path / "model.onnx"
    quantization.quantize_dynamic(
        save_network(tmp_path / "float.onnx"), model, op_types_to_quantize=["MatMul"]
    )
    assert layers_of(verified_steps(model, tmp_path))[-1] == "integer"


def test_a_tensor_with_two_float_readers_is_stored_as_bytes(tmp_path):
    net = Net()
    scale, zero_point = net.constant(0.1), net.constant(np.uint8(9))
    x = net("DequantizeLinear", net("QuantizeLinear", "x", scale, zero_point), scale, zero_point)
    onnx.save(net.model(net("Tanh", x), net("Sigmoid", x)), tmp_path / "model.onnx")
    layers = tenon_json("bench", tmp_path / "model.onnx", "--profile", "--seconds", 0.001)["profile"]
    assert [layer["buffers"][-1]["type"].split("[")[0] for layer in layers] == ["uint8", "float32", "float32"]


def test_a_tiny_output_scale_saturates_by_the_sign_of_the_whole_sum(tmp_path):
    constants = {
        "one": np.float32(1),
        "tiny": np.float32(2e-38),
        "weights": np.full((1, 1, 1, 1), 9, np.float32),
        "bias": np.float32([-50]),
    }
    nodes = [
        onnx.helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(np.asarray(value)))
        for name, value in constants.items()
    ] + [
        onnx.helper.make_node("DequantizeLinear", ["x", "one"], ["real"]),
        onnx.helper.make_node("Conv", ["real", "weights", "bias"], ["sum"]),
        onnx.helper.make_node("QuantizeLinear", ["sum", "tiny"], ["y"]),
    ]
    x = np.arange(16, dtype=np.uint8).reshape(1, 1, 4, 4)
    declared = np.uint8, x.shape
    model = save_model(tmp_path / "model.onnx", nodes, {"x": declared}, {"y": declared})
    expected = saved(tmp_path / "y.npy", np.where(x >= 6, 255, 0).astype(np.uint8))
    tenon("verify", model, "--input", saved(tmp_path / "x.npy", x), "--expected", expected)


def test_a_dequantised_tensor_is_read_inside_and_outside_a_loop(tmp_path):
    net = Net()
    x = net("DequantizeLinear", net("QuantizeLinear", "x", 0.1), 0.1)
    looped = net.loop(["x"], lambda carried: [net("Add", net("Mul", carried, x), x)])
    onnx.save(net.model(net("Tanh", x), looped), tmp_path / "model.onnx")
    assert tenon_json("verify", tmp_path / "model.onnx")["passed"]
