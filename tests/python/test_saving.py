"""Saving on a full disk and under signals, and the program's end when Python is killed."""

import os
import signal
import subprocess

import pytest
from faulty_system import FaultySystem, contents_of, start
from hanging import HangingCompiler
from small_models import NEGATE, parsed, python_command, written

import tenon

SAVE = "import sys, tenon; tenon.load(sys.argv[1]).save(sys.argv[2])"


@pytest.fixture(scope="module")
def artefact(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.so"
    tenon.compile(parsed(NEGATE), output=path)
    return path


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    return FaultySystem(tmp_path_factory.mktemp("system"))


@pytest.mark.parametrize(
    ("sent", "named"), [(0, False), (0, True), (signal.SIGINT, True), (signal.SIGKILL, False)]
)
def test_a_failure_leaves_the_old_file(sent, named, artefact, system, tmp_path):
    (output := tmp_path.resolve() / "out.so").write_text("old")
    command = python_command(SAVE, artefact, output)
    finished = system.run(command, "writes", at=1, folder=output.parent, send=sent, named=named)
    assert finished.returncode == (-sent or 1)
    assert sent or f"No space left on device: '{output}'" in finished.stderr
    assert contents_of(tmp_path) == {"out.so": b"old"}


def test_links_permissions_and_standard_output(artefact, tmp_path):
    link, target = tmp_path / "link.so", tmp_path / "target"
    link.symlink_to(target.name)
    target.touch(0o600)
    tenon.load(artefact).save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o600)
    with target.open("ab") as appended:
        assert start(*python_command(SAVE, artefact, "/dev/stdout"), stdout=appended).returncode == 0
    assert target.read_bytes() == 2 * artefact.read_bytes()


def test_the_program_ends_when_python_is_killed(tmp_path):
    judge = HangingCompiler(tmp_path, alone=True)
    script = "import sys, tenon; tenon.verify(sys.argv[1], against='onnxruntime')"
    command = python_command(script, written(parsed(NEGATE), tmp_path / "m.onnx"))
    environment = {**os.environ, "TENON_PYTHON": str(judge.path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment) as python:
        judge.await_start()
        python.kill()
    judge.assert_gone()
