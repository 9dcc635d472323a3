"""What Tenon cannot compile is refused by name, and no code in a file is run."""

import json
import re

import editing
import keras
import numpy as np
import pytest
from agreement import save
from harness import refusal
from keras import layers

SUFFIXES = [".keras", ".h5"]


def message_for(path):
    """Without the path, which holds the test's own name."""
    message = refusal("compile", path, "-o", path.with_name("out.so"))
    assert path.name in message
    assert not path.with_name("out.so").exists()
    return message.replace(str(path), "")


def chain(*parts):
    return keras.Sequential([keras.Input((4,)), *parts])


@keras.saving.register_keras_serializable("shop")
class Doubler(layers.Layer):
    def call(self, x):
        return 2 * x


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_lambda_is_not_run(suffix, tmp_path):
    witness = tmp_path / "witness"

    marking = layers.Lambda(lambda x, name: (open(name, "w").close(), x)[1], name="marking")  # noqa: PTH123
    marking.arguments = {"name": str(witness)}
    path = save(chain(marking), tmp_path, suffix)
    witness.unlink(missing_ok=True)
    message = message_for(path)
    assert "Lambda" in message
    assert "marking" in message
    assert re.search("replace", message, re.IGNORECASE)
    assert not witness.exists()
    # The same file does leave the mark when its code is run.
    keras.saving.load_model(path, safe_mode=False)(np.zeros((1, 4)))
    assert witness.exists()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_all_are_listed_at_once_however_deep(suffix, tmp_path):
    inner = chain(layers.Dense(4), Doubler(name="inside"))
    wrapped = layers.TimeDistributed(Doubler(name="wrapped"), name="each_step")
    model = chain(layers.Lambda(lambda x: x + 1, name="first"), inner, layers.RepeatVector(2), wrapped)
    message = message_for(save(model, tmp_path, suffix))
    for word in ("Lambda", "first", "Doubler", "inside", "each_step|wrapped"):
        assert re.search(word, message), message


def test_a_custom_layer_with_the_name_of_one_of_keras(tmp_path):
    class Dense(layers.Dense):
        def call(self, x):
            return -super().call(x)

    assert "impostor" in message_for(save(chain(Dense(3, name="impostor")), tmp_path))


@pytest.mark.parametrize("name", ["wobble", "relu"])
def test_a_custom_activation(name, tmp_path):
    def function(x):
        return x + 1

    function.__name__ = name
    message = message_for(save(chain(layers.Dense(3, function, name="odd")), tmp_path))
    assert name in message
    assert "odd" in message


def test_a_subclassed_model(tmp_path):
    class Homemade(keras.Model):
        def __init__(self, **options):
            super().__init__(**options)
            self.dense = layers.Dense(2)

        def call(self, x):
            return self.dense(x)

    model = Homemade()
    model(np.zeros((1, 4)))
    message = message_for(save(model, tmp_path))
    assert "Homemade" in message
    assert "keras.Model(" in message


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("layer", [layers.Dropout(0.5, name="live"), layers.BatchNormalization(name="live")])
def test_a_layer_called_in_training_mode(layer, suffix, tmp_path):
    x = keras.Input((4,))
    message = message_for(save(keras.Model(x, layer(x, training=True)), tmp_path, suffix))
    assert "live" in message
    assert "training" in message


def test_a_stateful_layer(tmp_path):
    model = keras.Sequential([keras.Input((3, 2), batch_size=1), layers.GRU(2, stateful=True, name="memory")])
    message = message_for(save(model, tmp_path))
    assert "memory" in message
    assert "stateful" in message


def test_weights_alone(classifier, tmp_path):
    classifier.model.save_weights(tmp_path / "given.weights.h5")
    message = message_for(tmp_path / "given.weights.h5")
    assert re.search("only weights|weights only|weights alone|weights but no", message)
    assert "save(" in message


def test_weights_alone_in_the_layout_of_keras_2(classifier, tmp_path):
    path = save(classifier.model, tmp_path, ".h5")
    with editing.hdf5(path) as file:
        del file.attrs["model_config"]
        file.attrs.update(file["model_weights"].attrs)
        for name in list(file["model_weights"]):
            file.move(f"model_weights/{name}", name)
        del file["model_weights"]
    assert re.search("only weights|weights only|weights alone|weights but no", message_for(path))


@pytest.mark.parametrize(
    ("layer", "key", "value"),
    [
        ("stem", "option_of_a_later_keras", 3),
        ("stem", "padding", "mirror"),
        ("stem", "data_format", "channels_middle"),
        ("stem", "strides", [0, 1]),
        ("stem", "strides", [1, 1, 1]),
        ("stem", "dilation_rate", [-1, 1]),
        ("stem", "groups", 2),
        ("stem", "use_bias", False),
        ("norm", "axis", 7),
        ("shrink", "pool_size", [9, 9]),
        ("scores", "activation", "wobble"),
    ],
    ids=lambda value: value if isinstance(value, str) else json.dumps(value),
)
def test_an_option_that_makes_no_sense(layer, key, value, path):
    with editing.architecture(path) as model:
        editing.layer_named(model, layer)["config"][key] = value
    assert layer in message_for(path)
