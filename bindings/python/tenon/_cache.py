"""Keeps compiled models on disk, by their content.

An entry is the artefact itself, named KEY-DIGEST.so. It is renamed into place, so processes need no lock. The
digest is checked on each use, since the runtime does not check weights. An entry's modification time is that
of its last use.
"""

from __future__ import annotations

import json
import math
import os
import platform
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from . import _native
from ._errors import Error, warn
from ._files import chunks_of, digest_of, write_whole
from ._program import find_program

_LAYOUT = "models-v1"
_ENTRY = re.compile(r"[0-9a-f]{64}-[0-9a-f]{64}\.so")
_UNFINISHED = re.compile(r"\.tenon-[0-9a-f]{16}\.tmp")
_ABANDONED_SECONDS = 24 * 60 * 60
_DEFAULT_MEGABYTES = 10_000
# The lines of /proc/cpuinfo that tell what `native` means, on x86-64 and AArch64.
_CPU_FIELDS = ("vendor_id", "cpu family", "model", "flags", "CPU implementer", "CPU part", "Features")


def _folder() -> Path:
    if chosen := os.environ.get("TENON_CACHE_DIR"):
        return Path(os.path.expanduser(chosen), _LAYOUT)  # noqa: PTH111, since Path's raises without a home
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if not Path(usual).is_absolute():
        raise OSError("there is no home folder")
    return Path(usual, "tenon", _LAYOUT)


def _capacity() -> float:
    text = os.environ.get("TENON_CACHE_MAX_MB") or _DEFAULT_MEGABYTES
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 1e6
    raise Error(f"TENON_CACHE_MAX_MB is {text!r}; it must be a number of megabytes")


@cache
def _processor() -> list[str]:
    lines = Path("/proc/cpuinfo").read_text(errors="replace").splitlines()
    return [
        platform.machine(),
        *sorted({line for line in lines if line.split(":")[0].strip() in _CPU_FIELDS}),
    ]


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Slot:
    """The cache's place for one compilation."""

    def __init__(self, facts: object, files: Sequence[Path]) -> None:
        """`facts` is JSON for all that matters, with the files' digests. Raises OSError for a bad file."""
        self._capacity = _capacity()
        program = find_program().resolve()
        self._stamps = {path: _stamp(path) for path in (program, *files)}
        compiler = _native.version, str(program), program.stat().st_size, program.stat().st_mtime_ns
        self._key = digest_of([json.dumps([compiler, _processor(), facts]).encode()])

    def find(self) -> BinaryIO | None:
        with suppress(OSError):
            for entry in _folder().iterdir():
                if entry.name.startswith(self._key) and (file := _open_if_whole(entry)):
                    return file
        return None

    def store(self, descriptor: int) -> None:
        """A cache that cannot be written costs a warning, and nothing else."""
        try:
            unchanged = all(_stamp(path) == stamp for path, stamp in self._stamps.items())
        except OSError:
            unchanged = False
        size = os.fstat(descriptor).st_size
        if not unchanged or size > self._capacity:
            return
        try:
            folder = _folder()
            # Entries are native code, so only their owner may write there.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _trim(folder, self._capacity - size)
            write_whole(folder / f"{self._key}-{digest_of(chunks_of(descriptor))}.so", chunks_of(descriptor))
        except OSError as error:
            warn(f"cannot cache the compiled model ({error}); set TENON_CACHE_DIR, or give cache=False")


def _open_if_whole(entry: Path) -> BinaryIO | None:
    if not _ENTRY.fullmatch(entry.name) or not entry.is_file():
        return None
    file = entry.open("rb")
    if entry.stem.endswith(digest_of(chunks_of(file.fileno()))):
        with suppress(OSError):
            os.utime(entry)
        return file
    file.close()
    entry.unlink()
    return None


def _trim(folder: Path, room: float) -> None:
    """Removes the entries least recently used, and what a killed process left. Other files stay."""
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            status = path.lstat()
            if _ENTRY.fullmatch(path.name):
                entries.append((status.st_mtime_ns, status.st_size, path))
            elif _UNFINISHED.fullmatch(path.name) and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                path.unlink()
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)
