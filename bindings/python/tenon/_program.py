"""Finds the `tenon` program, and runs one of its commands."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Self

from . import _native, _progress
from ._errors import Error, InputError, InternalError, ResourceError, warn

_CHECK_FAILED, _BAD_INPUT = 1, 2
_SECONDS_TO_STOP = 2


def find_program() -> Path:
    if named := os.environ.get("TENON"):
        if found := shutil.which(named):
            return Path(found).absolute()
        raise Error(f"the TENON environment variable is {named!r}, which is not a program")
    # An editable install leaves this file in the checkout, and the program beside the extension.
    bundled = Path(_native.__file__).parent / "bin/tenon"
    if not bundled.is_file():
        raise Error(f"the compiler is not at {bundled}; install tenon again, or set TENON to the program")
    return bundled


class Command:
    """One run of the program, with a folder for its files that lasts until the `with` block ends."""

    def __init__(self, name: str, refusal: type[Error] = InputError) -> None:
        self.words = [name]
        self.variables: dict[str, str] = {}
        self._refusal = refusal
        self._descriptors: list[int] = []
        self._names: dict[str, str] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="tenon-")
        self._file_count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._scratch.cleanup()

    def new_path(self, file_name: str, called: str | None = None) -> Path:
        """A place for a temporary file, which messages know as `called`."""
        self._file_count += 1
        path = Path(self._scratch.name, str(self._file_count), file_name)
        path.parent.mkdir()
        return self.known_as(path, called or file_name)

    def known_as(self, path: Path, name: str) -> Path:
        self._names[str(path)] = name
        return path

    def lend(self, descriptor: int, file_name: str, called: str) -> Path:
        """A path by which the program can read an open file, which may have no name any more."""
        self._descriptors.append(descriptor)
        link = self.new_path(file_name, called)
        link.symlink_to(f"/proc/self/fd/{descriptor}")
        return link

    def run(self) -> dict[str, Any]:
        """The command's JSON. A check that fails is a result, and any other failure an exception."""
        status, output, messages = self._execute()
        messages = self._renamed(messages)
        try:
            record = self._renamed(json.loads(output))
        except ValueError:
            record = None
        for note in re.findall(r"tenon: (?:note|warning): (.*?)(?=^tenon: |\Z)", messages, re.S | re.M):
            warn(note.strip())
        if isinstance(record, dict) and "error" not in record and status in (0, _CHECK_FAILED):
            return record
        if not isinstance(record, dict) or "error" not in record:
            raise self._failure(status, messages.strip())
        error = self._failure(status, record["error"])
        if record["error"].endswith("crashed"):
            # They hold its stack.
            error.add_note(messages.strip())
        raise error

    def _execute(self) -> tuple[int, bytes, str]:
        program = find_program()
        # The program asks a Python for ONNX Runtime, and keeps its own temporary files in TMPDIR.
        environment = {
            "TENON_PYTHON": sys.executable,
            **os.environ,
            **self.variables,
            "TMPDIR": self._scratch.name,
            "TENON_PARENT": str(os.getpid()),
        }
        with self.new_path("output.json").open("w+b") as output:
            reader, writer = _progress.open_channel()
            try:
                try:
                    process = subprocess.Popen(
                        [program, *self.words, "--json"],
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=writer,
                        pass_fds=self._descriptors,
                        env=environment,
                    )
                except OSError as error:
                    raise Error(f"cannot start {program}: {error.strerror}") from None
                finally:
                    os.close(writer)
                try:
                    messages = _progress.follow(reader)
                    process.wait()
                finally:
                    _stop(process)
            finally:
                os.close(reader)
            output.seek(0)
            return process.returncode, output.read(), messages

    def _renamed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._renamed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._renamed(item) for item in value]
        if isinstance(value, str) and "/" in value:
            for path, name in self._names.items():
                value = value.replace(path, name)
        return value

    def _failure(self, status: int, message: str) -> Error:
        if status == -signal.SIGKILL:
            return ResourceError(f"tenon {self.words[0]} was killed, perhaps for lack of memory")
        if -status in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            return Error(f"tenon {self.words[0]} was stopped by {signal.Signals(-status).name}")
        if status != _BAD_INPUT:
            return InternalError(
                message or f"tenon {self.words[0]} ended with status {status}, and no result"
            )
        if message == "out of memory" or message.endswith("tenon: error: out of memory"):
            return ResourceError(f"tenon {self.words[0]} ran out of memory")
        if message.startswith("cannot start a thread"):
            return ResourceError(f"tenon {self.words[0]} {message}")
        error = self._refusal(message.removesuffix("\nRun with --help for the options."))
        if flags := dict.fromkeys(re.findall(r"(?<![\w-])--[a-z][a-z-]*", str(error))):
            keywords = ", ".join(f"{flag} is {flag[2:].replace('-', '_')}=" for flag in flags)
            error.add_note(f"In Python, {keywords}")
        return error


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Does nothing if it has ended. Asking first lets it remove its unfinished files."""
    process.terminate()
    try:
        process.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
