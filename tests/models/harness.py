"""Finds the program under test and the optional data, and starts the program as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks import peer

ROOT = Path(__file__).resolve().parents[2]
TENON = Path(os.environ.get("TENON") or ROOT / "build/bin/tenon").resolve()
BUILD = Path(os.environ.get("TENON_BUILD") or TENON.parents[1]).resolve()
DATA = ROOT.parent / "shared/data"
FULL = os.environ.get("TENON_TEST_FULL") == "1"
HANG_SECONDS = 600


def tenon(*arguments, status=0, launcher=(), environment=None):
    """Runs the program, and requires the exit status."""
    command = [str(word) for word in (*launcher, TENON, *arguments)]
    finished = subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **(environment or {})},
        timeout=HANG_SECONDS,
        check=False,
    )
    assert finished.returncode == status, f"{' '.join(command)}\n{finished.stdout}{finished.stderr}"
    return finished


def tenon_json(*arguments, **options):
    """Requires that standard output is one JSON object and nothing else."""
    report = json.loads(tenon(*arguments, "--json", **options).stdout)
    assert isinstance(report, dict)
    return report


def refusal(*arguments, **options):
    """Requires exit status 2, and returns the message."""
    return tenon(*arguments, status=2, **options).stderr


def data_file(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs the optional data file ../shared/data/{name}")
    return DATA / name


def saved(path, array):
    np.save(path, array)
    return path


def shape_option(name, shape):
    return "--shape", f"{name}={'x'.join(map(str, shape))}"


def tenon_output(model, image, folder, *options):
    tenon("run", model, "--input", saved(folder / "input.npy", image), "--output-dir", folder, *options)
    return np.load(folder / "output_0.npy")


def assert_agree(actual, expected):
    reason = peer.disagreement(actual, expected)
    assert reason is None, reason
