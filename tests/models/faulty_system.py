"""Runs a program on a system whose nth write, allocation or thread fails; see faulty_system.c."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from harness import HANG_SECONDS

# Without these capabilities, root obeys permissions as any user does.
AS_PLAIN_USER = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()


def with_usual_signals():
    """A test that was started in the background inherits some as ignored."""
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)


def start(*command, environment=None, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(
        list(map(os.fspath, command)),
        env={**os.environ, **(environment or {})},
        timeout=HANG_SECONDS,
        check=False,
        **{"preexec_fn": with_usual_signals, "text": True, "errors": "replace", **streams, **options},
    )


class FaultySystem:
    def __init__(self, folder):
        self.library, self.counter = folder / "faulty_system.so", folder / "count"
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["clang-22", "-shared", "-fPIC", source, "-o", self.library], check=True)

    def run(self, command, calls, *, at=0, folder="", send=0, named=False, environment=None, **options):
        """The result also has `calls`: how many there were."""
        self.counter.write_bytes(bytes(8))
        settings = {"CALLS": calls, "AT": at, "FOLDER": folder, "SIGNAL": int(send), "COUNT": self.counter}
        variables = {f"FAULTY_{name}": str(value) for name, value in settings.items()}
        variables |= {"LD_PRELOAD": str(self.library), "FAULTY_NAMED": "yes" if named else ""}
        finished = start(*command, environment=variables | (environment or {}), **options)
        finished.calls = int.from_bytes(self.counter.read_bytes(), sys.byteorder)
        return finished


def contents_of(folder):
    """Of all that it holds, by name. A folder has None."""
    return {
        str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes()
        for path in folder.rglob("*")
    }
