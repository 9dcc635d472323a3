"""What each release stored still opens, and gives the right values."""

import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from artefact_edits import change_record
from frozen import STAND_IN, assert_exact_scores, exact_outputs, needs_x86
from frozen import samples as samples
from harness import BUILD, FULL, HANG_SECONDS, TENON, tenon, tenon_json
from onnx import numpy_helper

REFERENCE = "--target=reference"

pytestmark = pytest.mark.usefixtures("samples")


def scores_of(*words, **options):
    tenon("run", *words, "--input=image.npy", "--output-dir=out", **options)
    return np.load("out/output_0.npy")


def output_of(*command, **variables):
    environment = {**os.environ, "TENON": str(TENON), "TENON_CACHE_MAX_MB": "0", **variables}
    return subprocess.check_output(command, env=environment, text=True, timeout=HANG_SECONDS)


def drop_first_line(name):
    path = Path(name)
    heading, _, rest = path.read_text().partition("\n")
    assert "tenon-" in heading
    path.write_text(rest)


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(["x86_64.so"], marks=needs_x86),
        pytest.param(["plugin.so"], marks=needs_x86),
        pytest.param(["cudnn-emulated.so"], marks=needs_x86),
        pytest.param(["cuda.so", "--emulate"], marks=needs_x86),
        ["imported.mlir", REFERENCE],
        ["fused.mlir", REFERENCE],
    ],
    ids=lambda words: words[0],
)
def test_an_exact_form_agrees_with_onnx_runtime(words):
    assert_exact_scores(scores_of(*words, environment=STAND_IN))


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(["int8.so"], marks=needs_x86),
        pytest.param(["nvdla.so"], marks=needs_x86),
        ["int8.nvdla"],
        ["classifier.onnx", REFERENCE, "--precision=int8", "--calibration", "calibration.json"],
        ["classifier.onnx", REFERENCE, "--tuning", "tuning.json"],
    ],
    ids=lambda words: words[-1],
)
def test_an_approximate_form_gives_what_it_gave(words):
    recorded = np.array(json.loads(Path("scores.json").read_text())[words[-1]])
    assert 1e-5 < np.abs(recorded - exact_outputs()[0]).max() < 0.3
    np.testing.assert_allclose(scores_of(*words), recorded, atol=2e-6)


def test_an_artefact_for_aarch64_runs():
    runner = BUILD / "tests/numerical/run_model-aarch64"
    if platform.machine() == "aarch64":
        assert_exact_scores(scores_of("aarch64.so"))
    elif runner.exists():
        np.load("image.npy").tofile("image.raw")
        output_of("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", runner, "aarch64.so", "image.raw", "y.raw")
        assert_exact_scores(np.fromfile("y.raw", np.float32).reshape(2, -1))
    else:
        pytest.skip("needs the runtime for AArch64, which is built with the numerical suite")


@pytest.mark.parametrize(
    "words", [pytest.param(["medley.so"], marks=needs_x86), ["medley.mlir", REFERENCE]], ids=" ".join
)
def test_control_flow_sequences_and_sizes_from_data(words):
    places, pieces, mixed = exact_outputs("medley.onnx")
    np.testing.assert_array_equal(scores_of(*words), places, strict=True)
    sequence = onnx.SequenceProto.FromString(Path("out/output_1.pb").read_bytes())
    for actual, expected in zip(numpy_helper.to_list(sequence), pieces, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)
    np.testing.assert_allclose(np.load("out/output_2.npy"), mixed, rtol=1e-5, strict=True)


def test_the_blocked_layout():
    np.testing.assert_allclose(scores_of("wide.mlir", REFERENCE), exact_outputs("wide.onnx")[0], atol=1e-5)


def test_a_bit_cast():
    np.testing.assert_array_equal(scores_of("bits.mlir", REFERENCE), np.load("image.npy").view(np.int32))


@pytest.mark.parametrize(
    "name", [*(pytest.param(name, marks=needs_x86) for name in ("int8.so", "plugin.so")), "int8.nvdla"]
)
def test_verify_reads_the_record_of_a_compilation(name):
    report = tenon_json("verify", name, "--model=classifier.onnx", "--input=image.npy")
    assert report["passed"]
    # Once the passes have changed, only the outputs can be checked.
    assert report["steps"] or re.search("by another version of Tenon", " ".join(report["notes"]))


@needs_x86
def test_the_earliest_record_has_fewer_keys():
    def earliest(record):
        del record["replay"]
        for step in record["partitions"][0]["steps"]:
            del step["after"]
            step["buffers"] = [
                {key: each[key] for key in ("type", "space", "index")} for each in step["buffers"]
            ]

    change_record("x86_64.so", earliest)
    assert_exact_scores(scores_of("x86_64.so"))
    assert "Schedule" in tenon("inspect", "x86_64.so").stdout
    assert "does not record" in tenon("verify", "x86_64.so", "--model=classifier.onnx").stdout
    profile = tenon_json("bench", "x86_64.so", "--seconds=0.01", "--threads=1", "--report=page.html")[
        "profile"
    ]
    assert any("head" in step["nodes"] for step in profile)


@needs_x86
def test_an_artefact_runs_on_its_plugin_as_built_today():
    Path("libdense.so").unlink()
    assert_exact_scores(scores_of("plugin.so", "--target", BUILD / "lib/libdense.so"))


@needs_x86
def test_a_built_plugin_still_compiles():
    report = tenon_json("verify", "classifier.onnx", "--target=./libdense.so", "--input=image.npy")
    assert report["passed"]
    assert report["placement"]["operators"]["Gemm"]["on_target"] == 1


def test_ir_from_before_the_heading():
    drop_first_line("imported.mlir")
    assert_exact_scores(scores_of("imported.mlir", REFERENCE))


@pytest.mark.parametrize("has_headings", [True, False])
def test_a_reduced_case_and_its_known_failure(has_headings):
    if not has_headings:
        drop_first_line("reduced/.tenon-reduced")
        drop_first_line("known_failures.txt")
    report = tenon_json("test", "reduced", REFERENCE, "--known-failures=known_failures.txt", status=1)
    assert [case["status"] for case in report["cases"]] == ["unexpected_pass"]
    reducing = "verify", "classifier.onnx", "-O0", "--reduce=reduced"
    tenon(*reducing)
    Path("reduced/replay.txt").write_text("mine")
    assert "would replace replay.txt" in tenon(*reducing, status=2).stderr


def test_an_exported_folder_is_still_known_as_tenons_own():
    before = {path.name: path.read_bytes() for path in Path("exported/weights").glob("*.bin")}
    tenon("compile", "classifier.onnx", "--emit=hpvm-c", "--batch=7", "-o", "exported")
    assert before["dense_1_w.bin"] == Path("exported/weights/dense_1_w.bin").read_bytes()
    assert str(Path.cwd()) in Path("exported/hpvm_c.cpp").read_text()


@pytest.mark.skipif(not FULL, reason="compiles C++, so it is for a full run")
def test_an_exported_program_builds():
    tenon("cc", "exported/hpvm_c.cpp", "-O1", "-DMODEL_PARAMS_DIR=exported/weights", "-o", "classify")
    np.load("image.npy").tofile("image.raw")
    output_of("./classify", "-i", "image.raw", "-o", "y.raw")
    assert_exact_scores(np.fromfile("y.raw", np.float32).reshape(2, -1))


@needs_x86
def test_a_built_program_compiles_its_tensor_nodes_with_todays_tenon():
    Path("network").chmod(0o755)
    assert output_of("./network") == "321 0\n"


@needs_x86
def test_a_unit_links_from_an_archive():
    output_of(shutil.which("ar") or pytest.skip("needs ar"), "rcs", "libnetwork.a", "network.o")
    tenon("cc", "-O1", "libnetwork.a", "-o", "linked")
    assert output_of("./linked") == "321 0\n"


def test_the_ir_of_a_program():
    functions = tenon_json("inspect", "network.mlir")["functions"]
    assert functions["dense"]["calls"] == ["mul", "relu"]
    assert [node["function"] for node in functions["root"]["nodes"]] == ["dense"]
