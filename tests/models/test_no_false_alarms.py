"""`verify` passes real models against every judge, and fails the fp32 ones on outputs that are 1% off."""

import sys

import numpy as np
import onnx
import pytest
from harness import DATA, FULL, data_file, saved, tenon, tenon_json
from test_exported import INPUTS

from benchmarks import models, peer

WITH_ONNXRUNTIME = {"TENON_PYTHON": sys.executable}
THREADS = [1, 2, 3, 8] if FULL else [3]
SAMPLE = ["onnx/gesture_lstm.onnx", "onnx/silero_vad_16k.onnx", "onnx_derived/cifar10_resnet20_int8_qdq.onnx"]
NAMES = list(INPUTS) if FULL else SAMPLE
# gesture_lstm gives only integers.
FP32 = [name for name in NAMES if not any(word in name for word in ("int8", "fp16", "gesture"))]
only_in_full = pytest.mark.skipif(not FULL, reason="a long test, which `make test-full` runs")


def assert_passes(model, *options):
    for threads in THREADS:
        report = tenon_json("verify", model, *options, "--threads", threads)
        assert any(step["runs"] for step in report["steps"]) or not report["steps"]
        assert all(step["share_of_bound"] <= 1 for step in report["steps"])
    options = [*options, "--against", "onnxruntime", "--check-passes"]
    assert tenon_json("verify", model, *options, environment=WITH_ONNXRUNTIME)["passes"]


def files(folder, stem, arrays):
    return [saved(folder / f"{stem}{number}.npy", array) for number, array in enumerate(arrays)]


@pytest.mark.parametrize("name", NAMES)
def test_an_exported_model_passes(name, tmp_path):
    assert_passes(data_file(name), "--input", *files(tmp_path, "input", INPUTS[name](2)))


@only_in_full
@pytest.mark.parametrize("name", NAMES)
def test_an_exported_model_passes_with_open_shapes(name, tmp_path):
    tenon("verify", data_file(name), "--dynamic", "--input", *files(tmp_path, "input", INPUTS[name](2)))


@only_in_full
@pytest.mark.parametrize("path", sorted(DATA.glob("nvdla/*/*.onnx")), ids=lambda path: path.stem)
def test_a_single_layer_passes(path):
    tenon("verify", path, "--check-passes")


@only_in_full
@pytest.mark.parametrize("name", ["resnet18", "resnet50", "mobilenet_v2", "vgg16"])
def test_a_benchmark_model_passes(name, tmp_path):
    onnx.save(models.build(name), tmp_path / "model.onnx")
    assert_passes(tmp_path / "model.onnx")


@pytest.mark.parametrize("name", FP32)
def test_spoilt_outputs_fail(name, tmp_path):
    inputs = INPUTS[name](1)
    right = peer.outputs(peer.open_judge(data_file(name)), inputs)
    with_nan = [output.copy() for output in right]
    with_nan[-1].flat[-1] = np.nan
    scaled = [(output * 1.01).astype(output.dtype) for output in right]
    command = ["verify", data_file(name), "--input", *files(tmp_path, "input", inputs), "--expected"]
    tenon(*command, *files(tmp_path, "right", right))
    for spoilt in (scaled, with_nan):
        report = tenon_json(*command, *files(tmp_path, "spoilt", spoilt), status=1)
        assert report["cause"]["part"] == "outside"
