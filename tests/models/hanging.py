"""A compiler that, like nvcc with its stages, waits for a child, and the child does not end."""

import os
import select

PATIENCE = 30


class HangingCompiler:
    def __init__(self, folder, unless="", alone=False):
        """`unless` is shell code that runs first. If `alone`, it hangs by itself, without a child."""
        self.path, pipe = folder / "compiler", folder / "compiler.pipe"
        hang = f'exec > "$0.pipe"; echo; exec sleep {4 * PATIENCE}'
        self.path.write_text(f"#!/bin/sh\n{unless}\n" + (f"{hang}\n" if alone else f"({hang}) &\nwait\n"))
        self.path.chmod(0o700)
        os.mkfifo(pipe)
        self.reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        self.started = False

    def next_byte(self):
        assert select.select([self.reader], [], [], PATIENCE)[0]
        return os.read(self.reader, 1)

    def await_start(self):
        self.started = self.started or self.next_byte() == b"\n"
        assert self.started

    def assert_gone(self):
        """The pipe ends when the child does."""
        self.await_start()
        assert self.next_byte() == b""
        os.close(self.reader)
