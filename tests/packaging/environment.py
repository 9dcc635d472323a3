"""A new virtual environment, which knows nothing of the checkout."""

import os
import subprocess
import sys

import numpy as np
from harness import HANG_SECONDS, assert_agree

from benchmarks import peer

RUN_MODEL = """
import sys, numpy, tenon
assert tenon.__file__.startswith(sys.prefix)
numpy.save("output.npy", tenon.compile(sys.argv[1])(numpy.load("input.npy")))
"""


def run(*command, status=0, **options):
    """Requires the exit status, and returns what was printed."""
    options.setdefault("env", outside_settings())
    finished = subprocess.run(
        command, capture_output=True, text=True, timeout=6 * HANG_SECONDS, check=False, **options
    )
    assert finished.returncode == status, (finished.stdout + finished.stderr)[-8000:]
    return finished.stdout + finished.stderr


def outside_settings():
    own = ("TENON", "PYTHONPATH", "MAKE", "MFLAGS")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)}


class Environment:
    def __init__(self, folder):
        self.folder = folder
        self.programs = folder / "venv/bin"
        run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
        [self.site] = folder.glob("venv/lib/python*/site-packages")
        self.package = self.site / "tenon"

    def install(self, *arguments):
        run(sys.executable, "-m", "pip", "--python", self.programs / "python", "install", *arguments)

    def start(self, program, *arguments, status=0, **settings):
        """No compiler or linker is on the PATH."""
        settings |= {"PATH": str(self.programs), "HOME": str(self.folder)}
        return run(program, *arguments, status=status, cwd=self.folder, env=settings)

    def assert_agrees_with_onnx_runtime(self, model, shape):
        image = peer.seeded_input(shape)
        np.save(self.folder / "input.npy", image)
        self.start("python", "-c", RUN_MODEL, model)
        assert_agree(np.load(self.folder / "output.npy"), peer.run(model, image))
