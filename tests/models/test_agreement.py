"""Whole models give the outputs that ONNX Runtime gives."""

import onnx
import pytest
from harness import FULL, assert_agree, data_file, shape_option, tenon, tenon_output

from benchmarks import models, peer

only_in_full = pytest.mark.skipif(not FULL, reason="a long test, which `make test-full` runs")


@pytest.mark.parametrize(
    "options",
    [["--threads", 1], ["--threads", 3], ["-O0"], ["--target", "reference"]],
    ids=lambda options: " ".join(map(str, options)),
)
def test_demo_model(options, model, image, expected, tmp_path):
    assert_agree(tenon_output(model, image, tmp_path, *options), expected)


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("resnet18", 224),
        ("resnet50", 75),
        ("mobilenet_v2", 224),
        ("mobilenet_v2", 75),
        pytest.param("resnet50", 224, marks=only_in_full),
        pytest.param("vgg16", 224, marks=only_in_full),
    ],
)
def test_seeded_architecture(name, side, tmp_path):
    model, artefact = tmp_path / "model.onnx", tmp_path / "model.so"
    onnx.save(models.build(name, side), model)
    tenon("compile", model, "-o", artefact)
    image = peer.seeded_input((1, 3, side, side))
    expected = peer.run(model, image)
    for threads in (1, 2):
        assert_agree(tenon_output(artefact, image, tmp_path, "--threads", threads), expected)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("onnx/mnist_cntk.onnx", (1, 1, 28, 28)),
        ("onnx/cifar10_small_cnn.onnx", (1, 3, 32, 32)),
        ("onnx/mobilenetv2_035_128.onnx", (2, 3, 128, 128)),
        ("onnx/ppocr_cls.onnx", (1, 3, 48, 192)),
        ("onnx_derived/cifar10_resnet20.onnx", (3, 3, 32, 32)),
        ("onnx_derived/cifar10_resnet56.onnx", (1, 3, 32, 32)),
    ],
)
def test_exported_classifier(name, shape, tmp_path):
    model = data_file(name)
    image = peer.seeded_input(shape)
    option = shape_option(peer.open_session(model).get_inputs()[0].name, shape)
    assert_agree(tenon_output(model, image, tmp_path, *option), peer.run(model, image))
