"""A model keeps the float types that its dtype policy asks for."""

import keras
import numpy as np
import pytest
from agreement import input_options, save
from draws import Draw, blank_weights
from harness import tenon
from keras import layers


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize(("policy", "precision"), [("mixed_float16", 2**-10), ("mixed_bfloat16", 2**-7)])
def test_mixed_precision(policy, precision, suffix, tmp_path):
    """Two implementations round at different points, so they agree only to a few units in the last place."""
    draw = Draw(keras, policy)
    with blank_weights(keras):
        parts = [
            layers.Conv2D(8, 3, activation="relu", dtype=policy),
            layers.BatchNormalization(dtype=policy),
            layers.Reshape((4, 8), dtype=policy),
            layers.GRU(8, dtype=policy),
            layers.LayerNormalization(dtype=policy),
            layers.Dense(5, dtype="float32"),
        ]
        case = draw.case(keras.Sequential([draw.input(4, 4, 3), *parts]))
    inputs = input_options(case.inputs, tmp_path)
    tenon("run", save(case.model, tmp_path, suffix), *inputs, "--output-dir", tmp_path)
    actual, (expected,) = np.load(tmp_path / "output_0.npy"), case.expected()
    assert actual.dtype == expected.dtype
    assert np.linalg.norm(actual - expected) < 4 * precision * np.linalg.norm(expected)


@pytest.mark.parametrize(("policy", "output"), [("mixed_float16", "float16"), ("float64", "float64")])
def test_the_output_has_the_type_of_the_last_layer(policy, output, tmp_path):
    model = keras.Sequential([keras.Input((4,)), layers.Activation("tanh", dtype=policy)])
    inputs = input_options([np.ones((2, 4), np.float32)], tmp_path)
    tenon("run", save(model, tmp_path), *inputs, "--output-dir", tmp_path)
    np.testing.assert_allclose(
        np.load(tmp_path / "output_0.npy"), np.tanh(np.ones((2, 4), output)), strict=True
    )
