"""Whole models give the outputs that ONNX Runtime gives."""

import onnx
import pytest
from harness import FULL, assert_agree, tenon, tenon_output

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
