"""Trained models, compiled to artefacts, classify real test sets as well as they do in ONNX Runtime."""

import gzip

import numpy as np
import pytest
from harness import data_file, shape_option, tenon

import runtime
from benchmarks import peer

SLACK = 2  # Rounding can tip a near tie.


def mnist():
    def read(name, header_size):
        return np.frombuffer(gzip.decompress(data_file(name).read_bytes()), np.uint8, offset=header_size)

    images = read("mnist/t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / 255
    return images, read("mnist/t10k-labels-idx1-ubyte.gz", 8)


def cifar10():
    halves = [np.fromfile(data_file(f"cifar10/test_{half}.bin"), np.uint8) for half in "ab"]
    records = np.concatenate(halves).reshape(-1, 1 + 3 * 32 * 32)
    mean, deviation = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 3, 1, 1))
    return (records[:, 1:].reshape(-1, 3, 32, 32) / 255 - mean) / deviation, records[:, 0]


@pytest.mark.parametrize(
    ("name", "data_set", "batch", "threads", "correct"),
    [
        ("onnx/mnist_cntk.onnx", mnist, 1, 1, 9890),
        ("onnx_derived/cifar10_resnet20.onnx", cifar10, 1, 1, 1846),
        ("onnx_derived/cifar10_resnet20.onnx", cifar10, 250, 2, 1846),
    ],
)
def test_top1(name, data_set, batch, threads, correct, tmp_path):
    model = data_file(name)
    images, labels = data_set()
    shape = shape_option(peer.open_session(model).get_inputs()[0].name, (batch, *images.shape[1:]))
    tenon("compile", model, *shape, "-o", tmp_path / "model.so")

    scores = runtime.scores(tmp_path / "model.so", images, batch, threads)
    assert scores.shape == (len(labels), 10)
    assert (scores.argmax(axis=1) == labels).sum() == pytest.approx(correct, abs=SLACK)
