"""`tenon verify` passes real quantised models against ONNX Runtime."""

import sys

import pytest
from harness import data_file, tenon

QLINEAR = "onnx_derived/cifar10_resnet20_int8_qlinear.onnx"


@pytest.mark.parametrize("name", ["onnx/retinaface_int8.onnx", QLINEAR])
def test_agreement(name):
    tenon("verify", data_file(name), "--against", "onnxruntime", environment={"TENON_PYTHON": sys.executable})
