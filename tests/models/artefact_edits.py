"""Changes an artefact in place, and keeps its checksums right."""

import json
import struct
from pathlib import Path

from benchmarks.gpu.checks.artefact import RANGES, TRAILER, checksum


def counted(text):
    return struct.pack("<I", len(text)) + text


def split(path):
    """The partitions, the manifest and the format's version."""
    data = Path(path).read_bytes()
    start, _, size, version, _ = TRAILER.unpack(data[-TRAILER.size :])
    return bytearray(data[:start]), bytearray(data[start : start + size]), version


def join(path, partitions, manifest, version):
    trailer = TRAILER.pack(len(partitions), checksum(bytes(manifest)), len(manifest), version, b"TENONART")
    Path(path).write_bytes(partitions + manifest + trailer)


def change_record(path, edit):
    """`edit` changes the record of the compilation, which it gets as a dictionary."""
    partitions, manifest, version = split(path)
    start = manifest.index(b'{"version":')
    record = json.loads(manifest[start:])
    edit(record)
    manifest[start - 4 :] = counted(json.dumps(record, separators=(",", ":")).encode())
    join(path, partitions, manifest, version)


def change_code(path, executor, edit):
    """`edit` changes the bytes of the executor's first partition, and keeps their number."""
    partitions, manifest, version = split(path)
    name = counted(executor.encode())
    ranges = manifest.index(name) + len(name)
    start, size, _, *weights = RANGES.unpack_from(manifest, ranges)
    partitions[start : start + size] = code = edit(bytes(partitions[start : start + size]))
    assert len(code) == size
    RANGES.pack_into(manifest, ranges, start, size, checksum(code), *weights)
    join(path, partitions, manifest, version)
