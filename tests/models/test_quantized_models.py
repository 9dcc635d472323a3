"""Real quantised models agree with ONNX Runtime, and keep their accuracy."""

import sys

import pytest
from harness import data_file, tenon
from test_accuracy import cifar10

import runtime

QDQ = "onnx_derived/cifar10_resnet20_int8_qdq.onnx"
QLINEAR = "onnx_derived/cifar10_resnet20_int8_qlinear.onnx"
SLACK = 5  # One value that rounds the other way changes every later layer.


@pytest.mark.parametrize("name", ["onnx/retinaface_int8.onnx", QLINEAR])
def test_agreement(name):
    tenon("verify", data_file(name), "--against", "onnxruntime", environment={"TENON_PYTHON": sys.executable})


@pytest.mark.parametrize(("name", "correct"), [(QDQ, 1846), (QLINEAR, 1845)])
def test_top1(name, correct, tmp_path):
    images, labels = cifar10()
    tenon("compile", data_file(name), "-o", tmp_path / "model.so")
    scores = runtime.scores(tmp_path / "model.so", images, 20, 1)
    assert (scores.argmax(axis=1) == labels).sum() == pytest.approx(correct, abs=SLACK)
