"""The documented layers are those that the random models hold, and Keras's others are refused."""

import re

import editing
import keras
from agreement import save
from harness import ROOT
from networks import RECIPES, TRAINING_ONLY
from test_refusals import chain, message_for

PAGE = (ROOT / "docs/keras.md").read_text(encoding="utf-8")
TABLE = "\n".join(
    line for line in PAGE.split("## Layers")[1].split("\n## ")[0].splitlines() if line[:1] == "|"
)
DOCUMENTED = set(re.findall(r"`(\w+)`", TABLE))
# The recipe for RNN draws these.
CELLS = {"SimpleRNNCell", "GRUCell", "LSTMCell"}


def test_each_documented_layer_has_a_recipe():
    assert {*RECIPES, *TRAINING_ONLY, *CELLS} == DOCUMENTED


def test_each_other_layer_is_refused(tmp_path):
    kinds = [kind for kind in vars(keras.layers).values() if isinstance(kind, type)]
    others = {kind.__name__ for kind in kinds if issubclass(kind, keras.Layer)} - DOCUMENTED - {"InputLayer"}
    assert "ConvLSTM2D" in others
    path = save(chain(*(keras.layers.Identity(name=f"a_{name}") for name in others)), tmp_path)
    with editing.architecture(path) as model:
        for name in others:
            editing.layer_named(model, f"a_{name}")["class_name"] = name
    message = message_for(path)
    assert {name for name in others if f"'a_{name}'" not in message} == set()
