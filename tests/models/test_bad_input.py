"""Bad input gets exit status 2 and a message that names the cause, and harms no existing file."""

import platform
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import refusal, saved, tenon
from onnx import TensorProto, helper

ON_X86 = platform.machine() == "x86_64"
CUT = "cut|truncated"


def assert_names(message, path, cause):
    """The cause must stand outside the path, which holds the test's own name."""
    assert path.name in message
    assert re.search(cause, message.replace(str(path), ""), re.IGNORECASE), message


@pytest.fixture
def unsupported_model(tmp_path):
    nodes = [
        helper.make_node("Frobnicate", ["x"], ["a"], "first_stranger", domain="org.example"),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Quibble", ["b"], ["y"], "second_stranger", domain="org.example"),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("org.example", 1)]
    model = helper.make_model(helper.make_graph(nodes, "graph", [x], [y]), opset_imports=opsets, ir_version=8)
    onnx.save(model, tmp_path / "strange.onnx")
    return tmp_path / "strange.onnx"


@pytest.mark.parametrize("command", ["compile", "run", "verify", "bench", "inspect"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        pytest.param(None, "no such file|does not exist|not found", id="missing"),
        pytest.param(lambda whole: b"", "empty", id="empty"),
        pytest.param(lambda whole: whole[: len(whole) // 2], CUT, id="cut"),
        pytest.param(lambda whole: b"These are notes about a model.\n", "not .*ONNX", id="text"),
        pytest.param(lambda whole: b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not .*ONNX", id="image"),
    ],
)
def test_a_bad_model_file(command, spoil, cause, model, image_file, tmp_path):
    path = tmp_path / "given.onnx"
    if spoil:
        path.write_bytes(spoil(model.read_bytes()))
    options = {
        "compile": ["-o", tmp_path / "out.so"],
        "run": ["--input", image_file, "--output-dir", tmp_path],
    }
    assert_names(refusal(command, path, *options.get(command, [])), path, cause)


def test_all_unsupported_operators_are_listed(unsupported_model, tmp_path):
    message = refusal("compile", unsupported_model, "-o", tmp_path / "out.so")
    for name in ("Frobnicate", "first_stranger", "Quibble", "second_stranger"):
        assert name in message


def test_an_existing_output_survives_a_failure(unsupported_model, tmp_path):
    output = tmp_path / "out.so"
    output.write_text("precious")
    before = set(tmp_path.iterdir())
    refusal("compile", unsupported_model, "-o", output)
    assert output.read_text() == "precious"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("form", ["model", "artefact"])
@pytest.mark.parametrize(
    ("shape", "dtype", "given", "needed"),
    [
        ((1, 3, 32, 64), np.float32, "1x3x32x64", "1x3x64x64"),
        ((3, 64, 64), np.float32, r"\b3x64x64", "1x3x64x64"),
        ((1, 3, 64, 64), np.float64, "float64", "float32"),
    ],
)
def test_an_input_of_the_wrong_shape_or_type(form, shape, dtype, given, needed, request, tmp_path):
    output = tmp_path / "output_0.npy"
    output.write_text("precious")
    wrong = saved(tmp_path / "x.npy", np.zeros(shape, dtype))
    message = refusal("run", request.getfixturevalue(form), "--input", wrong, "--output-dir", tmp_path)
    assert re.search(given, message), message
    assert needed in message
    assert output.read_text() == "precious"


def test_a_cut_input_file(artefact, image_file, tmp_path):
    path = tmp_path / "x.npy"
    path.write_bytes(image_file.read_bytes()[:-1])
    assert_names(refusal("run", artefact, "--input", path, "--output-dir", tmp_path), path, CUT)


def test_an_unknown_input_name(model, artefact, image_file, tmp_path):
    assert "picture" in refusal("run", artefact, "--input", f"picture={image_file}", "--output-dir", tmp_path)
    assert "picture" in refusal("compile", model, "--shape", "picture=1x3x64x64", "-o", tmp_path / "out.so")


@pytest.mark.parametrize(
    "option",
    [["--shape", "input=1xx3"], ["--cpu", "abacus"], ["--target", "abacus"], ["--abacus"]],
    ids=" ".join,
)
def test_a_bad_option(option, model, tmp_path):
    assert option[-1].removeprefix("input=") in refusal("compile", model, "-o", tmp_path / "out.so", *option)


def test_a_cut_artefact(artefact, image_file, tmp_path):
    path = tmp_path / "given.so"
    path.write_bytes(artefact.read_bytes()[: artefact.stat().st_size // 2])
    assert_names(refusal("run", path, "--input", image_file, "--output-dir", tmp_path), path, CUT)


def test_an_artefact_for_another_architecture(model, image_file, tmp_path):
    cpu, architecture = ("armv8-a", "aarch64") if ON_X86 else ("x86-64-v3", "x86_64")
    path = tmp_path / "foreign.so"
    tenon("compile", model, "--cpu", cpu, "-o", path)
    assert architecture in refusal("run", path, "--input", image_file, "--output-dir", tmp_path)


@pytest.mark.skipif(not ON_X86, reason="AVX-512 is a feature of x86-64")
def test_an_artefact_for_an_absent_cpu_feature(model, image_file, tmp_path):
    launcher = []
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        if not shutil.which("qemu-x86_64"):
            pytest.skip("this CPU has AVX-512, and qemu-x86_64 is not installed to hide it")
        launcher = ["qemu-x86_64", "-cpu", "max,-avx512f"]
    path = tmp_path / "wide.so"
    tenon("compile", model, "--cpu", "x86-64-v4", "-o", path)
    assert "avx512" in refusal(
        "run", path, "--input", image_file, "--output-dir", tmp_path, launcher=launcher
    )


@pytest.mark.parametrize("option", ["--junit", "--report"])
def test_a_report_does_not_replace_the_model_under_test(tmp_path, option):
    model = tmp_path / "model.onnx"
    model.write_bytes(b"precious")
    assert "would replace" in refusal("test", "--suite", "models", model, option, model)
    assert model.read_bytes() == b"precious"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fuzz", "--seconds", "nan"], "finite"),
        (["test", "--suite", "numerical", "--timeout", "nan"], "finite"),
        (["fuzz", "--target", "reference"], "cannot judge itself"),
        (["test", "--suite", "numerical", "--junit", "same", "--report", "same"], "its own file"),
    ],
)
def test_a_check_that_would_mean_nothing_is_refused(arguments, cause):
    assert cause in refusal(*arguments)
