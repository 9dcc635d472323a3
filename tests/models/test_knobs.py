"""Each knob against its formula, and the two kinds of tuning file."""

import json

import numpy as np
import pytest
from harness import FULL, refusal, saved, tenon, tenon_json, tenon_output
from knobs import (
    PERFORATIONS,
    SAMPLINGS,
    Classifier,
    convolve,
    knob_name,
    save_model,
    with_knobs,
    write_tuning,
)
from one_node import noise
from onnx import helper

SKIPPINGS = [*PERFORATIONS, *SAMPLINGS]
# The input's shape, the weights' and the attributes.
GEOMETRIES = {
    "same": ((2, 16, 7, 8), (16, 16, 3, 3), {"pads": [1, 1, 1, 1]}),
    "uneven": ((1, 5, 13, 14), (4, 5, 2, 5), {"pads": [0, 3, 2, 1], "strides": [2, 1], "dilations": [3, 2]}),
    "pointwise": ((1, 9, 6, 9), (8, 9, 1, 1), {"strides": [1, 2]}),
    "grouped": ((2, 6, 6, 5), (4, 3, 4, 3), {"pads": [2, 1, 1, 1], "group": 2}),
    "depthwise": ((1, 8, 9, 9), (8, 1, 3, 3), {"pads": [1, 1, 1, 1], "strides": [2, 2], "group": 8}),
    "mostly padding": ((1, 8, 1, 2), (8, 1, 3, 3), {"pads": [4, 3, 3, 4], "dilations": [3, 2], "group": 8}),
    "dense padding": ((1, 8, 1, 2), (3, 8, 3, 3), {"pads": [4, 3, 3, 4], "dilations": [3, 2]}),
    "volume": ((1, 2, 3, 5, 6), (3, 2, 2, 3, 2), {"pads": [0, 1, 0, 1, 1, 1]}),
}


class Copies:
    """The same convolution once for each setting, so that one compilation checks them all."""

    def __init__(self, folder, geometry, settings, open_axes=(0,)):
        input_shape, weight_shape, self.attributes = geometry
        self.folder, self.settings = folder, settings
        self.x, self.w, self.b = noise(*input_shape), noise(*weight_shape), noise(weight_shape[0])
        outputs = [f"y{index}" for index in range(len(settings))]
        nodes = [helper.make_node("Conv", ["x", "w", "b"], [y], y, **self.attributes) for y in outputs]
        shape = [f"open{axis}" if axis in open_axes else extent for axis, extent in enumerate(input_shape)]
        model = save_model(folder / "model.onnx", nodes, {"w": self.w, "b": self.b}, shape, outputs)
        self.knobs = {f"conv{index}": knob_name(*setting) for index, setting in enumerate(settings, start=1)}
        tuning = write_tuning(folder / "tuning.json", self.knobs)
        self.arguments = model, "--tuning", tuning, "--input", saved(folder / "x.npy", self.x), "--dynamic"

    def check(self, *options):
        tenon("run", *self.arguments, "--output-dir", self.folder, "--threads", 1, *options)
        for index, setting in enumerate(self.settings):
            expected = with_knobs(self.x, self.w, self.b, *setting, **self.attributes)
            actual = np.load(self.folder / f"output_{index}.npy")
            assert actual.shape == expected.shape
            np.testing.assert_allclose(
                actual, expected, atol=2e-5 * np.abs(expected).max(), err_msg=str(setting)
            )


def in_fp32(numbers):
    return [("fp32", number) for number in numbers]


@pytest.mark.parametrize("name", GEOMETRIES)
def test_skipping_follows_its_formula(tmp_path, name):
    Copies(tmp_path, GEOMETRIES[name], in_fp32(SKIPPINGS)).check("--target", "reference")
    turn = list(GEOMETRIES).index(name)
    Copies(tmp_path, GEOMETRIES[name], in_fp32(SKIPPINGS if FULL else SKIPPINGS[turn * 5 % 14 :: 14])).check()


def test_skipping_along_one_axis(tmp_path):
    line = (2, 4, 17), (3, 4, 5), {"pads": [2, 1], "strides": [2]}
    columns = [number for number, (axis, _, _) in PERFORATIONS.items() if axis == -1]
    Copies(tmp_path, line, in_fp32([*columns, *SAMPLINGS])).check("--target", "reference")
    assert "no rows" in refusal("run", *Copies(tmp_path, line, in_fp32([123])).arguments)


@pytest.mark.parametrize("target", ["cpu", "reference"])
def test_only_the_perforated_axis_must_be_fixed(tmp_path, target):
    copies = Copies(tmp_path, GEOMETRIES["uneven"], in_fp32([126, 233]), open_axes=(0, 2))
    copies.check("--target", target)
    message = refusal("run", *Copies(tmp_path, GEOMETRIES["uneven"], in_fp32([128]), (0, 2)).arguments)
    assert "conv1" in message
    assert "--shape" in message


@pytest.mark.parametrize("target", ["cpu", "reference"])
def test_precisions_combine_with_skipping(tmp_path, target):
    settings = [(precision, number) for precision in ("bf16", "fp16") for number in (0, 129, 234)]
    settings = settings if FULL or target == "reference" else settings[::2]
    Copies(tmp_path, GEOMETRIES["same"], [*settings, ("fp32", 0)]).check("--target", target)


def kernels_of(folder, model, *options):
    tenon("compile", model, "-o", folder / "model.so", *options)
    steps = tenon_json("inspect", folder / "model.so")["compilation"]["partitions"][0]["steps"]
    return [step for step in steps if "conv" in step["operations"]]


@pytest.mark.parametrize(
    ("number", "share"), [(121, 1 / 2), (135, 3 / 4), (234, 2 / 3), (231, 1 / 2)][: 4 if FULL else 3]
)
def test_skipping_does_less_arithmetic(tmp_path, number, share):
    geometry = (1, 48, 12, 12), (16, 48, 3, 3), {"pads": [1, 1, 1, 1]}
    arguments = Copies(tmp_path, geometry, in_fp32([number]), open_axes=()).arguments[:3]
    operations = sum(int(step["cost"]) for step in kernels_of(tmp_path, *arguments))
    assert operations == pytest.approx(share * 2 * 16 * 12 * 12 * 48 * 9, rel=0.02)


def test_only_the_chosen_layers_multiply_in_bfloat16(tmp_path):
    arguments = Copies(tmp_path, GEOMETRIES["same"], [("bf16", 0), ("fp32", 0)], open_axes=()).arguments[:3]
    tenon("compile", *arguments, "--emit", "ir", "-o", tmp_path / "model.mlir")
    lines = [line for line in (tmp_path / "model.mlir").read_text().splitlines() if "tn.conv" in line]
    assert sorted("{bf16," in line for line in lines) == [False, True]


def test_int8_with_skipping_stays_on_integer_kernels(tmp_path):
    copies = Copies(tmp_path, GEOMETRIES["same"], [("int8", 126), ("int8", 231), ("int8", 234)], open_axes=())
    model, table = copies.arguments[0], tmp_path / "table.json"
    tenon("calibrate", model, "--data", tmp_path / "x.npy", "--method", "minmax", "-o", table)
    tuning = write_tuning(tmp_path / "tuning.json", copies.knobs, calibration=json.loads(table.read_text()))
    tenon("compile", model, "--tuning", tuning, "--emit", "ir", "-o", tmp_path / "model.mlir")
    lines = [line for line in (tmp_path / "model.mlir").read_text().splitlines() if "tn.conv" in line]
    assert len(lines) == 2 + 4 + 1
    assert all("xi32>" in line for line in lines)
    tenon("run", *copies.arguments, "--output-dir", tmp_path)
    for index, (_, number) in enumerate(copies.settings):
        expected = with_knobs(copies.x, copies.w, copies.b, "fp32", number, **copies.attributes)
        error = np.load(tmp_path / f"output_{index}.npy") - expected
        assert 1e-3 < error.std() / expected.std() < 2e-2


def test_precision_fp16_rounds_every_dense_layer(tmp_path):
    copies = Copies(tmp_path, GEOMETRIES["same"], [("fp16", 0)])
    actual = tenon_output(copies.arguments[0], copies.x, tmp_path, "--precision", "fp16")
    rounded = with_knobs(copies.x, copies.w, copies.b, "fp16", **copies.attributes)
    exact = convolve(copies.x, copies.w, copies.b, **copies.attributes)
    assert np.abs(actual - rounded).max() < np.abs(actual - exact).max() / 10


def test_weights_beyond_float16_are_refused(tmp_path):
    node = helper.make_node("MatMul", ["x", "w"], ["y"], "dense")
    model = save_model(tmp_path / "model.onnx", [node], {"w": noise(4, 4) * 1e6}, [1, 4], ["y"])
    message = refusal("compile", model, "--precision", "fp16", "-o", tmp_path / "model.so")
    assert "'dense'" in message
    assert "too large for float16" in message


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return Classifier(softmax=True).save(tmp_path_factory.mktemp("knobs") / "small.onnx")


def interpreted(model, folder, *options):
    return tenon_output(model, noise(2, 3, 8, 8), folder, "--target", "reference", *options)


MIXED = {"conv1": "perf126", "conv2": "fp16+samp233", "conv3": "fp16+perf124", "gemm1": "fp16"}
HPVM = """\
2000
+++++
conf1 1.9 1 80.5 0.25
1 gpu conv perf 126 add fp32 1 relu fp32 1
2 gpu conv samp_fp16 263 add fp16 1 relu fp16 1
3 cpu conv perf_fp16 154 add fp16 12 relu fp16 12 pool_mean fp16 12
4 gpu mul fp16 11 add fp16 1
5 gpu softmax fp32 1
-----
+++++
conf2 1 1 80.75 0
1 gpu conv fp32 11 add fp32 1 relu fp32 1
2 gpu conv fp32 11 add fp32 1 relu fp32 1
3 gpu conv fp32 11 add fp32 1 relu fp32 1 pool_mean fp32 1
4 gpu mul fp32 11 add fp32 1
5 gpu softmax fp32 1
-----
"""


def test_verify_tells_an_approximation_from_a_fault(small, tmp_path):
    tuning = write_tuning(tmp_path / "tuning.json", MIXED | {"conv1": "bf16+perf126"})
    artefact, image = tmp_path / "model.so", saved(tmp_path / "x.npy", noise(2, 3, 8, 8))
    tenon("verify", small, "--tuning", tuning, "--input", image, "--check-passes")
    tenon("compile", small, "--tuning", tuning, "-o", artefact)
    tuning.unlink()
    tenon("verify", artefact, "--model", small, "--input", image)


@pytest.mark.parametrize(
    "text",
    [
        HPVM.encode(),
        HPVM.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        ("Tuned in May\n" + HPVM.replace(" ", "\t")).encode("utf-16"),
    ],
    ids=["clean", "windows", "title"],
)
def test_hpvm_files_mean_the_same_knobs(small, tmp_path, text):
    (tmp_path / "confs.txt").write_bytes(text)
    expected = interpreted(small, tmp_path, "--tuning", write_tuning(tmp_path / "tuning.json", MIXED))
    exact = interpreted(small, tmp_path)
    assert np.abs(expected - exact).max() > 0.01
    assert np.array_equal(interpreted(small, tmp_path, "--tuning", tmp_path / "confs.txt"), expected)
    assert np.array_equal(interpreted(small, tmp_path, "--tuning", f"{tmp_path}/confs.txt:2"), exact)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("perf 126", "perf 151", ["line 4", "perf 151"]),
        ("pool_mean fp16 12", "pool_mean red_samp 41", ["line 6", "red_samp 41"]),
        ("mul fp16 11", "mul perf 121", ["line 7", "only convolutions"]),
        ("2 gpu conv samp", "3 gpu conv samp", ["line 5", "next node"]),
        ("1.9 1 80.5", "fast 1 80.5", ["line 3", "speedup"]),
        ("cpu conv perf_fp16 154", "cpu batchnorm fp32 1", ["no line for", "conv3"]),
        ("mul fp16 11", "conv fp16 11", ["'conv4'", "lacks"]),
        ("1\n-----\n+", "1\n+", ["line 9", "no -----"]),
        (HPVM[-20:], "", ["confs.txt"]),
        (HPVM, "", ["neither"]),
    ],
)
def test_bad_hpvm_files_are_refused(small, tmp_path, old, new, words):
    (tmp_path / "confs.txt").write_text(HPVM.replace(old, new))
    message = refusal("compile", small, "--tuning", tmp_path / "confs.txt", "-o", tmp_path / "model.so")
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("knobs", "more", "words"),
    [
        ({}, {"version": 2}, ["version 2", "newer"]),
        ({}, {"format": "tenon-calibration"}, ["not a tuning file"]),
        ({}, {"chosen": 2}, ["1 to 1"]),
        ({}, {"weights": "0123"}, ["other weights"]),
        ({"conv1": "perf139"}, {}, ["point 1", "conv1", "'perf139' is not a knob"]),
        ({"conv1": "fp16+int8"}, {}, ["not a knob"]),
        ({"conv9": "fp16"}, {}, ["'conv9'"]),
        ({"relu1": "fp16"}, {}, ["relu1", "only convolutions"]),
        ({"gemm1": "samp231"}, {}, ["gemm1", "only convolutions"]),
        ({"conv1": "int8"}, {}, ["--calibration"]),
    ],
)
def test_bad_tuning_files_are_refused(small, tmp_path, knobs, more, words):
    tuning = write_tuning(tmp_path / "tuning.json", knobs, **more)
    message = refusal("compile", small, "--tuning", tuning, "-o", tmp_path / "model.so")
    assert all(word in message for word in words), message


def test_a_tuning_file_excludes_other_settings(small, tmp_path):
    tuning = write_tuning(tmp_path / "tuning.json", MIXED)
    command = "compile", small, "-o", tmp_path / "model.so", "--tuning"
    assert "--precision" in refusal(*command, tuning, "--precision", "bf16")
    assert "no point 2" in refusal(*command, f"{tuning}:2")


VERSION_1 = """{
  "format": "tenon-tuning", "version": 1, "model": "model.onnx", "weights": "0eb8ed96f4999913",
  "timed_on": "HPVM's cost model", "fp32_ms": 0.000381, "max_loss": 90.0, "search_samples": 10,
  "held_out_samples": 10, "chosen": 2,
  "points": [
    {"speedup": 1.0, "top1": 0.3, "loss": 0.0, "held_out_loss": 0.0, "knobs": {"conv1": "fp32"}},
    {"speedup": 6.0, "top1": 0.1, "loss": 20.0, "held_out_loss": -20.0, "knobs": {"conv1": "int8+perf121"}}
  ],
  "calibration": {"format": "tenon-calibration", "version": 1, "method": "mse", "samples": 10, "ranges": [
    {"name": "x", "layer": "input", "nodes": ["x"], "min": -3.63671875, "max": 3.279296875},
    {"name": "c", "layer": "conv1", "nodes": ["stem"], "min": -14.4296875, "max": 13.421875},
    {"name": "y", "layer": "pool1", "nodes": ["mean"], "min": -1.5302734375, "max": 1.416015625}
  ]}
}"""


def test_version_1_still_reads(tmp_path):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["c"], "stem"),
        helper.make_node("GlobalAveragePool", ["c"], ["y"], "mean"),
    ]
    model = save_model(tmp_path / "model.onnx", nodes, {"w": noise(4, 3, 3, 3)}, ["n", 3, 8, 8], ["y"])
    (tmp_path / "tuning.json").write_text(VERSION_1)
    actual = interpreted(model, tmp_path, "--tuning", tmp_path / "tuning.json")
    expected = with_knobs(noise(2, 3, 8, 8), noise(4, 3, 3, 3), np.zeros(4), "fp32", 121)
    assert 1e-4 < np.abs(actual - expected.mean(axis=(2, 3), keepdims=True)).max() < 0.05
