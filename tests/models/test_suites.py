"""`tenon test --suite`, and the options that choose and report cases."""

import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest
from harness import refusal, tenon, tenon_json
from one_node import OneNode, floats
from planted import run_planted

ONNX_DATA = Path(onnx.__file__).parent / "backend/test/data"
WITH_ONNX = {"TENON_PYTHON": sys.executable}
X = floats(1, -2, 3)


def listed(*arguments):
    return tenon("test", "--list", *arguments, environment=WITH_ONNX).stdout.splitlines()


def statuses(report):
    return {case["label"]: case["status"] for case in report["cases"]}


@pytest.fixture
def cases(tmp_path):
    OneNode("Relu", X).write(tmp_path / "cases/right")
    OneNode("Relu", X).write(tmp_path / "cases/wrong", [floats(1, 0, 3.03)])
    return tmp_path / "cases"


@pytest.mark.parametrize("suite", ["numerical", "conformance", "models"])
def test_shards_divide_the_cases(suite):
    whole = listed("--suite", suite)
    shards = [listed("--suite", suite, "--shard", f"{number}/3") for number in (1, 2, 3)]
    assert len(set(whole)) == len(whole)
    assert sorted(name for shard in shards for name in shard) == sorted(whole)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_a_sample_follows_the_seed_and_a_filter_looks_beyond_it():
    sample, other, full = (
        set(listed("--suite=conformance", *more)) for more in ([], ["--seed=1"], ["--full"])
    )
    assert len(sample) == len(other) == 750
    assert sample != other
    assert sample | other < full
    assert set(listed("--suite=conformance", "--filter=^test_")) == full
    assert listed("--suite=conformance", r"--filter=^test_relu \(dyn") == ["test_relu (dynamic)"]


@pytest.mark.parametrize("options", [["-O0"], ["--target", "reference"]])
def test_conformance_runs_from_a_given_folder(options):
    names = "^(test_relu|test_string_concat|test_Conv1d)$"
    arguments = ["--suite=conformance", ONNX_DATA, "--mode=static", "--filter", names, *options]
    report = tenon_json("test", *arguments, environment={"TENON_PYTHON": "no-such-python"})
    assert statuses(report) == {
        "test_relu (static)": "passed",
        "test_string_concat (static)": "known_failure",
        "test_Conv1d (static)": "skipped",
    }
    assert "opset is older" in report["cases"][-1]["reason"]


@pytest.mark.parametrize("python", ["no-such-python", "false"])
def test_conformance_says_what_to_install(python):
    assert "pip install onnx" in refusal("test", "--suite=conformance", environment={"TENON_PYTHON": python})


def test_only_skips_fail():
    printed = tenon("test", "--suite=conformance", ONNX_DATA, "--filter=^test_Conv1d$", status=1).stdout
    assert printed.splitlines() == [
        "SKIPPED test_Conv1d (static) and 2 more: the model's opset is older than 7",
        "FAILED: every case was skipped",
        "0 passed, 0 failed, 3 skipped",
    ]


def test_models_judges_the_users_files(tmp_path, model):
    (tmp_path / "deep").mkdir()
    shutil.copy(model, tmp_path / "deep/fixed.onnx")
    (tmp_path / "broken.onnx").write_text("not a model")
    opened = OneNode("Relu", X).model
    opened.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    onnx.save(opened, tmp_path / "open.onnx")
    assert statuses(tenon_json("test", "--suite=models", tmp_path, "-O1", status=1)) == {
        "broken.onnx (static)": "failed",
        "broken.onnx (dynamic)": "failed",
        "deep/fixed.onnx (static)": "passed",
        "deep/fixed.onnx (dynamic)": "skipped",
        "open.onnx (static)": "passed",
        "open.onnx (dynamic)": "passed",
    }


def test_models_can_fail():
    """Compiled code sums in float32 and the interpreter in double, so they cannot agree exactly."""
    exactly = ["--suite=models", r"--filter=^mobile_cnn_16 \(static", "--atol=0", "--rtol=0"]
    assert "FAILED mobile_cnn_16 (static)" in tenon("test", *exactly, status=1).stdout
    tenon("test", *exactly, "--target=reference")


def test_every_network_notices_a_faulty_kernel():
    printed = run_planted("test", "--suite=models", "--mode=static", fault="tile-edge", status=1).stdout
    assert printed.endswith("0 passed, 5 failed, 0 skipped\n")


def test_given_limits_replace_the_cases(cases):
    tenon("test", cases, "--rtol", 0.02)
    tenon("test", cases, "--atol", 0.04)
    tenon("test", cases, "--rtol", 0.005, status=1)


def test_junit_keeps_names_as_text(cases, tmp_path):
    (cases / "wrong").rename(cases / "<a b='\"&\x01\udcff\uffff>")
    OneNode("Relu", X).write(cases / "known", [X])
    (tmp_path / "known.txt").write_text("known all It is <wrong>.")
    tenon(
        "test", cases, "--known-failures", tmp_path / "known.txt", "--junit", tmp_path / "out.xml", status=1
    )
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    wrong, known, right = suite
    assert wrong.get("name") == "<a b='\"&\\x01\ufffd\ufffd> (static)"
    assert "expected 3.0" in wrong.find("failure").get("message")
    assert known.find("skipped").get("message") == "known failure: It is <wrong>."
    assert len(right) == 0


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_known_failures_take_any_line_end(cases, tmp_path, end):
    known = tmp_path / "known.txt"
    known.write_bytes(
        end.join(["# A comment.", "", "wrong dynamic, static The reason.", "other all Another."]).encode()
    )
    assert tenon_json("test", cases, "--known-failures", known)["cases"][1]["known_failure"] == "The reason."
    known.write_bytes(end.join(["# A comment.", "", "wrong all"]).encode())
    assert "line 3" in refusal("test", cases, "--known-failures", known)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a folder"),
        (["--suite=unit"], "choose from"),
        (["--suite=models", "--shard=0/2"], "--shard 0/2"),
        (["--suite=models", "--shard=3/2"], "--shard 3/2"),
        (["--suite=models", "--shard=1"], "--shard 1"),
        (["--suite=models", "--mode=constant"], "no constant mode"),
        (["--suite=models", "--atol=nan"], "--atol"),
        (["--suite=models", "--junit=no/such/folder.xml"], "no/such/folder.xml"),
        (["--suite=models", "no-such-folder"], "no-such-folder"),
        (["--suite=models", Path(__file__).parent], "holds no .onnx file"),
    ],
)
def test_refuses(arguments, message):
    assert message in refusal("test", *arguments)
