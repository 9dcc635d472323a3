"""Reads the program's standard error, and shows its progress in a terminal or a notebook."""

from __future__ import annotations

import os
import select
import sys
import time
import tty
from contextlib import suppress

# The program starts each state of its progress with this.
_ERASE = b"\r\x1b[K"
_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


def _has_viewer() -> bool:
    stream = sys.stderr
    with suppress(AttributeError, ValueError):
        return type(stream).__module__.startswith("ipykernel") or stream.isatty()
    return False


def open_channel() -> tuple[int, int]:
    """The two ends of the program's standard error. It reports progress only if that is a terminal."""
    if _has_viewer():
        with suppress(OSError):
            reader, writer = os.openpty()
            tty.setraw(writer)
            return reader, writer
    return os.pipe()


class _StatusLine:
    """A notebook knows no escape sequences, so old text is covered with spaces."""

    def __init__(self) -> None:
        self._shown = ""

    def show(self, text: str) -> None:
        if text != self._shown:
            sys.stderr.write(f"\r{text.ljust(len(self._shown))}\r")
            sys.stderr.flush()
            self._shown = text


def follow(reader: int) -> str:
    """Shows progress until the program closes the channel, and returns all else that it wrote."""
    is_terminal = os.isatty(reader)
    line = _StatusLine()
    quiet_until = time.monotonic() + _QUIET_SECONDS
    poller = select.poll()
    poller.register(reader, select.POLLIN)
    messages = unfinished = b""
    try:
        while True:
            if poller.poll(1000 * _REDRAW_SECONDS):
                try:
                    chunk = os.read(reader, 1 << 16)
                except OSError:  # A terminal ends with EIO.
                    chunk = b""
                if not chunk:
                    return (messages + unfinished).decode(errors="replace")
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                messages += b"".join(whole.rpartition(_ERASE)[2] + b"\n" for whole in lines)
                unfinished = unfinished.rpartition(_ERASE)[2]
            if is_terminal and time.monotonic() > quiet_until:
                line.show(unfinished.decode(errors="replace"))
    finally:
        line.show("")
