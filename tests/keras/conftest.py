"""Keras reads its settings when it is imported, so they are made before any test is collected."""

import os
import tempfile

import pytest

# The back ends differ where `same` padding is uneven. JAX's keeps to Keras's own definition.
os.environ["KERAS_BACKEND"] = "jax"
os.environ["JAX_PLATFORMS"] = "cpu"
# Each model runs once, so XLA's optimisations cost more than they save.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
# The user's keras.json could change the default channel order or type.
KERAS_HOME = tempfile.TemporaryDirectory()
os.environ["KERAS_HOME"] = KERAS_HOME.name


@pytest.fixture(scope="session")
def classifier():
    """A small CNN whose layers have names that Tenon could not make up."""
    import keras
    from draws import Draw, blank_weights

    draw, layers = Draw(keras, "classifier"), keras.layers
    with blank_weights(keras):
        picture = draw.input(8, 8, 3, name="picture")
        x = layers.Conv2D(16, 3, padding="same", name="stem")(picture)
        x = layers.ReLU(name="clip")(layers.BatchNormalization(name="norm")(x))
        x = layers.Flatten(name="flat")(layers.MaxPooling2D(4, name="shrink")(x))
        return draw.case(keras.Model(picture, layers.Dense(5, name="scores")(x)))


@pytest.fixture(params=[".keras", ".h5"])
def path(request, classifier, tmp_path):
    """The classifier's file, which a test may change."""
    classifier.model.save(tmp_path / f"given{request.param}")
    return tmp_path / f"given{request.param}"
