"""`compile --emit onnx` keeps a model's meaning, as ONNX Runtime reads both files."""

import numpy as np
import onnx
import pytest
from harness import refusal, tenon
from one_node import OneNode, floats, ints, noise

from benchmarks import peer

IMAGE = noise(2, 4, 7, 6)
CASES = {
    "same_conv": OneNode(
        "Conv", IMAGE, noise(6, 2, 3, 3), fixed=[1], group=2, strides=[2, 2], auto_pad="SAME_UPPER"
    ),
    "conv_transpose": OneNode("ConvTranspose", IMAGE, noise(4, 3, 2, 2), fixed=[1], strides=[2, 2]),
    "gemm": OneNode("Gemm", noise(5, 3), noise(4, 5), noise(4), fixed=[1, 2], transA=1, transB=1),
    "batched_product": OneNode("MatMul", IMAGE, noise(6, 3), fixed=[1]),
    "max_pool": OneNode("MaxPool", IMAGE, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1, dilations=[1, 2]),
    "average_pool": OneNode(
        "AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 0, 1, 2], count_include_pad=1
    ),
    "reversed_slice": OneNode(
        "Slice", IMAGE, ints(-1, 1), ints(-99, 5), ints(2, 3), ints(-2, 3), fixed=[1, 2, 3, 4]
    ),
    "reflect": OneNode("Pad", IMAGE, ints(0, 0, 1, 2, 0, 0, 3, 1), fixed=[1], mode="reflect"),
    "resize": OneNode("Resize", IMAGE, None, floats(1, 1, 2, 1.5), fixed=[2], mode="linear"),
    "clip": OneNode("Clip", IMAGE, np.float32(-0.5), np.float32(1), fixed=[1, 2]),
    "layer_norm": OneNode("LayerNormalization", IMAGE, noise(6), fixed=[1]),
    "space_to_depth": OneNode("DepthToSpace", IMAGE, blocksize=2),
    "arg_max": OneNode("ArgMax", IMAGE, axis=1),
    "top_k": OneNode("TopK", IMAGE, ints(2), fixed=[1], outputs=2),
    "cumulate": OneNode("CumSum", IMAGE, np.int64(2), fixed=[1], reverse=1),
    "scatter": OneNode("ScatterND", noise(4, 3), ints(3, 1)[:, None], noise(2, 3), fixed=[1]),
    "quantise_by_axis": OneNode("QuantizeLinear", IMAGE, floats(0.001, 0.1, 1, 2), fixed=[1]),
    "identity": OneNode("Identity", IMAGE),
    "gelu": OneNode("Gelu", IMAGE),
    "log_softmax": OneNode("LogSoftmax", IMAGE, axis=1),
}


@pytest.mark.parametrize("open_axes", [(), (0, 2, 3)])
@pytest.mark.parametrize("name", CASES)
def test_a_node_keeps_its_meaning(tmp_path, name, open_axes):
    case = CASES[name]
    model = onnx.load(case.write(tmp_path) / "model.onnx")
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    for axis in open_axes if len(dimensions) == IMAGE.ndim else ():
        dimensions[axis].dim_param = f"n{axis}"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, tmp_path / "model.onnx")
    tenon("compile", tmp_path / "model.onnx", "--emit", "onnx", "-o", tmp_path / "out.onnx")
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    session = peer.open_judge(tmp_path / "out.onnx")
    assert [output.name for output in session.get_outputs()] == [output.name for output in model.graph.output]
    for actual, expected in zip(
        peer.outputs(session, list(case.feeds.values())), case.peer_outputs(), strict=True
    ):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)


def test_what_cannot_be_written_is_named(tmp_path):
    model = OneNode("NonZero", IMAGE).write(tmp_path) / "model.onnx"
    assert "NonZero" in refusal("compile", model, "--emit", "onnx", "-o", tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()
