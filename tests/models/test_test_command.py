"""`tenon test` passes what is right, and reports each other case as that case's failure."""

import json
import os

import numpy as np
import onnx
import pytest
from harness import refusal, tenon, tenon_json
from onnx import helper, numpy_helper

X = np.array([[1, -2, 3]], np.float32)


def write_case(folder, *data_sets, node=None, shape=("n", 3)):
    """Each data set is a list of inputs and then the one output. The node is a Relu by default."""
    node = node or helper.make_node("Relu", ["x"], ["y"])
    element = helper.np_dtype_to_tensor_dtype(data_sets[0][0].dtype)
    inputs = [helper.make_tensor_value_info(name, element, shape) for name in node.input]
    graph = helper.make_graph([node], "case", inputs, [helper.make_tensor_value_info("y", element, None)])
    folder.mkdir(parents=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx")
    for number, (*given, expected) in enumerate(data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for index, array in enumerate(given):
            onnx.save_tensor(numpy_helper.from_array(array), data / f"input_{index}.pb")
        onnx.save_tensor(numpy_helper.from_array(expected), data / "output_0.pb")
    return folder


@pytest.fixture
def cases(tmp_path):
    write_case(tmp_path / "cases/nested/right", [X, X.clip(0)])
    write_case(tmp_path / "cases/wrong", [X, X])
    return tmp_path / "cases"


def test_reports_one_line_for_each_failure(cases):
    failure, totals = tenon("test", cases, status=1).stdout.splitlines()
    assert failure.startswith("FAILED wrong (static): output 'y'")
    assert "[0, 1] is 0, expected -2" in failure
    assert totals == "1 passed, 1 failed, 0 skipped"


def test_filters_choose_cases_and_choosing_none_fails(cases):
    assert tenon_json("test", cases, "--filter", "^ri", "--filter", "other")["passed"] == 1
    assert "no case" in tenon("test", cases, "--filter", "other", status=1).stdout
    assert "--filter (" in refusal("test", cases, "--filter", "(")
    assert "missing" in refusal("test", cases / "missing")


def test_every_data_set_counts_in_every_mode(tmp_path):
    taller = np.tile(X, (4, 1))
    write_case(tmp_path / "right", [X, X.clip(0)], [taller, taller.clip(0)], [X[:0], X[:0]])
    write_case(tmp_path / "wrong", [X, X.clip(0)], [taller, taller])
    report = tenon_json("test", tmp_path, "--mode", "all", status=1)
    assert [case["status"] for case in report["cases"]] == ["passed"] * 3 + ["failed"] * 3
    assert all(case["reason"].startswith("test_data_set_1: ") for case in report["cases"][3:])


def test_dynamic_mode_ignores_declared_extents(tmp_path):
    case = write_case(tmp_path / "case", [X, X.clip(0)], shape=(5, 5))
    tenon("test", case, "--mode", "dynamic")
    assert "declares 5x5" in tenon("test", case, status=1).stdout


def test_dimensions_of_one_name_may_differ(tmp_path):
    node = helper.make_node("Concat", ["a", "b"], ["y"], axis=0)
    taller = np.tile(X, (2, 1))
    tenon("test", write_case(tmp_path / "case", [X, taller, np.tile(X, (3, 1))], node=node), "--mode", "all")


def test_tolerance_is_onnxs_unless_the_case_has_its_own(tmp_path):
    tenon("test", write_case(tmp_path / "near", [X, X.clip(0) * np.float32(1.0005)]))
    case = write_case(tmp_path / "far", [X, X.clip(0) * np.float32(1.002)])
    tenon("test", case, status=1)
    (case / "data.json").write_text(json.dumps({"rtol": 0.01}))
    tenon("test", case)


def test_integers_are_exact(tmp_path):
    large = np.full((1, 3), 2**60)
    node = helper.make_node("Identity", ["x"], ["y"])
    assert (
        str(2**60 + 1)
        in tenon("test", write_case(tmp_path / "case", [large, large + 1], node=node), status=1).stdout
    )


def test_known_failures_are_skipped_and_must_fail(cases, tmp_path):
    known = tmp_path / "known.txt"
    known.write_text("# A comment.\r\nwrong all The data is wrong.\r\nright dynamic No longer so.\r\n")
    assert tenon("test", cases, "--known-failures", known).stdout.splitlines() == [
        "SKIPPED wrong (static): known failure: The data is wrong.",
        "1 passed, 0 failed, 1 skipped",
    ]
    report = tenon_json("test", cases, "--known-failures", known, "--mode", "dynamic", status=1)
    assert [case["status"] for case in report["cases"]] == ["unexpected_pass", "known_failure"]
    known.write_text("wrong all\n")
    assert "line 1" in refusal("test", cases, "--known-failures", known)


def test_a_hang_is_that_cases_failure(tmp_path):
    unwritten = write_case(tmp_path / "case", [X, X]) / "test_data_set_0/input_0.pb"
    unwritten.unlink()
    os.mkfifo(unwritten)
    assert "FAILED case (static): timed out" in tenon("test", tmp_path, "--timeout", 0.2, status=1).stdout
