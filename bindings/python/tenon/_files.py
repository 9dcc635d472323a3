"""Writes whole files or none, and hashes them."""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_CHUNK_BYTES = 1 << 20


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def chunks_of(descriptor: int) -> Iterator[bytes]:
    """Keeps no position in the file, which threads and forked processes would share."""
    offset = 0
    while chunk := os.pread(descriptor, _CHUNK_BYTES, offset):
        offset += len(chunk)
        yield chunk


def digest_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return digest_of(chunks_of(file.fileno()))


def write_whole(path: PathLike, chunks: Iterable[bytes]) -> None:
    """Writes under another name and renames, so that a failure, or a reader, never meets half a file."""
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as device:
            device.writelines(chunks)
        return
    target = Path(path).resolve()
    unfinished = target.with_name(f".tenon-{secrets.token_hex(8)}.tmp")
    try:
        file = unfinished.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            file.writelines(chunks)
        if target.exists():
            shutil.copymode(target, unfinished)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
