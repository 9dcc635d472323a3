"""Sequences and optionals as the inputs and outputs of the commands."""

import sys

import numpy as np
import onnx
import pytest
from harness import refusal, saved, tenon, tenon_json
from onnx import numpy_helper

MODEL = """
<ir_version: 9, opset_import: ["": 18]>
model (seq(float[H, W]) list, float[A, B] item, optional(float[N]) maybe)
    => (seq(float[]) longer, optional(float[N]) same) {
  longer = SequenceInsert(list, item)
  same = Identity(maybe)
}
"""
ITEMS = [
    np.arange(6, dtype=np.float32).reshape(2, 3),
    np.zeros((0, 4), np.float32),
    np.ones((1, 1), np.float32),
]


def written(path, message):
    path.write_bytes(message.SerializeToString())
    return path


@pytest.fixture
def model(tmp_path):
    return written(tmp_path / "model.onnx", onnx.parser.parse_model(MODEL))


def input_options(folder, items, maybe):
    files = [
        written(folder / "list.pb", numpy_helper.from_list(items)),
        saved(folder / "item.npy", ITEMS[0]),
        written(folder / "maybe.pb", numpy_helper.from_optional(maybe)),
    ]
    return [word for file in files for word in ("--input", file)]


@pytest.mark.parametrize(("items", "maybe"), [(ITEMS, None), ([], np.array([4, 5], np.float32))])
def test_an_artefact_reads_and_writes_them(tmp_path, model, items, maybe):
    tenon("compile", model, "-o", tmp_path / "model.so")
    tenon("run", tmp_path / "model.so", *input_options(tmp_path, items, maybe), "--output-dir", tmp_path)
    longer = numpy_helper.to_list(onnx.SequenceProto.FromString((tmp_path / "output_0.pb").read_bytes()))
    for actual, expected in zip(longer, [*items, ITEMS[0]], strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    same = onnx.OptionalProto.FromString((tmp_path / "output_1.pb").read_bytes())
    assert same.HasField("tensor_value") == (maybe is not None)
    if maybe is not None:
        np.testing.assert_array_equal(numpy_helper.to_optional(same), maybe, strict=True)


def test_inspect_shows_each_as_one_value(tmp_path, model):
    tenon("compile", model, "-o", tmp_path / "model.so")
    for path in (model, tmp_path / "model.so"):
        report = tenon_json("inspect", path)
        assert [value["kind"] for value in report["inputs"]] == ["sequence", "tensor", "optional"]
        assert report["outputs"][0]["shape"] == ["?", "?"]


@pytest.mark.parametrize("judge", ["reference", "onnxruntime"])
def test_verify_seeds_them(model, judge):
    report = tenon_json("verify", model, "--against", judge, environment={"TENON_PYTHON": sys.executable})
    names = [output["name"] for output in report["outputs"]]
    assert names == ["longer.length", *(f"longer[{item}]" for item in range(4)), "same.present", "same"]


def test_bench_seeds_them(model):
    assert tenon_json("bench", model, "--seconds", 0.01)["inputs"][0] == "sequence of 3"


def test_verify_notices_a_missing_item_and_a_missing_optional(tmp_path, model):
    options = input_options(tmp_path, ITEMS, np.ones(1, np.float32))
    absent = written(tmp_path / "absent.pb", numpy_helper.from_optional(None))
    report = tenon_json(
        "verify", model, *options, "--expect", tmp_path / "list.pb", "--expect", absent, status=1
    )
    failed = [output["name"] for output in report["outputs"] if not output["passed"]]
    assert failed == ["longer.length", "same.present"]


def test_wrong_files_are_refused(tmp_path, model):
    options = input_options(tmp_path, [np.zeros((1, 1), np.int32)], None)
    assert "the items of 'list' must be float32" in refusal("run", model, *options)
    whole = numpy_helper.from_list(ITEMS).SerializeToString()
    for contents in (whole[:-2], numpy_helper.from_array(ITEMS[0]).SerializeToString()):
        (tmp_path / "list.pb").write_bytes(contents)
        assert "as an ONNX SequenceProto" in refusal("run", model, *options)
    (tmp_path / "list.pb").write_bytes((tmp_path / "item.npy").read_bytes())
    assert "from_list" in refusal("run", model, *options)
