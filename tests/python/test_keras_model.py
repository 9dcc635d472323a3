"""`tenon.compile` takes a live Keras model, knows it again by its content, and verifies it against Keras."""

import os
import pickle
import zipfile

import numpy as np
import pytest
from harness import assert_agree
from small_models import noise

import tenon
from tenon._keras import source_of


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    os.environ.update(
        KERAS_BACKEND="jax", JAX_PLATFORMS="cpu", KERAS_HOME=str(tmp_path_factory.mktemp("keras"))
    )
    import keras

    keras.utils.set_random_seed(0)
    return keras


@pytest.fixture
def chain(keras):
    dense = keras.layers.Dense
    return keras.Sequential([keras.Input((4,), name="x"), dense(4, "tanh"), dense(4, name="y")], name="chain")


def tickets(keras):
    """Keys that are out of order and unlike the layers' names, and a layer that a nested model shares."""
    title, body = keras.Input((4,), name="first"), keras.Input((4,), name="second")
    shared = keras.layers.Dense(4, name="shared", kernel_initializer=keras.initializers.GlorotUniform(1))
    inner = keras.Sequential([keras.Input((4,), name="inner_input"), shared], name="inner")
    outputs = {"priority": keras.layers.Subtract(name="less")([inner(title), body]), "group": shared(body)}
    return keras.Model({"title": title, "body": body}, outputs, name="tickets")


def test_a_sequential_model(chain):
    model = tenon.compile(chain)
    assert [port.name for port in (*model.inputs, *model.outputs)] == ["x", "y"]
    for batch in (1, 5):
        assert_agree(model(noise(batch, 4)), chain.predict_on_batch(noise(batch, 4)))


def test_dictionaries(keras):
    original = tickets(keras)
    model = tenon.compile(original)
    assert [port.name for port in (*model.inputs, *model.outputs)] == ["body", "title", "group", "priority"]
    given = {"title": noise(2, 4), "body": noise(2, 4, seed=1)}
    expected = original.predict_on_batch(given)
    for group, priority in (model(given), model(**given), pickle.loads(pickle.dumps(model))(given)):
        assert_agree(group, expected["group"])
        assert_agree(priority, expected["priority"])
    assert model.verify(given).passed


@pytest.mark.filterwarnings("error::tenon.TenonWarning")
def test_verify_asks_keras(chain):
    model = tenon.compile(chain)
    result = model.verify()
    assert result.passed
    assert "Keras" in str(result)
    chain.layers[0].bias.assign(np.ones(4))
    with pytest.warns(tenon.TenonWarning, match="weights of chain have changed"):
        assert not model.verify().passed
    assert model.verify(against="reference").passed


def test_new_weights_are_compiled_anew(chain):
    before = tenon.compile(chain)
    chain.layers[1].bias.assign(np.ones(4))
    x = noise(2, 4)
    assert_agree(tenon.compile(chain)(x), before(x) + 1)


def test_equal_models_are_written_as_equal_bytes(keras, tmp_path):
    """The cache knows a model by those bytes."""
    models = [tickets(keras), tickets(keras)]
    paths = []
    for number, model in enumerate(models):
        (tmp_path / str(number)).mkdir()
        paths.append(source_of(model).write(tmp_path / str(number)))
    assert paths[0].read_bytes() == paths[1].read_bytes()
    with zipfile.ZipFile(paths[0]) as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
        assert b"date" not in archive.read("metadata.json")
        assert b"shared_object_id" in archive.read("config.json")


def test_a_lambda_is_refused_by_name(keras):
    model = keras.Sequential(
        [keras.Input((4,)), keras.layers.Lambda(lambda x: x * x, name="squared")], name="odd"
    )
    with pytest.raises(tenon.CompileError, match=r"(?s)odd: .*Lambda 'squared'"):
        tenon.compile(model)


def test_what_is_not_yet_a_graph_of_layers(keras):
    class Homemade(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(4)

        def call(self, x):
            return self.dense(x) + x

    with pytest.raises(tenon.CompileError, match="Dense is not a Keras model"):
        tenon.compile(keras.layers.Dense(4))
    with pytest.raises(tenon.CompileError, match="no input shape"):
        tenon.compile(keras.Sequential([keras.layers.Dense(4)]))
    homemade = Homemade()
    with pytest.raises(tenon.CompileError, match=r"subclassed.*keras\.Model\(x, model\.call\(x\)\)"):
        tenon.compile(homemade)
    x = keras.Input((4,))
    model = tenon.compile(keras.Model(x, homemade.call(x)))
    assert_agree(model(noise(2, 4)), np.asarray(homemade(noise(2, 4))))
