"""Writes whole files or none, and hashes them."""

from __future__ import annotations

import errno
import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_CHUNK_BYTES = 1 << 20
_MOST_LINKS = 40
_OWN_DESCRIPTORS = Path("/proc/self/fd")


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
    try:
        descriptor = _descriptor_named_by(Path(path))
        if descriptor is None and (Path(path).is_file() or not Path(path).exists()):
            _replace(Path(os.path.realpath(path)), chunks)
            return
        # Opening /dev/stdout again would lose its position in a file.
        with Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
            stream.writelines(chunks)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _descriptor_named_by(path: Path) -> int | None:
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath(_OWN_DESCRIPTORS):
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _open_nameless(folder: Path) -> BinaryIO | None:
    """Even SIGKILL leaves nothing of such a file. Not every file system has them."""
    with suppress(OSError):
        if _OWN_DESCRIPTORS.is_dir():
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _replace(target: Path, chunks: Iterable[bytes]) -> None:
    unfinished = target.with_name(f".tenon-{secrets.token_hex(8)}.tmp")
    nameless = _open_nameless(target.parent)
    try:
        with nameless or unfinished.open("xb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), target.stat().st_mode & 0o777)
            file.writelines(chunks)
            file.flush()
            if nameless:
                # Python follows the link only if it is given a descriptor, which is otherwise unused.
                os.link(_OWN_DESCRIPTORS / str(file.fileno()), unfinished, src_dir_fd=file.fileno())
        unfinished.replace(target)
    finally:
        with suppress(OSError):
            unfinished.unlink()
