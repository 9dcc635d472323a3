"""The inputs and expected outputs of `verify` and `bench`: given, taken from examples, or made up."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array, as_array, holds_all, is_tensor, value_for
from ._errors import InputError
from ._files import is_path
from ._flags import shapes_in
from ._ports import Port, in_order
from ._program import Command
from ._subject import Subject
from ._value_files import read_value, write_value

# What the program gives an open dimension, other than an input's first.
_OPEN_EXTENT = 64


def _is_file_or_tensor(value: object) -> bool:
    return is_path(value) or is_tensor(value)


def as_several(value: Any) -> tuple[Any, ...]:
    """For a keyword that takes one value, a list of them, or a dict by name."""
    is_list = isinstance(value, list) and bool(value) and all(map(_is_file_or_tensor, value))
    return tuple(value) if is_list or isinstance(value, tuple) else (value,)


def _ports(subject: Subject, role: str) -> tuple[Port, ...]:
    return subject.ports[0 if role == "input" else 1]


def matched(subject: Subject, values: Sequence[Any], role: str) -> list[Any]:
    """A path or a value of the right type for each input or output, from values in order or one dict."""
    if all(map(is_path, values)):
        return list(values)
    # Describing a source takes an import, which may itself need the shapes of these arrays.
    if not subject.artefact and all(map(_is_file_or_tensor, values)):
        return [value if is_path(value) else as_array(value) for value in values]
    ports = _ports(subject, role)
    if len(values) == 1 and holds_all(ports, values[0]):
        values = values[0]
    by_name = len(values) == 1 and isinstance(values[0], Mapping)
    ordered = in_order(ports, (), values[0], role) if by_name else in_order(ports, values, {}, role)
    return [
        value if is_path(value) else value_for(port, value, role)
        for port, value in zip(ports, ordered, strict=True)
    ]


def add_values(command: Command, subject: Subject, values: Sequence[Any], role: str) -> None:
    """`values` are as `matched` gives them."""
    flag = "--input" if role == "input" else "--expected"
    for number, value in enumerate(values):
        path = value
        if not is_path(value):
            is_plain = isinstance(value, np.ndarray) and not subject.artefact
            path = write_value(
                command, f"{role} {number}", value, None if is_plain else _ports(subject, role)[number]
            )
        command.words.append(f"{flag}={os.fsdecode(path)}")


def inputs_for(subject: Subject, given: Sequence[Any], options: dict[str, Any]) -> list[Any]:
    """Takes `input` from the options. Empty if the inputs are to be made up."""
    if (keyword := options.pop("input", None)) is not None:
        if given:
            raise TypeError("give the inputs by position or as input=, but not both")
        given = as_several(keyword)
    if given and subject.flatten and not any(map(is_path, given)):
        given = subject.flatten(tuple(given), {})
    examples = subject.origin.source.examples if subject.origin else None
    if not given and examples and options.get("seed") is None and options.get("shape") is None:
        given = examples
    return matched(subject, given, "input")


def arrays_of(subject: Subject, inputs: Sequence[Any]) -> list[Array]:
    """Reads those that are files."""
    try:
        return [read_value(Path(x), subject.ports[0][n]) if is_path(x) else x for n, x in enumerate(inputs)]
    except (OSError, ValueError, IndexError) as error:
        raise InputError(
            f"cannot read an input for the judge, which takes .npy and .pb files: {error}"
        ) from None


def made_up(subject: Subject, options: dict[str, Any]) -> list[Array]:
    """Seeded inputs like the program's own, for a judge in this process. Takes `shape` from `options`."""
    ports = subject.ports[0]
    shape = options.pop("shape", None)
    shapes = {} if shape is None else shapes_in(shape)
    if "" in shapes and len(ports) == 1:
        shapes = {ports[0].name: shapes[""]}
    texts = in_order(ports, (), {**dict.fromkeys(port.name for port in ports), **shapes})
    examples = (subject.origin.source.examples if subject.origin else None) or [None] * len(ports)
    generator = np.random.default_rng(options.get("seed") or subject.options.get("seed") or 0)
    arrays = []
    for port, text, example in zip(ports, texts, examples, strict=True):
        if text is not None:
            extents = [int(extent) for extent in re.findall(r"\d+", text)]
        elif example is not None:
            extents = list(as_array(example).shape)
        else:
            extents = [
                n if isinstance(n, int) else _OPEN_EXTENT if axis else 1 for axis, n in enumerate(port.shape)
            ]
        values: Array
        if "float" in port.dtype.name:
            values = generator.uniform(-1, 1, extents)
        elif port.dtype in (np.int8, np.uint8):
            values = generator.integers(
                np.iinfo(port.dtype).min, np.iinfo(port.dtype).max, extents, endpoint=True
            )
        else:
            values = generator.integers(0, 1, extents, endpoint=True)
        arrays.append(np.asarray(values).astype(port.dtype))
    return arrays
