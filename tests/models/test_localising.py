"""What `verify` says of limits, of rounding and of artefacts. test_planted_faults.py has the faults."""

import json
import sys

import numpy as np
import onnx
import pytest
from harness import refusal, saved, tenon, tenon_json
from onnx import TensorProto
from planted import FAULTS, SHAPE, Net, residual, run_planted

WITH_ONNXRUNTIME = {"TENON_PYTHON": sys.executable}


def save(net, output, folder):
    onnx.save(net.model(output), folder / "model.onnx")
    return folder / "model.onnx"


def scaled_outputs(model, folder, factor):
    """The options that judge a model by its own outputs times `factor`."""
    image = saved(folder / "x.npy", np.random.default_rng(0).uniform(-1, 1, SHAPE).astype(np.float32))
    tenon("run", model, "--input", image, "--output-dir", folder)
    scaled = np.load(folder / "output_0.npy") * np.float32(factor)
    return "--input", image, "--expected", saved(folder / "y.npy", scaled)


def test_a_shipped_artefact_is_stepped(artefact, model):
    report = tenon_json("verify", artefact, "--model", model, "--check-passes")
    assert (report["notes"], report["cause"]) == ([], None)
    assert report["passes"][-1]["name"] == "tn-fuse"
    assert all(step["runs"] == 1 and step["passed"] for step in report["steps"])
    assert 0 < max(step["share_of_bound"] for step in report["steps"]) <= 1
    assert 0 < report["steps"][-1]["accumulated_error"] < 5e-5


def test_an_artefact_is_replayed_with_its_own_options(model, tmp_path):
    tenon("compile", model, "-o", tmp_path / "model.so", "-O2", "--tile-for", "sse")
    report = tenon_json("verify", tmp_path / "model.so", "--model", model)
    assert report["steps"]
    assert not report["notes"]


def test_an_artefact_of_other_weights_is_not_stepped(artefact, model, tmp_path):
    other = onnx.load(model)
    weights = max(other.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weights.raw_data = (2 * np.frombuffer(weights.raw_data, np.float32)).tobytes()
    onnx.save(other, tmp_path / "other.onnx")
    report = tenon_json("verify", artefact, "--model", tmp_path / "other.onnx", status=1)
    assert (report["steps"], report["cause"]["part"]) == ([], "outside")
    assert "another model" in report["notes"][0]


def test_given_limits_replace_the_derived_ones(model, image_file, expected, tmp_path):
    command = [
        "verify",
        model,
        "--input",
        image_file,
        "--expected",
        saved(tmp_path / "y.npy", expected * 1.01),
    ]
    tenon(*command, "--rtol", 0.02)
    tenon(*command, "--atol", 0.02 * abs(expected).max())
    tenon(*command, "--rtol", 0.005, status=1)
    for limit in ("-1", "nan", "much"):
        assert "--atol" in refusal(*command, f"--atol={limit}")


def test_a_kernel_fault_fails_even_within_the_limits(tmp_path):
    fault = next(fault for fault in FAULTS if fault.name == "tile-edge")
    command = ["verify", fault.save_model(tmp_path / "model.onnx"), "--atol", 1e9, "--json"]
    report = json.loads(run_planted(*command, fault=fault.setting, status=1).stdout)
    assert report["outputs"][0]["passed"]
    assert report["cause"]["part"] == "kernel"


@pytest.mark.parametrize("judge", ["reference", "onnxruntime"])
def test_magnified_rounding_is_not_called_a_fault(judge, tmp_path):
    net = Net()
    model = save(net, net("Sin", net("Mul", residual(net, "x"), 1e6)), tmp_path)
    report = tenon_json("verify", model, "--against", judge, status=1, environment=WITH_ONNXRUNTIME)
    assert report["cause"]["kind"] == "rounding"
    assert all(check["passed"] for check in report["steps"] + report["passes"])


def test_a_kernel_may_fall_either_way_at_an_edge(tmp_path):
    net = Net()
    model = save(net, net("Floor", net("Mul", net.conv("x", 3), 1e6)), tmp_path)
    report = tenon_json("verify", model, "--atol", 10)
    assert max(step["max_absolute_error"] for step in report["steps"]) >= 1


def test_a_long_sum_of_equal_terms_is_within_its_bound(tmp_path):
    net = Net()
    model = save(net, net("Add", net("ReduceSum", net("Tile", "x", [1, 1, 16, 16])), "x"), tmp_path)
    tenon(
        "verify", model, "--input", saved(tmp_path / "x.npy", np.full(SHAPE, 0.1, np.float32)), "--rtol", 0.01
    )


def through_float16(net, x):
    return net("Cast", net("Tanh", net("Cast", x, to=TensorProto.FLOAT16)), to=TensorProto.FLOAT)


def quantised(net, x):
    return net("DequantizeLinear", net("QuantizeLinear", x, 0.01, np.int8(0)), 0.01, np.int8(0))


def with_narrow_weights(net, x):
    return net("Mul", x, net("Cast", net.normal(SHAPE[-1]).astype(np.float16), to=TensorProto.FLOAT))


@pytest.mark.parametrize(
    ("layer", "allowed", "refused"),
    [(with_narrow_weights, 1.00002, 1.001), (through_float16, 1.001, 1.01), (quantised, 1.01, 1.1)],
)
def test_the_limit_follows_the_rounding_inside(layer, allowed, refused, tmp_path):
    net = Net()
    model = save(net, layer(net, "x"), tmp_path)
    tenon("verify", model, *scaled_outputs(model, tmp_path, allowed))
    tenon("verify", model, *scaled_outputs(model, tmp_path, refused), status=1)


def test_expected_files_lead_to_a_fault_of_the_importer(tmp_path):
    fault = next(fault for fault in FAULTS if fault.name == "wrong-default")
    model = fault.save_model(tmp_path / "model.onnx")
    command = ["verify", model, *scaled_outputs(model, tmp_path, 1), "--json"]
    cause = json.loads(run_planted(*command, fault=fault.setting, status=1).stdout)["cause"]
    assert (cause["part"], cause["name"], cause["nodes"]) == ("importer", "LeakyRelu", ["culprit"])


def test_seeded_tokens_cover_their_table(tmp_path):
    """With tokens of only 0 and 1, the wrong last row would go unseen."""
    for name, last in [("right", 1), ("wrong", 2)]:
        net = Net()
        output = net("Gather", [1.0] * 9 + [last], "x")
        model = net.model(output)
        model.graph.input[0].type.tensor_type.elem_type = TensorProto.INT64
        onnx.save(model, tmp_path / f"{name}.onnx")
    tenon("compile", tmp_path / "wrong.onnx", "-o", tmp_path / "wrong.so")
    tenon("verify", tmp_path / "wrong.so", "--model", tmp_path / "wrong.onnx")
    tenon("verify", tmp_path / "wrong.so", "--model", tmp_path / "right.onnx", status=1)


def test_empty_outputs_are_not_called_rounding(tmp_path):
    net = Net()
    onnx.save(net.model(net("Relu", "x"), shape=(0, 3)), tmp_path / "model.onnx")
    assert tenon_json("verify", tmp_path / "model.onnx", status=1)["cause"]["part"] == "outside"
