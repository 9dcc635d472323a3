"""Runs the `python` blocks of a page in one process, so that each sees the names of those before it."""

import json
import os
import select
import subprocess
import sys
import tempfile
from pathlib import Path

from page import Block, DocError
from terminal import HANG_SECONDS, Terminal

# Each line of standard input orders one block. A byte on the pipe says that it has ended.
LOOP = """
def _follow():
    import json, os, sys
    orders, sys.stdin, ended = sys.stdin, open(os.devnull), int(sys.argv.pop())
    os.set_inheritable(ended, False)
    for order in orders:
        path, folder, settings = json.loads(order)
        os.chdir(folder)
        os.environ.update(settings)
        with open(path) as source:
            exec(compile(source.read(), path, "exec"), globals())
        os.write(ended, b".")
_follow()
"""


class Interpreter:
    """Starts at the first block, and ends with the `with` statement."""

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.log = Path(self.scratch.name) / "log"

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self.scratch:
            if self.process:
                os.close(self.ended)
                if self.finish() != 0 and not failure:
                    raise self.failure()

    def start(self) -> None:
        self.ended, signal = os.pipe()
        self.passed_on = dict(self.terminal.environment)
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", LOOP, str(signal)],
                cwd=self.terminal.folder,
                env=self.passed_on,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[signal],
            )
        os.close(signal)

    def run(self, block: Block) -> None:
        if not self.process:
            self.start()
        source = self.log.with_name(f"line_{block.line}.py")
        source.write_text(block.text)
        exported = dict(self.terminal.environment.items() - self.passed_on.items())
        self.passed_on |= exported
        self.process.stdin.write(
            json.dumps([str(source), str(self.terminal.folder), exported]).encode() + b"\n"
        )
        self.process.stdin.flush()
        if not select.select([self.ended], [], [], HANG_SECONDS)[0]:
            self.process.kill()
        elif os.read(self.ended, 1):
            return
        self.finish()
        raise self.failure()

    def finish(self) -> int:
        self.process.stdin.close()
        try:
            return self.process.wait(HANG_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def failure(self) -> DocError:
        return DocError(
            f"Python exited with {self.process.returncode}\n{self.log.read_text(errors='replace')}"
        )
