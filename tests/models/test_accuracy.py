"""Trained models, compiled to artefacts, classify real test sets as well as they do in ONNX Runtime."""

import gzip

import numpy as np
import pytest
from harness import data_file, shape_option, tenon
from PIL import Image

import runtime
from benchmarks import peer

# Rounding can tip a near tie, and more often with fewer bits.
FP32_SLACK = 2
NARROW_SLACK = 5


def mnist():
    def read(name, header_size):
        return np.frombuffer(gzip.decompress(data_file(name).read_bytes()), np.uint8, offset=header_size)

    images = read("mnist/t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / 255
    return images.astype(np.float32), read("mnist/t10k-labels-idx1-ubyte.gz", 8)


def cifar10(mean=(0.485, 0.456, 0.406), deviation=(0.229, 0.224, 0.225)):
    halves = [np.fromfile(data_file(f"cifar10/test_{half}.bin"), np.uint8) for half in "ab"]
    records = np.concatenate(halves).reshape(-1, 1 + 3 * 32 * 32)
    pixels = records[:, 1:].reshape(-1, 3, 32, 32) / 255
    images = (pixels - np.reshape(mean, (-1, 1, 1))) / np.reshape(deviation, (-1, 1, 1))
    return images.astype(np.float32), records[:, 0]


def centred_cifar10():
    return cifar10(mean=0.5, deviation=0.5)


def imagenet():
    def centre_in_bgr(name):
        pixels = np.asarray(Image.open(data_file(f"imagenet/{name}")).convert("RGB"))
        top, left = ((side - 224) // 2 for side in pixels.shape[:2])
        crop = pixels[top : top + 224, left : left + 224, ::-1] - np.float32([104, 117, 123])
        return crop.transpose(2, 0, 1).astype(np.float16)

    rows = [line.split(",") for line in data_file("imagenet/labels.csv").read_text().splitlines()[1:]]
    return np.stack([centre_in_bgr(row[0]) for row in rows]), np.array([int(row[1]) for row in rows])


@pytest.mark.parametrize(
    ("name", "data_set", "batch", "threads", "correct", "slack"),
    [
        ("onnx/mnist_cntk.onnx", mnist, 1, 1, 9890, FP32_SLACK),
        ("onnx/cifar10_small_cnn.onnx", centred_cifar10, 1, 1, 1319, FP32_SLACK),
        ("onnx/squeezenet_fp16.onnx", imagenet, 1, 2, 293, NARROW_SLACK),
        ("onnx_derived/cifar10_resnet20.onnx", cifar10, 1, 1, 1846, FP32_SLACK),
        ("onnx_derived/cifar10_resnet20.onnx", cifar10, 250, 2, 1846, FP32_SLACK),
        ("onnx_derived/cifar10_resnet56.onnx", cifar10, 10, 2, 1882, FP32_SLACK),
        ("onnx_derived/cifar10_resnet20_int8_qdq.onnx", cifar10, 10, 2, 1846, NARROW_SLACK),
        ("onnx_derived/cifar10_resnet20_int8_qlinear.onnx", cifar10, 10, 2, 1845, NARROW_SLACK),
    ],
)
def test_top1(name, data_set, batch, threads, correct, slack, tmp_path):
    model = data_file(name)
    images, labels = data_set()
    shape = shape_option(peer.open_session(model).get_inputs()[0].name, (batch, *images.shape[1:]))
    tenon("compile", model, *shape, "-o", tmp_path / "model.so")

    with runtime.loaded(tmp_path / "model.so", threads) as run:
        scores = np.concatenate([run([chunk])[0] for chunk in np.split(images, len(images) // batch)])
    classes = scores.reshape(len(labels), -1).argmax(axis=1)
    assert (classes == labels).sum() == pytest.approx(correct, abs=slack)


def test_gestures(tmp_path):
    rows = np.loadtxt(data_file("gesture/point_history.csv"), np.float32, delimiter=",")
    tenon("compile", data_file("onnx/gesture_lstm.onnx"), "-o", tmp_path / "model.so")
    with runtime.loaded(tmp_path / "model.so") as run:
        (classes,) = run([rows[:, 1:], np.float32(0)])
    assert (classes.ravel() == rows[:, 0]).sum() == pytest.approx(518, abs=FP32_SLACK)
