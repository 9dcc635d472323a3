"""Gives a command its data set, from paths or from arrays."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array, as_array, is_tensor
from ._errors import InputError
from ._files import PathLike, is_path
from ._program import Command
from ._subject import Subject
from ._value_files import write_value


class CarriedFile:
    """A file's bytes, for a command on another machine. Only the program knows the forms that it may have."""

    def __init__(self, path: PathLike) -> None:
        self.name = os.fsdecode(path)
        try:
            self.contents = Path(self.name).read_bytes()
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}") from None

    def write_for(self, command: Command) -> Path:
        path = command.new_path(Path(self.name).name, self.name)
        path.write_bytes(self.contents)
        return path


def _are_paths(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(map(is_path, value))


def _array_of(value: Any, called: str, kinds: str = "biufV") -> Array:
    try:
        array = as_array(value)
        # A table's column of text is an array of objects.
        array = np.asarray(array.tolist()) if array.dtype == object else array
    except InputError as error:
        raise InputError(f"{called}: {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{called} must be a path or an array: {error}") from None
    if array.dtype.kind not in kinds or array.ndim == 0:
        found = f"an array of {array.dtype}" if array.ndim else f"a single {type(value).__name__}"
        raise InputError(f"{called} must be a path or an array of numbers, and is {found}")
    return array


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple) and bool(item) and is_tensor(item[0])


def _items_of(data: Any) -> Iterable[Any] | None:
    """None for data that is already whole."""
    if is_path(data) or _are_paths(data) or is_tensor(data) or isinstance(data, Mapping):
        return None
    if isinstance(data, Iterable):
        return data
    # PyTorch's Dataset need not refuse an index past its end.
    is_indexed = hasattr(data, "__getitem__") and hasattr(data, "__len__")
    return (data[index] for index in range(len(data))) if is_indexed else None


def _gathered(subject: Subject, items: Iterable[Any], limit: int | None) -> tuple[Array, Array | None]:
    """Joins samples or batches, each alone, in a tuple, or in a pair with its labels."""
    rows = [item if _is_row(item) else (item,) for item in islice(items, limit)]
    if not rows:
        raise InputError("the data has no samples")
    if len(rows[0]) > 2:
        raise InputError(
            f"an item of the data has {len(rows[0])} parts; for several inputs, give a dict by name"
        )
    try:
        samples, *labels = ([as_array(part) for part in column] for column in zip(*rows, strict=True))
        if labels:
            are_batches = all(
                y.ndim and x.shape[:1] == y.shape[:1] for x, y in zip(samples, labels[0], strict=True)
            )
        else:
            are_batches = samples[0].ndim == next(
                (len(port.shape) for port in subject.ports[0] if port.shape), None
            )
        join = np.concatenate if are_batches else np.stack
        return join(samples), join(labels[0]) if labels else None
    except ValueError as error:
        raise InputError(f"cannot join the data's items into one array: {error}") from None


def _write_lines(command: Command, called: str, lines: Iterable[object]) -> str:
    path = command.new_path("names.txt", called)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def _files_for(command: Command, value: Any, called: str) -> list[str]:
    if is_path(value) or _are_paths(value):
        return [os.fsdecode(path) for path in ([value] if is_path(value) else value)]
    return [str(write_value(command, called, _array_of(value, called)))]


def _label_files(command: Command, labels: Any) -> list[str]:
    # A list of text is the labels' names, unless it names files.
    if is_path(labels) or (_are_paths(labels) and any(os.path.isfile(item) for item in labels)):  # noqa: PTH113
        return _files_for(command, labels, "the labels")
    array = _array_of(labels, "the labels", kinds="biufU")
    if array.dtype.kind == "U":
        return [_write_lines(command, "the labels", array)]
    return _files_for(command, array, "the labels")


def _constants(command: Command, given: Any) -> list[str]:
    """For `input`, whose values are the same for every sample."""

    def word(value: Any) -> str:
        if is_path(value):
            return os.fsdecode(value)
        if isinstance(value, int | float | np.number | np.bool_):
            return str(int(value) if isinstance(value, bool | np.bool_) else value)
        return str(write_value(command, "the input", as_array(value)))

    if isinstance(given, Mapping):
        return [f"{name}={word(value)}" for name, value in given.items()]
    return [word(value) for value in (given if _are_paths(given) else [given])]


def add_data(
    command: Command, subject: Subject, data: Any, labels: Any, options: dict[str, Any], prefix: str = "--"
) -> None:
    """Takes from `options` those that may hold data. `prefix` starts the flags of the data and the labels."""
    if (items := _items_of(data)) is not None:
        # Labels that are given apart count all the samples.
        data, own_labels = _gathered(subject, items, options.get("limit") if labels is None else None)
        if own_labels is not None and labels is not None:
            raise InputError("the data has labels of its own, so leave out labels")
        labels = own_labels if labels is None else labels
    if isinstance(data, Mapping):
        for name, value in data.items():
            command.words += [
                f"{prefix}data={name}={file}" for file in _files_for(command, value, f"data[{name!r}]")
            ]
    elif data is not None:
        command.words += [f"{prefix}data={file}" for file in _files_for(command, data, "the data")]
    if labels is not None:
        command.words += [f"{prefix}labels={file}" for file in _label_files(command, labels)]
    if (constants := options.pop("input", None)) is not None:
        command.words += [f"--input={word}" for word in _constants(command, constants)]
    classes: CarriedFile | Sequence[str] | None = options.get("classes")
    if isinstance(classes, CarriedFile):
        options["classes"] = classes.write_for(command)
    elif classes is not None and not is_path(classes):
        options["classes"] = _write_lines(command, "the classes", classes)
