"""What `tenon eval` makes of a model's outputs."""

import numpy as np
import pytest
from classifiers import flattening, save_model
from harness import refusal, saved, tenon, tenon_json
from onnx import helper

SCORES = np.random.default_rng(3).standard_normal((50, 8), np.float32)
LABELS = (SCORES + np.random.default_rng(4).standard_normal(SCORES.shape)).argmax(axis=1)
RIGHT = SCORES.argmax(axis=1) == LABELS
ROWS = {"x": (np.float32, ["N", 8])}


@pytest.fixture
def data(tmp_path):
    return "--data", saved(tmp_path / "x.npy", SCORES), "--labels", saved(tmp_path / "y.npy", LABELS)


@pytest.fixture
def model(tmp_path):
    return flattening(tmp_path, ["N", 8])


@pytest.mark.parametrize(
    ("batch", "options"),
    [
        (1, ["--threads", 3]),
        (7, ["--threads", 2]),
        (64, []),
        ("N", ["--shape", "9x8"]),
        ("N", ["--target", "reference"]),
    ],
)
def test_figures(batch, options, data, tmp_path):
    result = tenon_json("eval", *data, flattening(tmp_path, [batch, 8]), *options)
    in_five = (np.argsort(-SCORES)[:, :5] == LABELS[:, None]).any(axis=1)
    assert 0 < RIGHT.mean() < in_five.mean() < 1
    assert (result["samples"], result["top1"], result["top5"]) == (50, RIGHT.mean(), in_five.mean())
    by_class = [(one["label"], one["samples"], one["top1"]) for one in result["classes"]]
    assert by_class == [(n, np.sum(n == LABELS), RIGHT[n == LABELS].mean()) for n in np.unique(LABELS)]


def test_artefact_and_limit(data, model, tmp_path):
    tenon("compile", model, "--shape", "4x8", "-o", tmp_path / "four.so")
    assert tenon_json("eval", tmp_path / "four.so", *data, "--limit", 10)["correct"] == RIGHT[:10].sum()
    assert "takes a batch of 4, not 3" in refusal("eval", tmp_path / "four.so", *data, "--batch", 3)


def test_ties_go_to_the_first_class_and_nan_is_wrong(model, tmp_path):
    scores = np.zeros((4, 8), np.float32)
    scores[3, 5] = np.nan
    data = "--data", saved(tmp_path / "x.npy", scores), "--labels", saved(tmp_path / "y.npy", [0, 4, 5, 0])
    result = tenon_json("eval", model, *data)
    assert (result["top1"], result["top5"], result["no_class"]) == (0.25, 0.5, 1)


def test_expect(data, model):
    top1 = RIGHT.mean()
    for options, status in [
        ([top1 + 0.004], 0),
        ([top1 + 0.006], 1),
        ([top1 - 0.006], 1),
        ([f"{top1 + 0.1:.2f}", "--margin", 0.1], 0),
        ([100 * top1 + 2, "--margin", 1], 1),
        ([f"{100 * top1 + 2}%", "--margin", 3], 0),
        ([top1 + 0.02, "--margin", "3%"], 0),
    ]:
        result = tenon_json(
            "eval", model, *data, "--target", "reference", "--expect", *options, status=status
        )
        assert result["passed"] == (status == 0)
    for options in [["nan"], [101], [0.5, "--margin", 1], [0.5, "--margin", "-1"]]:
        assert "give a fraction" in refusal("eval", model, *data, "--expect", *options)


def test_against(data, model, tmp_path):
    nodes = [helper.make_node("Abs", ["x"], ["y"])]
    other = save_model(tmp_path / "abs.onnx", nodes, {"x": (np.float32, [3, 8])}, {"y": (np.float32, [3, 8])})
    theirs = np.abs(SCORES).argmax(axis=1)
    against = tenon_json("eval", model, *data, "--against", other)["against"]
    assert against["top1"] == np.mean(theirs == LABELS)
    differing = np.flatnonzero(theirs != SCORES.argmax(axis=1))
    assert [(one["sample"], one["other"]) for one in against["differences"]] == [
        (n, theirs[n]) for n in differing
    ]
    assert f"(index {differing[0]})" in tenon("eval", model, *data, "--against", other).stdout
    unlabelled = tenon_json("eval", model, *data[:2], "--against", "reference")
    assert (unlabelled["top1"], unlabelled["against"]["differences"]) == (None, [])


def test_several_inputs(data, tmp_path):
    nodes = [helper.make_node("Mul", ["factor", "x"], ["t"]), helper.make_node("Add", ["t", "more"], ["y"])]
    inputs = {"factor": (np.float32, []), **ROWS, "more": ROWS["x"]}
    model = save_model(tmp_path / "sum.onnx", nodes, inputs, {"y": ROWS["x"]})
    more = saved(tmp_path / "more.npy", 2 * SCORES)
    assert "nothing is given for input 'factor'" in refusal("eval", model, *data)
    fed = "--data", f"more={more}", "--batch", 8
    assert tenon_json("eval", model, *data, *fed, "--input", "factor=-1")["correct"] == RIGHT.sum()
    assert tenon_json("eval", model, *data, *fed, "--input", -3)["correct"] == np.sum(
        SCORES.argmin(1) == LABELS
    )
    saved(more, SCORES[:9])
    assert "more.npy has 9" in refusal("eval", model, *data, *fed, "--input", 1)


def test_kinds_of_output(data, tmp_path):
    nodes = [
        helper.make_node("ArgMax", ["x"], ["ids"], axis=1, keepdims=0),
        helper.make_node("Neg", ["x"], ["opposite"]),
        helper.make_node("Softmax", ["x"], ["chances"]),
        helper.make_node("ReduceMean", ["x"], ["logit"], axes=[1]),
    ]
    outputs = {
        "ids": (np.int64, ["N"]),
        "opposite": ROWS["x"],
        "chances": ROWS["x"],
        "logit": (np.float32, ["N", 1]),
    }
    command = "eval", save_model(tmp_path / "many.onnx", nodes, ROWS, outputs), "--target", "reference", *data
    assert "name one with --scores" in refusal(*command)
    assert tenon_json(*command, "--scores", "chances")["correct"] == RIGHT.sum()
    ids = tenon_json(*command, "--scores", "ids")
    assert (ids["correct"], ids["top5"]) == (RIGHT.sum(), None)
    assert "--threshold" in refusal(*command, "--scores", "logit")
    saved(data[3], SCORES.mean(axis=1) > 0.25)
    assert tenon_json(*command, "--scores", "logit", "--threshold", 0.25)["top1"] == 1


def test_results_never_replace_the_data(data, model, tmp_path):
    labels = tmp_path / "labels.txt"
    np.savetxt(labels, LABELS)
    for option in ["--predictions", "--report"]:
        assert "would replace" in refusal("eval", model, *data[:3], labels, option, labels)
    np.testing.assert_array_equal(np.loadtxt(labels), LABELS)
