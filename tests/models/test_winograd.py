"""Winograd's algorithm is chosen by default, keeps to its documented error, and can be turned off."""

import numpy as np
import onnx
import pytest
from harness import tenon, tenon_json
from onnx import TensorProto, helper, numpy_helper


def save_layer(path, channels, side):
    weights = np.random.default_rng(0).normal(0, (9 * channels) ** -0.5, (channels, channels, 3, 3))
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, channels, side, side)) for name in "xy"
    )
    node = helper.make_node("Conv", ["x", "w"], ["y"], pads=[1] * 4)
    graph = helper.make_graph(
        [node], "layer", [x], [y], [numpy_helper.from_array(weights.astype(np.float32), "w")]
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


@pytest.mark.parametrize(
    ("options", "generator", "limit"), [([], "winograd", 3e-6), (["--no-winograd"], "product", 1e-6)]
)
def test_an_artefact_is_stepped_with_the_algorithm_that_it_was_given(tmp_path, options, generator, limit):
    model = save_layer(tmp_path / "layer.onnx", 64, 28)
    tenon("compile", model, "-o", tmp_path / "layer.so", *options)
    report = tenon_json("verify", tmp_path / "layer.so", "--model", model)
    assert [step["generator"] for step in report["steps"] if "conv" in step["operations"]] == [generator]
    assert report["outputs"][0]["rms_relative_error"] < limit


def test_bf16_rounds_more_than_float32_and_passes_its_own_limit(tmp_path):
    model = save_layer(tmp_path / "layer.onnx", 32, 9)
    report = tenon_json("verify", model, "--precision", "bf16")
    assert 1e-3 < report["outputs"][0]["rms_relative_error"] < 4e-3
