"""The demo's CNN in each of its forms. Tests leave these files as they are."""

import pytest
from demo_fixture import model as model
from harness import saved, tenon

from benchmarks import peer


@pytest.fixture(scope="session")
def artefact(model):
    path = model.with_suffix(".so")
    tenon("compile", model, "-o", path)
    return path


@pytest.fixture(scope="session")
def image():
    return peer.seeded_input((1, 3, 64, 64))


@pytest.fixture(scope="session")
def image_file(model, image):
    return saved(model.with_name("image.npy"), image)


@pytest.fixture(scope="session")
def expected(model, image):
    """ONNX Runtime's output for the image."""
    return peer.run(model, image)
