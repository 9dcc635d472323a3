"""The bundle, as far as it goes without a GPU."""

import json
import re
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hanging import HangingCompiler
from harness import BUILD, FULL, ROOT, saved, tenon

from benchmarks.gpu.checks import artefact, building, main, weights
from benchmarks.gpu.checks.case import Case, unpack_cases
from benchmarks.gpu.checks.correctness import Workers
from benchmarks.gpu.checks.judging import difference
from benchmarks.gpu.checks.machine import Machine
from benchmarks.gpu.checks.runtime import Model, TenonError

LIMIT = {"relative": 1e-3, "of_largest": 1e-3, "rms": 5e-4}


def write_bundle(folder):
    command = [sys.executable, "-m", "benchmarks.gpu.bundle", "--build", BUILD, "--output", folder]
    chosen = ["--only", "networks", "--filter", r"lenet5\.cuda\.(fp16|int8)"]
    return subprocess.run([*command, *chosen], cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "bundle"
    ended = write_bundle(folder)
    assert ended.returncode == 0, ended.stderr
    unpack_cases(folder, folder / "cases")
    return folder


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_a_completed_case_gives_its_expected_outputs(bundle, precision, tmp_path):
    case = Case(bundle / f"cases/lenet5.cuda.{precision}")
    model = artefact.complete(case.folder, case.facts["weights"], b"--emulate builds its own module")
    [([image], expected)] = case.runs()
    tenon("run", model, "--emulate", "--input", saved(tmp_path / "x.npy", image), "--output-dir", tmp_path)
    actual = np.load(tmp_path / "output_0.npy")
    assert case.fault_in([actual], expected) is None
    assert "output 0" in case.fault_in([actual[::-1]], expected)


def test_weights_from_another_seed_are_refused(bundle):
    recipe = next(each for each in Case(bundle / "cases/lenet5.cuda.fp16").facts["weights"] if "seed" in each)
    assert len(weights.packed(recipe)) == recipe["bytes"]
    with pytest.raises(ValueError, match="not those that were compiled"):
        weights.packed(recipe | {"seed": recipe["seed"] ^ 1})


@pytest.mark.parametrize(
    ("actual", "reason"),
    [
        (np.float32([1, 2, np.inf, np.nan]), None),
        (np.float32([1, 2.1, np.inf, np.nan]), "1 of 4 elements"),
        (np.float32([1, np.nan, np.inf, np.nan]), "1 of 4 elements"),
        (np.float32([1.002, 2.003, np.inf, np.nan]), "RMS"),
        (np.float32([1, 2, -np.inf, np.nan]), "an infinity"),
        (np.float32([1, 2, np.inf, 0]), "a NaN"),
        (np.float64([1, 2, np.inf, np.nan]), "not float32"),
    ],
)
def test_the_judge(actual, reason):
    found = difference(actual, np.float32([1, 2, np.inf, np.nan]), LIMIT)
    assert found is None if reason is None else reason in found


def test_with_no_gpu_it_says_so(bundle, tmp_path):
    command = [sys.executable, bundle, "--only", "cases"]
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    ended = subprocess.run(command, cwd=tmp_path, env=hidden, capture_output=True, text=True, check=False)
    assert ended.returncode == 2
    assert "NVIDIA driver" in ended.stderr


def test_a_sanitizer_that_refuses_the_gpu_is_started_once(tmp_path):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\necho >> "$0.starts"\necho "Error: Device not supported."\nexit 1\n')
    sanitizer.chmod(0o755)
    cases = [Case(tmp_path / name) for name in "abc"]
    outcome = Workers(tmp_path, 2, time.monotonic() + 60).sanitise(str(sanitizer), "memcheck", cases)
    assert (outcome.passed, list(outcome.failed)) == (0, ["every case"])
    assert (tmp_path / "compute-sanitizer.starts").read_text() == "\n"


def test_a_case_that_nvcc_never_finishes_fails_alone(bundle, tmp_path, monkeypatch):
    compiler = HangingCompiler(
        tmp_path, unless='case "$*" in *.fp16/*) for last; do :; done; : > "$last"; exit;; esac'
    )
    monkeypatch.setenv("TENON_COMPILER_SECONDS", "2")
    monkeypatch.setattr(main, "ROOT", bundle)
    monkeypatch.setattr(main, "build_runtime", lambda *_: tmp_path)
    monkeypatch.setattr(Workers, "run", lambda _, cases: main.Outcome(len(cases)))
    options = Namespace(output=tmp_path / "results.json", only=["cases"], filter=re.compile(""), seconds=60)
    (tmp_path / "work").mkdir()
    main.Session(options, Machine("", 90, "", str(compiler.path), "", "")).run(tmp_path / "work")
    results = json.loads(options.output.read_text())
    assert list(results["build"]["failed"]) == ["lenet5.cuda.int8"]
    assert "did not finish in 2 s" in results["build"]["failed"]["lenet5.cuda.int8"]
    assert (results["cases"]["passed"], results["passed"]) == (1, False)
    compiler.assert_gone()


def test_another_folder_is_left_alone(tmp_path):
    (tmp_path / "src").mkdir()
    assert "is not a bundle" in write_bundle(tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["src"]


@pytest.mark.skipif(not FULL or not shutil.which("nvcc"), reason="needs nvcc, and a full run")
def test_nvcc_alone_builds_the_runtime_and_a_case(bundle, tmp_path, monkeypatch):
    machine = Machine("", 90, "", "nvcc", "", "")
    with ThreadPoolExecutor(2) as pool:
        runtime = building.build_runtime(machine, bundle, tmp_path, pool)
    case = Case(bundle / "cases/lenet5.cuda.fp16")
    building.build_case(machine, case)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(TenonError, match="driver"):
        Model(runtime, case.folder / "model.so")
