"""Trained models classify real test sets, read as they are stored, as well as they do in ONNX Runtime."""

import pytest
from harness import data_file, tenon, tenon_json

# Rounding can tip a near tie, and more often with fewer bits.
FP32_SLACK = 2
NARROW_SLACK = 5


def mnist():
    images, labels = (data_file(f"mnist/t10k-{part}-ubyte.gz") for part in ("images-idx3", "labels-idx1"))
    return "--data", images, "--labels", labels, "--scale", "1/255"


def cifar10(mean="0.485,0.456,0.406", deviation="0.229,0.224,0.225"):
    halves = [data_file(f"cifar10/test_{half}.bin") for half in "ab"]
    return "--data", *halves, "--mean", mean, "--std", deviation


def centred_cifar10():
    return cifar10(mean=127.5, deviation=127.5)


def imagenet():
    photos = "--data", data_file("imagenet"), "--labels", data_file("imagenet/labels.csv")
    return *photos, "--crop", 224, "--bgr", "--mean", "104,117,123"


def gestures():
    return "--data", data_file("gesture/point_history.csv"), "--input", "score_threshold=0"


@pytest.mark.parametrize(
    ("name", "data_set", "batch", "threads", "correct", "slack"),
    [
        ("onnx/mnist_cntk.onnx", mnist, 1, 1, 9890, FP32_SLACK),
        ("onnx/cifar10_small_cnn.onnx", centred_cifar10, 1, 1, 1319, FP32_SLACK),
        ("onnx/squeezenet_fp16.onnx", imagenet, 1, 2, 293, NARROW_SLACK),
        ("onnx/gesture_lstm.onnx", gestures, 64, 2, 518, FP32_SLACK),
        ("onnx_derived/cifar10_resnet20.onnx", cifar10, 1, 1, 1846, FP32_SLACK),
        ("onnx_derived/cifar10_resnet20.onnx", cifar10, 300, 2, 1846, FP32_SLACK),
        ("onnx_derived/cifar10_resnet56.onnx", cifar10, 10, 2, 1882, FP32_SLACK),
        ("onnx_derived/cifar10_resnet20_int8_qdq.onnx", cifar10, 10, 2, 1846, NARROW_SLACK),
        ("onnx_derived/cifar10_resnet20_int8_qlinear.onnx", cifar10, 10, 2, 1845, NARROW_SLACK),
    ],
)
def test_top1(name, data_set, batch, threads, correct, slack):
    result = tenon_json("eval", data_file(name), *data_set(), "--batch", batch, "--threads", threads)
    assert result["correct"] == pytest.approx(correct, abs=slack)
    if data_set is imagenet:
        assert result["correct_top5"] == pytest.approx(401, abs=slack)


def test_artefact_with_open_shapes(tmp_path):
    tenon("compile", data_file("onnx/gesture_lstm.onnx"), "-o", tmp_path / "model.so")
    result = tenon_json("eval", tmp_path / "model.so", *gestures())
    assert result["correct"] == pytest.approx(518, abs=FP32_SLACK)
