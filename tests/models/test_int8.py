"""`--precision int8`: its arithmetic, where it rounds, and the commands that take it."""

import json
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import FULL, data_file, refusal, saved, tenon, tenon_json, tenon_output
from one_node import OneNode, noise
from small_network import SmallNetwork, calibrated, classifier

from benchmarks import peer

CIFAR = ("--scale", "1/255", "--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225")


def int8(table):
    return "--precision", "int8", "--calibration", table


def rounded(values, low, high):
    step = np.float32((high - low) / 255)
    zero = np.rint(-low / step)
    return (np.clip(np.rint(values / step) + zero, 0, 255) - zero) * step


def on_grid(weights):
    step = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / 127
    return np.rint(weights / step) * step


def pointwise(values, weights, bias):
    return (
        np.einsum("oc,nchw->nohw", on_grid(weights)[:, :, 0, 0].astype(float), values) + bias[:, None, None]
    )


def relative_error(actual, expected):
    return np.linalg.norm(actual.astype(float) - expected) / np.linalg.norm(expected.astype(float))


@pytest.fixture(scope="module")
def table(model):
    samples = np.random.default_rng(0).standard_normal((4, 3, 64, 64), np.float32)
    return calibrated(model, samples, name="int8.json")


@pytest.mark.parametrize("target", ["reference", "cpu"])
def test_a_residual_block_rounds_where_the_manual_says(tmp_path, target):
    net = SmallNetwork(16, 4, 4)
    net.conv("first", "x", 16, 16, side=1)
    scale = net.weights(16)
    zeros, ones = np.zeros(16, np.float32), np.ones(16, np.float32)
    net.node("BatchNormalization", "normed", "first", scale, zeros, zeros, ones, epsilon=0.0)
    net.node("Add", "sum", "normed", "x")
    net.node("Relu", "block", "sum")
    net.node("MaxPool", "pooled", "block", kernel_shape=[2, 2], strides=[2, 2])
    net.conv("y", "pooled", 16, 8, side=1)
    model, x, given = net.save(tmp_path), net.samples(2), net.constants
    table = calibrated(model, x, "--method", "minmax")
    ranges = {
        entry["name"]: (entry["min"], entry["max"]) for entry in json.loads(table.read_text())["ranges"]
    }

    stored = rounded(x, *ranges["x"])
    normed = pointwise(stored, given["first_1"] * scale[:, None, None, None], given["first_2"] * scale)
    block = rounded(np.maximum(normed + stored, 0), *ranges["block"])
    expected = pointwise(block.reshape(2, 16, 2, 2, 2, 2).max(axis=(3, 5)), given["y_1"], given["y_2"])
    assert relative_error(tenon_output(model, x, tmp_path, "--target", target, *int8(table)), expected) < 1e-5
    assert relative_error(net.tensors(x)["y"], expected) > 1e-3


def test_a_table_of_scales_gives_127_steps_either_way_and_a_relu_255(tmp_path):
    net = SmallNetwork(1, 1, 600)
    one = np.ones((1, 1, 1, 1), np.float32)
    net.node("Conv", "y", net.node("Relu", "r", net.node("Conv", "c", "x", one)), one)
    (tmp_path / "table").write_text("input: 0.5\nconv1: 9\nrelu1: 0.25\nconv2: 9\n")
    x = np.linspace(-80, 80, 600, dtype=np.float32).reshape(1, 1, 1, 600)
    y = tenon_output(net.save(tmp_path), x, tmp_path, "--target", "reference", *int8(tmp_path / "table"))
    np.testing.assert_allclose(y, rounded(np.rint(x * 2) / 2, 0, 127 * 0.25), rtol=1e-6)


def exported(model, table, folder):
    tenon("compile", model, *int8(table), "--emit", "onnx", "-o", folder / "qdq.onnx")
    onnx.checker.check_model(folder / "qdq.onnx", full_check=True)
    return folder / "qdq.onnx"


def test_a_concatenation_shares_one_scale_and_outputs_stay_float(tmp_path):
    net = SmallNetwork(4, 6, 6)
    net.node("Relu", "left", net.conv("a", "x", 4, 8))
    net.node("Concat", "joined", "left", net.conv("right", "x", 4, 8), axis=1)
    net.conv("y", "joined", 16, 4)
    model, x = net.save(tmp_path, "y", "right"), net.samples(2)
    table = calibrated(model, x, "--method", "minmax")
    graph = onnx.load(exported(model, table, tmp_path)).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    pairs = Counter(
        float(constants[node.input[1]]) for node in graph.node if node.op_type == "QuantizeLinear"
    )
    joined = net.tensors(x)["joined"]
    assert sorted(pairs.values()) == [1, 3]
    assert pairs.most_common(1)[0][0] == pytest.approx(np.ptp(joined) / 255, rel=1e-5)
    tenon_output(model, x, tmp_path, *int8(table))
    assert len(np.unique(np.load(tmp_path / "output_1.npy"))) > 256


def test_layers_that_do_not_suit_stay_float(tmp_path):
    net = SmallNetwork(6, 6)
    net.node("MatMul", "a", "x", net.weights(6, 6))
    net.node("MatMul", "square", "a", "a")
    net.node("MatMul", "y", "square", net.weights(6, 3))
    model, x = net.save(tmp_path), net.samples(3)
    table = calibrated(model, x)
    compiled = tenon_json("compile", model, *int8(table), "--emit", "ir", "-o", tmp_path / "ir")
    assert compiled["products"] == {"all": 3, "int8": 2}
    report = tenon_json("verify", model, "--input", saved(tmp_path / "x.npy", x), *int8(table))
    assert 1e-3 < report["outputs"][0]["from_exact"]["rms_relative_error"] < 0.05


def test_a_float16_model(tmp_path):
    net = SmallNetwork(4, 6, 6, dtype=np.float16)
    net.conv("y", net.node("Relu", "r", net.conv("a", "x", 4, 8)), 8, 4)
    model, x = net.save(tmp_path), net.samples(2)
    y = tenon_output(model, x, tmp_path, *int8(calibrated(model, x)))
    assert y.dtype == np.float16
    assert 3e-3 < relative_error(y, tenon_output(model, x, tmp_path)) < 0.05


def test_verify_judges_the_approximation_and_says_what_it_costs(
    model, table, image_file, expected, tmp_path, image
):
    report = tenon_json("verify", model, "--input", image_file, *int8(table))
    cost = relative_error(tenon_output(model, image, tmp_path, *int8(table)), expected)
    assert report["outputs"][0]["from_exact"]["rms_relative_error"] == pytest.approx(cost, rel=1e-2)
    assert 1e-3 < cost < 0.05


def test_a_coarse_table_is_no_fault(tmp_path):
    net = classifier()
    model, x = net.save(tmp_path, "logits"), net.samples(2)
    options = (model, "--input", saved(tmp_path / "x.npy", x), *int8(calibrated(model, x * 300)))
    assert tenon_json("verify", *options)["outputs"][0]["from_exact"]["rms_relative_error"] > 0.1
    wanted = saved(tmp_path / "wanted.npy", net.tensors(x)["logits"])
    cause = tenon_json("verify", *options, "--expected", wanted, status=1)["cause"]
    assert cause["kind"] == "rounding"
    assert "approximation" in cause["explanation"]


def test_an_artefact_is_verified_without_its_table(tmp_path):
    net = classifier()
    model = net.save(tmp_path)
    table = calibrated(model, net.samples(4), "--format", "hpvm")
    tenon("compile", model, *int8(table), "-o", tmp_path / "model.so")
    table.unlink()
    report = tenon_json("verify", tmp_path / "model.so", "--source", model)
    assert report["steps"]
    assert report["outputs"][0]["from_exact"]["rms_relative_error"] > 1e-4


def test_int8_and_a_table_need_each_other(model, table, tmp_path):
    output = ("-o", tmp_path / "model.so")
    assert "tenon calibrate" in refusal("compile", model, "--precision", "int8", *output)
    assert "--precision int8" in refusal("compile", model, "--calibration", table, *output)
    assert "give a table" in refusal("compile", model, *int8("inputs"), *output)


def test_a_run_can_be_calibrated_on_its_own_inputs(tmp_path):
    net = classifier()
    model, x = net.save(tmp_path), net.samples(2)
    by_table = tenon_output(model, x, tmp_path, *int8(calibrated(model, x, "--method", "minmax")))
    assert relative_error(tenon_output(model, x, tmp_path, *int8("inputs")), by_table) < 1e-4
    assert relative_error(net.tensors(x)["scores"], by_table) > 1e-4


def test_cases_are_calibrated_on_their_own_inputs(tmp_path):
    case = OneNode("Conv", noise(1, 4, 6, 6), noise(8, 4, 3, 3), fixed=[1]).write(tmp_path / "case")
    tenon("test", case, "--precision", "int8", "--mode", "all", "--jobs", 1)
    tenon("test", case, "--precision", "int8", "--atol", 1e-3, "--jobs", 1, status=1)


def test_a_case_that_int8_leaves_alone_keeps_its_own_limit(tmp_path):
    case = OneNode("Neg", noise(4)).write(tmp_path / "case", [noise(4) * np.float32(-1.01)])
    tenon("test", case, "--precision", "int8", "--jobs", 1, status=1)


def test_onnx_runtime_fuses_the_exported_model_and_agrees(model, table, image, expected, tmp_path):
    qdq = exported(model, table, tmp_path)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(qdq, options)
    before, after = (
        Counter(n.op_type for n in onnx.load(path).graph.node) for path in (model, tmp_path / "fused.onnx")
    )
    assert (after["QLinearConv"], after["QGemm"], after["QLinearAdd"]) == (
        before["Conv"],
        before["Gemm"],
        before["Add"],
    )
    (theirs,) = peer.outputs(peer.open_judge(qdq), [image])
    assert relative_error(theirs, expected) < 0.05
    # It is quantised already, so it needs no table.
    assert relative_error(tenon_output(qdq, image, tmp_path, "--precision", "int8"), theirs) < 0.01


def test_a_channel_without_weights_keeps_its_bias_when_exported(tmp_path):
    net = SmallNetwork(2, 3, 3)
    weights = net.weights(3, 2, 1, 1) * np.array([1, 0, 1e-12], np.float32)[:, None, None, None]
    net.node("Conv", "y", "x", weights, np.array([0.5, 0.3, -0.7], np.float32))
    model, x = net.save(tmp_path), net.samples(2)
    (y,) = peer.outputs(peer.open_judge(exported(model, calibrated(model, x), tmp_path)), [x])
    np.testing.assert_allclose(y[:, 1:], net.tensors(x)["y"][:, 1:], rtol=1e-5)


@pytest.mark.parametrize(("depth", "exact"), [(20, 0.923), (56, 0.941)] if FULL else [(20, 0.923)])
def test_resnets_lose_at_most_half_a_point(tmp_path, depth, exact):
    model, table = data_file(f"onnx_derived/cifar10_resnet{depth}.onnx"), tmp_path / "table.json"
    tenon("calibrate", model, "--data", data_file("cifar10/calibration.bin"), *CIFAR, "-o", table)
    tests = [data_file(f"cifar10/test_{half}.bin") for half in "ab"]
    assert tenon_json("eval", model, "--data", *tests, *CIFAR, *int8(table))["top1"] >= exact - 0.005


def test_an_output_replaces_no_table_and_is_what_its_name_says(model, table, tmp_path):
    before = table.read_bytes()
    assert "would replace" in refusal("compile", model, *int8(table), "-o", table)
    assert "would replace" in refusal("calibrate", model, "--data", f"x={table}", "-o", table)
    assert "would replace" in refusal("calibrate", model, "--data", "x.npy", "--labels", table, "-o", table)
    assert "would replace" in refusal("compile", model, "--tuning", f"{table}:1", "-o", table)
    assert table.read_bytes() == before
    assert "add --emit onnx" in refusal("compile", model, *int8(table), "-o", tmp_path / "int8.onnx")
