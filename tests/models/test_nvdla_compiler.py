"""The NVDLA compiler's fusion, splitting, options and refusals, and the faults of earlier compilers."""

import json

import numpy as np
import onnx
import pytest
from harness import refusal, tenon, tenon_json
from nvdla_cases import CASES, IMAGE
from nvdla_nets import (
    FP16,
    INT8,
    LIMITS,
    SMALL,
    Net,
    assert_computes,
    compile_command,
    error_of,
    run_loadable,
)

BOTH = pytest.mark.parametrize("target", [FP16, SMALL], ids=["fp16", "int8"])


def built(name):
    build, shapes, spread = CASES[name]
    net = Net(*shapes, spread=spread)
    return net, build(net, *net.inputs)


def inspected(folder):
    return tenon_json("inspect", folder / "model.nvdla")


def engines(folder):
    return [layer["engines"] for layer in inspected(folder)["layers"]]


def compiled(folder, net, output, target, *options):
    net.save(folder, [output])
    tenon(*compile_command(folder, target, *options))
    return inspected(folder)


def first_group_only(net, x):
    weights = net.weights(6, 4, 3, 3)
    right = net.op("Conv", x, weights, group=3)
    return right, net.op("Conv", net.op("Slice", x, [0], [4], [1]), weights)


# Each gives the right result, and the one that a compiler with the fault computes.
FAULTS = {
    "residual_dropped": lambda net, x: (net.op("Add", y := net.conv(x, 12, 12, 1, 1), x), y),
    "clip_taken_as_relu": lambda net, x: (
        net.op("Clip", y := net.op("Mul", net.conv(x, 5, 12, 3, 3), 8.0), 0.0, 6.0),
        net.op("Relu", y),
    ),
    "slope_dropped": lambda net, x: (
        net.op("LeakyRelu", y := net.conv(x, 5, 12, 3, 3), alpha=0.3),
        net.op("Relu", y),
    ),
    "groups_taken_as_one": first_group_only,
}


@BOTH
@pytest.mark.parametrize("fault", FAULTS)
def test_fault_of_earlier_compilers(tmp_path, fault, target):
    net = Net((1, 12, 8, 8))
    right, wrong = FAULTS[fault](net, "x0")
    (actual,) = assert_computes(tmp_path, net, right, target)
    assert error_of(actual, net.values()[wrong]) > 4 * LIMITS["int8"]


def test_clip_holds_when_its_range_is_wider_than_its_limit(tmp_path):
    net, output = built("residual_clip")
    (expected,) = net.save(tmp_path, [output])
    table = json.loads((tmp_path / "table.json").read_text())
    table[output]["scale"] *= 2
    (tmp_path / "table.json").write_text(json.dumps(table))
    tenon(*compile_command(tmp_path, SMALL))
    assert error_of(run_loadable(tmp_path, net.inputs.values())[0], expected) <= LIMITS["int8"]


def test_a_missing_scale_is_an_error(tmp_path):
    net = Net(IMAGE)
    first = net.conv("x0", 8, 11, 1, 1)
    net.save(tmp_path, [net.conv(first, 8, 8, 1, 1)], without=[first])
    assert first in refusal(*compile_command(tmp_path, SMALL))
    assert "--calibration" in refusal(*compile_command(tmp_path, SMALL, table=False))
    assert not (tmp_path / "model.nvdla").exists()


@BOTH
def test_a_residual_block_is_one_pair_for_each_image(tmp_path, target):
    compiled(tmp_path, *built("residual_relu"), target, "-O0")
    assert engines(tmp_path) == ["CONV+SDP"] * IMAGE[0]


@pytest.mark.parametrize(("target", "uses_cdp"), [(SMALL, True), (INT8[1], False), (FP16, False)])
def test_where_the_table_is(tmp_path, target, uses_cdp):
    compiled(tmp_path, *built("conv_tanh"), target)
    assert set(engines(tmp_path)) == {"CONV+SDP", *(["CDP"] if uses_cdp else [])}


def test_bands_fetch_their_weights_once(tmp_path):
    net = Net((1, 32, 150, 64))
    layers = compiled(tmp_path, net, net.conv("x0", 64, 32, 3, 1), SMALL)["layers"]
    reads = [layer["estimated_bytes_read"] for layer in layers]
    assert len(reads) > 2
    assert reads[0] - reads[1] == 64 * 32 * 3


def test_memory_is_pooled(tmp_path):
    net = Net((1, 8, 128, 128))
    x = "x0"
    for _ in range(20):
        x = net.op("MaxPool", x, kernel_shape=[2, 1], pads=[1, 0, 0, 0])
    assert compiled(tmp_path, net, x, SMALL)["memory_bytes"] < 5 * 8 * 128 * 128


def test_many_operations_make_several_tasks(tmp_path):
    net = Net((3000, 8))
    x = "x0"
    for _ in range(4):
        x = net.op("MatMul", x, net.weights(8, 8))
    assert_computes(tmp_path, net, x, SMALL)
    assert {layer["task"] for layer in inspected(tmp_path)["layers"]} == {0, 1}


def test_int8_is_the_same_on_each_configuration(tmp_path):
    net, output = built("residual_leaky")
    first, *others = [assert_computes(tmp_path, net, output, target)[0] for target in INT8]
    assert all(np.array_equal(first, other) for other in others)


def test_scales_by_filter_keep_small_filters(tmp_path):
    net = Net((1, 16, 6, 6))
    sizes = np.array([1, 1e-3], np.float32).reshape(2, 1, 1, 1)
    # The second channel is brought back to size by a factor that cannot be folded into the weights.
    sums = net.op("Conv", "x0", net.weights(2, 16, 3, 3) * sizes)
    output = net.op("Mul", sums, (net.floats(2, 4, 4) + 2) / sizes[..., 0])
    assert_computes(tmp_path, net, output, SMALL, "--weight-scales", "filter")
    tenon(*compile_command(tmp_path, SMALL, "--weight-scales", "tensor"))
    (actual,) = run_loadable(tmp_path, net.inputs.values())
    assert error_of(actual[:, 0], net.values()[output][:, 0]) <= LIMITS["int8"]
    assert not actual[:, 1].any()


def test_a_dead_filter_does_not_blur_the_other_biases(tmp_path):
    net = Net((1, 16, 6, 6))
    sizes = np.array([1, 1e-9, 0, 1], np.float32).reshape(4, 1, 1, 1)
    assert_computes(
        tmp_path, net, net.op("Conv", "x0", net.weights(4, 16, 3, 3) * sizes, net.floats(4)), SMALL
    )


@BOTH
@pytest.mark.parametrize("first", ["conv", "pool"])
def test_image_input(tmp_path, first, target):
    net = Net((2, 3, 13, 15))
    x = "x0" if first == "conv" else net.op("MaxPool", "x0", kernel_shape=[2, 2])
    output = net.conv(x, 9, 3, 3, 5, pads=[1, 2, 1, 2], strides=[1, 2])
    assert_computes(tmp_path, net, output, target, "--input-layout", "image")
    assert "(image)" in inspected(tmp_path)["listing"]


@BOTH
@pytest.mark.parametrize("layout", ["feature", "image"])
def test_folded_preprocessing(tmp_path, layout, target):
    net = Net((1, 3, 8, 8))
    pixels = np.round((net.inputs["x0"] + 1) * 127.5)
    mean, std = np.array([[124, 116, 104], [58, 57, 60]], np.float32).reshape(2, 3, 1, 1)
    net.inputs["x0"] = (pixels - mean) / std
    (expected,) = net.save(tmp_path, [net.conv("x0", 5, 3, 3, 3, pads=[1] * 4)])
    options = ("--input-layout", layout, "--fold-mean", "124,116,104", "--fold-std", "58,57,60")
    tenon(*compile_command(tmp_path, target, *options))
    assert error_of(run_loadable(tmp_path, [pixels])[0], expected) <= LIMITS[target[1]]


def paired(net, x, scale, zero_point):
    scale = np.float32(scale)
    return net.op("DequantizeLinear", net.op("QuantizeLinear", x, scale, zero_point), scale, zero_point)


def quantised_conv(net, zero_point):
    steps = net.random.integers(-100, 100, (6, 11, 3, 3), np.int8)
    weights = net.op("DequantizeLinear", steps, np.float32(0.002), np.int8(0))
    return paired(net, net.op("Conv", paired(net, "x0", 0.01, np.int8(0)), weights), 0.01, zero_point)


def test_a_symmetric_qdq_model_keeps_its_integers(tmp_path):
    net = Net(IMAGE)
    (expected,) = net.save(tmp_path, [quantised_conv(net, np.int8(0))])
    tenon(*compile_command(tmp_path, SMALL, table=False))
    steps = np.round((run_loadable(tmp_path, net.inputs.values())[0] - expected) / 0.01)
    assert np.abs(steps).max() <= 1
    assert np.mean(steps != 0) < 0.02
    assert engines(tmp_path) == ["CONV+SDP"] * IMAGE[0]


@pytest.mark.parametrize("zero_point", [0, 60, 200])
def test_a_qdq_range_also_clips(tmp_path, zero_point):
    net = Net(IMAGE)
    (expected,) = net.save(tmp_path, [quantised_conv(net, np.uint8(zero_point))])
    tenon(*compile_command(tmp_path, SMALL, table=False))
    assert error_of(run_loadable(tmp_path, net.inputs.values())[0], expected) <= 0.02


def test_each_node_that_does_not_fit_is_listed(tmp_path):
    net = Net((1, 4, 40, 40))
    reasons = {
        net.conv("x0", 2, 4, 33, 1): "kernel is 33x1",
        net.op("MaxPool", "x0", kernel_shape=[2, 2], dilations=[2, 2]): "no dilation",
        net.op("LRN", "x0", size=11): "11 channels",
        net.op("Sin", "x0"): "sin",
        net.op("Mul", "x0", 1e6): "too large for fp16",
        net.op("MatMul", "x0", "x0"): "not constant",
    }
    fits = net.op("Relu", "x0")
    onnx.save(net.model([*reasons, fits]), tmp_path / "model.onnx")
    message = refusal(*compile_command(tmp_path, FP16))
    for node, reason in reasons.items():
        assert any(node in line and reason in line for line in message.splitlines()), message
    assert fits not in message


@pytest.mark.parametrize(
    ("target", "options", "reason"),
    [
        (("nv_small", "fp16"), (), "nv_small has no fp16"),
        (FP16, ("--input-layout", "image"), "has 11 channels"),
        (FP16, ("--fold-mean", "1,2"), "has 11 channels"),
        (FP16, ("--fold-std", "0"), "must be positive"),
        (FP16, ("--fold-mean", "1,,nan"), "finite numbers"),
        (FP16, ("--weight-scales", "tensor"), "for --precision int8"),
    ],
)
def test_bad_options(tmp_path, target, options, reason):
    net, output = built("relu")
    net.save(tmp_path, [output])
    assert reason in refusal(*compile_command(tmp_path, target, *options))
