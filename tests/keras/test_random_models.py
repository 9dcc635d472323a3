"""Seeded random models agree with Keras, in both file formats and with fixed and open shapes."""

import keras
import operations
import pytest
from agreement import SEED, assert_case_agrees
from draws import Draw, blank_weights
from habits import HABITS
from harness import FULL
from networks import NETWORKS, RECIPES, random_case

ROUNDS = range(3 if FULL else 1)
DRAWS_IN_A_MODEL = 3 if FULL else 2


def suffixes_for(name):
    """Keras cannot write the first to HDF5, and there it leaves the second's adapters unmerged."""
    needs_archive = name in ("training_only", "low_rank_adapters")
    return [".keras"] if needs_archive else [".keras", ".h5"]


@pytest.mark.parametrize("number", ROUNDS)
@pytest.mark.parametrize("name", RECIPES)
def test_layer(name, number, tmp_path):
    case = random_case(keras, name, (SEED, number), DRAWS_IN_A_MODEL)
    assert name in {type(layer).__name__ for layer in case.model.layers}
    assert_case_agrees(case, tmp_path)


@pytest.mark.parametrize("number", range(6 if FULL else 1))
@pytest.mark.parametrize("name", NETWORKS)
def test_network(name, number, tmp_path):
    assert_case_agrees(random_case(keras, name, (SEED, number)), tmp_path, suffixes_for(name))


@pytest.mark.parametrize("number", ROUNDS)
@pytest.mark.parametrize("family", operations.FAMILIES)
def test_operations(family, number, tmp_path):
    draw = Draw(keras, family, SEED, number)
    assert_case_agrees(draw.case(operations.model_of(draw, family)), tmp_path)


@pytest.mark.parametrize("name", HABITS)
def test_habit(name, tmp_path):
    draw = Draw(keras, name, SEED)
    with blank_weights(keras):
        model = HABITS[name](draw)
    assert_case_agrees(draw.case(model), tmp_path, suffixes_for(name))
