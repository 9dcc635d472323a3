"""Runs Tenon on a saved Keras model, and compares its outputs with Keras's."""

import os

import numpy as np
from harness import saved, tenon

from benchmarks import peer

SEED = int(os.environ.get("TENON_TEST_SEED") or 0)


def save(model, folder, suffix=".keras"):
    path = folder / f"model{suffix}"
    model.save(path)
    return path


def input_options(arrays, folder):
    files = [saved(folder / f"input_{number}.npy", array) for number, array in enumerate(arrays)]
    return [word for file in files for word in ("--input", file)]


def assert_outputs(path, inputs, expected, folder, *options, origins=None):
    """`origins` says, for the message, what makes each output."""
    results = folder / f"outputs of {path.name}"
    tenon("run", path, *input_options(inputs, folder), "--output-dir", results, "--threads", 1, *options)
    assert len(list(results.iterdir())) == len(expected)
    for number, array in enumerate(expected):
        reason = peer.disagreement(np.load(results / f"output_{number}.npy"), array)
        assert reason is None, f"{path}, output {number}: {reason}\n{origins[number] if origins else ''}"


def assert_case_agrees(case, folder, suffixes=(".keras", ".h5")):
    """The first format is compiled for the inputs' shapes, and the second with its dimensions left open."""
    expected = case.expected()
    origins = [output._keras_history[0].get_config() for output in case.model.outputs]
    for suffix, options in zip(suffixes, ([], ["--dynamic"]), strict=False):
        path = save(case.model, folder, suffix)
        assert_outputs(path, case.inputs, expected, folder, *options, origins=origins)
