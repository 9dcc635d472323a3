"""The `model` fixture, for each suite's conftest to import."""

import onnx
import pytest

from examples.make_demo_model import demo_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "cnn.onnx"
    onnx.save(demo_model(), path)
    return path
