"""Runs a model on a table whose rows are samples, whatever batch size the model was compiled for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._arrays import Array
from ._errors import InputError
from ._model import Model
from ._ports import Port

#: Columns of equal length, by name. A column of objects holds an array for each row.
Batch: TypeAlias = dict[str, Array]
#: The column of the only input, one for each input in order, or a column for some inputs by their names.
Columns: TypeAlias = str | Sequence[str] | Mapping[str, str] | None


def _fed_by_rows(ports: Sequence[Port], constants: Mapping[str, Any]) -> list[Port]:
    if unknown := constants.keys() - {port.name for port in ports}:
        raise InputError(f"constants names {min(unknown)!r}; the inputs are {[port.name for port in ports]}")
    if not (fed := [port for port in ports if port.name not in constants]):
        raise InputError("the model has no input left for the rows to feed")
    return fed


def _named_columns(fed: Sequence[Port], columns: Columns) -> dict[str, str]:
    names = [port.name for port in fed]
    if columns is None or isinstance(columns, Mapping):
        if unknown := (columns or {}).keys() - set(names):
            raise InputError(f"columns names the input {min(unknown)!r}; the rows feed {names}")
        return {name: (columns or {}).get(name, name) for name in names}
    listed = [columns] if isinstance(columns, str) else list(columns)
    if len(listed) != len(names):
        raise InputError(f"columns is {listed}, and must have a column for each of the inputs {names}")
    return dict(zip(names, listed, strict=True))


def inputs_in(batch: Batch, ports: Sequence[Port], columns: Columns, constants: Mapping[str, Any]) -> Batch:
    """The column for each input that is not a constant. An only column feeds an only input."""
    fed = _fed_by_rows(ports, constants)
    named = _named_columns(fed, list(batch) if columns is None and len(fed) == len(batch) == 1 else columns)
    for name, column in named.items():
        if column not in batch:
            raise InputError(
                f"there is no column {column!r} for input {name!r}; set columns from {list(batch)}"
            )
    return {name: _stacked(batch[column], column) for name, column in named.items()}


def _stacked(column: Array, name: str) -> Array:
    """One array, unless the rows differ in shape."""
    if column.dtype != object:
        return column
    if any(row is None for row in column):
        raise InputError(f"column {name!r} has a row with no value")
    rows = [_stacked(row, name) if isinstance(row, np.ndarray) else np.asarray(row) for row in column]
    return np.stack(rows) if len({row.shape for row in rows}) == 1 else _column_of(rows)


def _column_of(rows: Sequence[Array]) -> Array:
    column = np.empty(len(rows), object)
    for number, row in enumerate(rows):
        column[number] = row
    return column


def _joined(parts: Sequence[Array]) -> Array:
    if len({part.shape[1:] for part in parts}) == 1:
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    return _column_of([row for part in parts for row in part])


def _filled(rows: Array, count: int) -> Array:
    """With the last row repeated, since zeros may not be a valid sample."""
    rows = rows[0][np.newaxis] if rows.dtype == object else rows
    return rows if len(rows) == count else np.concatenate([rows, rows[-1:].repeat(count - len(rows), 0)])


class RowRunner:
    """The first axis of each input and output counts the samples."""

    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        columns: Columns,
        constants: Mapping[str, Any],
        prefix: str,
    ) -> None:
        fed = _fed_by_rows(inputs, constants)
        _named_columns(fed, columns)
        for port in fed:
            if port.kind != "tensor" or not port.shape:
                raise InputError(f"input {port} has no axis of samples; give its value in constants")
        sizes = {port.shape[0] for port in fed if isinstance(port.shape[0], int)}
        if len(sizes) > 1:
            raise InputError(f"the inputs differ in their first axis: {'; '.join(map(str, fed))}")
        self.fixed_size = next(iter(sizes), None)
        for port in outputs:
            first = port.shape[0] if port.shape else 1
            if port.kind != "tensor":
                raise InputError(f"output {port} is no tensor, so it cannot be a column")
            if self.fixed_size != 1 and isinstance(first, int) and first != self.fixed_size:
                raise InputError(f"output {port} has no row for each sample; compile for a batch of 1")
        self.columns, self.constants, self.prefix = columns, dict(constants), prefix

    def run(self, model: Model, batch: Batch) -> Batch:
        """The batch, with a column for each output."""
        names = [self.prefix + port.name for port in model.outputs]
        if taken := batch.keys() & names:
            raise InputError(f"the data set already has a column {min(taken)!r}; give the outputs a prefix")
        inputs = inputs_in(batch, model.inputs, self.columns, self.constants)
        count = len(next(iter(inputs.values())))
        is_ragged = any(column.dtype == object for column in inputs.values())
        step = 1 if is_ragged else self.fixed_size or count
        runs = [
            self._run_once(model, {name: column[start : start + step] for name, column in inputs.items()})
            for start in range(0, count, step)
        ]
        return batch | dict(zip(names, map(_joined, zip(*runs, strict=True)), strict=True))

    def _run_once(self, model: Model, inputs: Batch) -> list[Array]:
        count = len(next(iter(inputs.values())))
        size = self.fixed_size or count
        values = self.constants | {name: _filled(rows, size) for name, rows in inputs.items()}
        given = model._call_in_order(tuple(values[port.name] for port in model.inputs))
        results = []
        for port, output in zip(model.outputs, given if isinstance(given, tuple) else (given,), strict=True):
            # With a batch of 1, an output that lacks that axis belongs to the sample as a whole.
            if self.fixed_size == 1 and port.shape[:1] != (1,):
                results.append(output[np.newaxis])
            elif len(output) == size:
                results.append(output[:count])
            else:
                raise InputError(
                    f"output {port.name!r} has {len(output)} rows for {size} samples; use a batch fixed at 1"
                )
        return results
