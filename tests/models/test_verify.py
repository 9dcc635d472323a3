"""`verify` passes what is right, and exits 1 on an error of 1%."""

import sys

import numpy as np
import onnx
import pytest
from harness import saved, tenon, tenon_json
from onnx import numpy_helper

from benchmarks import peer

WITH_ONNXRUNTIME = {"TENON_PYTHON": sys.executable}


@pytest.fixture(scope="module")
def wrong_artefact(model, tmp_path_factory):
    """Compiled from the model with its last layer's weights and bias 1% too large."""
    wrong = onnx.load(model)
    for tensor in wrong.graph.initializer:
        if tensor.name in wrong.graph.node[-1].input:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * 1.01, tensor.name))
    folder = tmp_path_factory.mktemp("wrong")
    onnx.save(wrong, folder / "cnn.onnx")
    tenon("compile", folder / "cnn.onnx", "-o", folder / "cnn.so")
    return folder / "cnn.so"


def test_a_model_passes_against_the_reference(model):
    assert tenon_json("verify", model)["passed"] is True


def test_a_model_passes_against_onnxruntime(model):
    report = tenon_json("verify", model, "--against", "onnxruntime", environment=WITH_ONNXRUNTIME)
    assert report["passed"] is True


def test_an_artefact_passes_against_its_model(artefact, model):
    assert tenon_json("verify", artefact, "--model", model)["passed"] is True


@pytest.mark.parametrize("judge", ["reference", "onnxruntime"])
def test_an_artefact_of_a_slightly_different_model_fails(judge, wrong_artefact, model):
    options = ["--model", model, "--against", judge]
    report = tenon_json("verify", wrong_artefact, *options, status=1, environment=WITH_ONNXRUNTIME)
    assert report["passed"] is False


def test_the_expected_result_passes(model, image_file, expected, tmp_path):
    tenon("verify", model, "--input", image_file, "--expect", saved(tmp_path / "right.npy", expected))


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda y: y * 1.01, id="1% everywhere"),
        pytest.param(lambda y: np.where(y == y.max(), y * 1.01, y), id="1% in one element"),
        pytest.param(lambda y: np.where(y == y.max(), np.nan, y), id="NaN"),
    ],
)
def test_a_planted_error_fails(spoil, model, image_file, expected, tmp_path):
    wrong = spoil(expected)
    assert wrong.dtype == expected.dtype
    assert peer.disagreement(wrong, expected), "the other tests' judge must see it too"
    tenon("verify", model, "--input", image_file, "--expect", saved(tmp_path / "wrong.npy", wrong), status=1)
