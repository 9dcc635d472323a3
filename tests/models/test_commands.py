"""What each command gives on good input."""

import re

import numpy as np
import onnx
import pytest
from harness import assert_agree, tenon, tenon_json, tenon_output
from onnx import numpy_helper


@pytest.mark.parametrize("command", ["compile", "run", "verify", "bench", "inspect"])
def test_help_shows_an_example(command):
    assert command in tenon("--help").stdout
    assert re.search(rf"(?is)example.*tenon {command} \S", tenon(command, "--help").stdout)


def test_compile_run_and_inspect_each_print_one_json_object(model, artefact, image_file, tmp_path):
    assert tenon_json("compile", model, "-o", tmp_path / "cnn.so")
    assert tenon_json("run", artefact, "--input", image_file, "--output-dir", tmp_path)
    assert tenon_json("inspect", model)


@pytest.mark.parametrize("form", ["model", "artefact"])
def test_inspect_shows_the_input_and_output(form, request):
    text = tenon("inspect", request.getfixturevalue(form)).stdout
    assert "1x3x64x64" in text
    assert "1x10" in text


def test_bench_reports_its_figures(artefact):
    report = tenon_json("bench", artefact, "--threads", 2, "--seconds", 0.1)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert min(report["runs"], report["load_ms"], report["peak_memory_mb"]) > 0
    assert report["threads"] == 2
    assert report["cpu"]


def test_compiling_twice_gives_the_same_bytes(model, artefact, tmp_path):
    tenon("compile", model, "-o", tmp_path / "again.so")
    assert (tmp_path / "again.so").read_bytes() == artefact.read_bytes()


def test_compiling_needs_no_other_program(model, image, expected, tmp_path):
    tenon("compile", model, "-o", tmp_path / "cnn.so", environment={"PATH": ""})
    assert_agree(tenon_output(tmp_path / "cnn.so", image, tmp_path), expected)


def test_run_reads_and_writes_onnx_tensors(artefact, image, expected, tmp_path):
    onnx.save_tensor(numpy_helper.from_array(image), tmp_path / "image.pb")
    options = ["--output-dir", tmp_path / "new", "--output-format", "pb"]
    tenon("run", artefact, "--input", f"input={tmp_path / 'image.pb'}", *options)
    assert_agree(numpy_helper.to_array(onnx.load_tensor(tmp_path / "new/output_0.pb")), expected)


def test_run_reads_a_big_endian_array_in_fortran_order(artefact, image, expected, tmp_path):
    assert_agree(tenon_output(artefact, np.asfortranarray(image.astype(">f4")), tmp_path), expected)


def test_weights_may_be_in_an_external_file(model, image, expected, tmp_path):
    split = tmp_path / "split.onnx"
    onnx.save(onnx.load(model), split, save_as_external_data=True, location="weights.bin")
    assert_agree(tenon_output(split, image, tmp_path), expected)


def test_the_model_may_follow_the_input_files(artefact, image_file):
    assert tenon_json("run", "--input", image_file, artefact) == tenon_json(
        "run", artefact, "--input", image_file
    )
