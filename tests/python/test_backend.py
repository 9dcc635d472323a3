"""ONNX's own test runner, on tenon.backend, gives the verdicts of `tenon test`."""

import os
import random
import unittest
import warnings
from collections import Counter
from pathlib import Path

import harness
import numpy as np
import onnx
import onnx.backend.test
import pytest
from numpy.testing import assert_array_equal
from onnx import numpy_helper
from small_models import PAIR, UNSUPPORTED, noise, parsed

import tenon.backend

A, B = noise(2, 3, seed=1), noise(2, 3, seed=2)
CASES = Path(onnx.backend.test.__file__).parent / "data"
GROUPS = ("Node", "Simple", "PyTorchConverted", "PyTorchOperator")
# A sequence, an optional, a narrow type, a failure and two old opsets.
ALWAYS = [
    "test_sequence_insert_at_back",
    "test_if_opt",
    "test_cast_INT4_to_FLOAT",
    "test_adam",
    "test_ReLU",
    "test_not_2d",
]
# Its sequence holds a scalar, which the runner cannot compare. It has a test of its own below.
BEYOND_THE_RUNNER = "test_loop16_seq_none"
SAMPLE_SIZE = 30
PARTS = 8 if harness.FULL else 1


@pytest.fixture(scope="module")
def runner_cases():
    """By name. The runner's real models are left out, as `tenon test` has none of them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        classes = onnx.backend.test.BackendTest(tenon.backend).test_cases
    return {
        method.removesuffix("_cpu"): classes[f"OnnxBackend{group}ModelTest"](method)
        for group in GROUPS
        for method in vars(classes[f"OnnxBackend{group}ModelTest"])
        if method.endswith("_cpu")
    }


def runner_verdict(case):
    result = unittest.TestResult()
    case.run(result)
    return "skipped" if result.skipped else "passed" if result.wasSuccessful() else "failed"


@pytest.mark.parametrize("part", range(PARTS))
def test_the_runner_agrees_with_tenon_test(runner_cases, part):
    names = sorted(runner_cases.keys() - {BEYOND_THE_RUNNER})[part::PARTS]
    if not harness.FULL:
        names = [*random.Random(os.environ.get("TENON_TEST_SEED", "0")).sample(names, SAMPLE_SIZE), *ALWAYS]
    pattern = f"^({'|'.join(names)})$"
    report = harness.tenon_json(
        "test", "--suite=conformance", CASES, "--mode=static", "--jobs=1", "--filter", pattern
    )
    ours = {case["name"]: case["status"].replace("known_failure", "failed") for case in report["cases"]}
    theirs = {name: runner_verdict(runner_cases[name]) for name in names}
    print(Counter(theirs.values()))
    assert theirs == ours
    assert "passed" in theirs.values()


def test_the_case_that_the_runner_cannot_judge():
    folder = CASES / "node" / BEYOND_THE_RUNNER

    def read(name, message):
        return message.FromString((folder / f"test_data_set_0/{name}.pb").read_bytes())

    inputs = [numpy_helper.to_array(read(f"input_{number}", onnx.TensorProto)) for number in (0, 1)]
    inputs.append(numpy_helper.to_optional(read("input_2", onnx.OptionalProto)))
    expected = numpy_helper.to_list(read("output_0", onnx.SequenceProto))
    with pytest.raises(TypeError, match="Unable to compare"):
        onnx.backend.test.BackendTest.assert_similar_outputs([expected], [expected], rtol=0, atol=0)
    (items,) = tenon.backend.run_model(onnx.load(folder / "model.onnx"), inputs)
    for item, right in zip(items, expected, strict=True):
        assert_array_equal(item, right, strict=True)


def test_a_prepared_model_takes_a_list_or_a_dict():
    prepared = tenon.backend.prepare(parsed(PAIR), "CPU", threads=1)
    assert_array_equal(prepared.run([A, B]), [A + B, A - B])
    assert_array_equal(prepared.run({"b": B[:1], "a": A[:1]})["less"], (A - B)[:1])
    with pytest.raises(tenon.InputError, match="has 2 inputs, but was given 1"):
        prepared.run(A)


def test_models_and_nodes_run_at_once():
    assert_array_equal(tenon.backend.run_model(parsed(PAIR), [A, B])[0], A + B)
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert_array_equal(tenon.backend.run_node(node, [A, np.float32(0)]), [np.minimum(A, 0)])


def test_what_cannot_run_is_refused():
    assert not tenon.backend.supports_device("CUDA")
    with pytest.raises(tenon.InputError, match="must be CPU"):
        tenon.backend.prepare(parsed(PAIR), "CUDA")
    with pytest.raises(tenon.CompileError, match="Frobnicate"):
        tenon.backend.prepare(parsed(UNSUPPORTED))
