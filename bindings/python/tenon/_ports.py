"""A model's inputs and outputs, and how a call's arguments are matched with them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from ._errors import InputError

#: In the order of `tenon_value_kind`.
KINDS = ("tensor", "sequence", "optional", "optional sequence")


def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy's type for one of the runtime's names."""
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar)


@dataclass(frozen=True)
class Port:
    """An input or an output of a model. For a sequence, the type and shape are those of an item."""

    __module__ = "tenon"

    name: str
    dtype: np.dtype[Any]
    #: A number, a formula such as "batch" or "2*width", or None for an extent that depends on the data.
    shape: tuple[int | str | None, ...]
    #: "tensor", "sequence", "optional" or "optional sequence".
    kind: str = "tensor"

    def __str__(self) -> str:
        return f"{self.name}: {type_text(self)}"


def type_text(port: Port) -> str:
    extents = ", ".join("?" if extent is None else str(extent) for extent in port.shape)
    return f"{'' if port.kind == 'tensor' else port.kind + ' of '}{port.dtype}[{extents}]"


def is_sequence(port: Port) -> bool:
    return port.kind.endswith("sequence")


def is_optional(port: Port) -> bool:
    return port.kind.startswith("optional")


def ports_in(records: Sequence[Mapping[str, Any]]) -> tuple[Port, ...]:
    """From the `inputs` or `outputs` of the program's JSON."""
    return tuple(
        Port(
            record["name"],
            dtype_named(record["type"]),
            tuple(None if extent == "?" else extent for extent in record["shape"]),
            record["kind"],
        )
        for record in records
    )


def in_order(
    ports: Sequence[Port], positional: Sequence[Any], named: Mapping[str, Any], role: str = "input"
) -> tuple[Any, ...]:
    """One value for each port. An optional that is left out is None."""
    if problem := _mismatch(ports, len(positional), named, role):
        names = ", ".join(repr(port.name) for port in ports)
        known = f"the model's {role}s are {names}" if ports else f"the model has no {role}s"
        raise InputError(f"{problem}; {known}")
    return (*positional, *[named.get(port.name) for port in ports[len(positional) :]])


def picker(ports: Sequence[Port]) -> Callable[[Mapping[str, Any]], tuple[Any, ...]]:
    """The quickest way to take these ports' values from a mapping. It raises KeyError for a missing one."""
    names = [port.name for port in ports]
    if len(names) == 1:
        return lambda named: (named[names[0]],)
    return itemgetter(*names) if names else lambda named: ()


def _mismatch(ports: Sequence[Port], count: int, named: Mapping[str, Any], role: str) -> str | None:
    """`count` values are given by position."""
    if count > len(ports):
        return f"{count} {role}{' was' if count == 1 else 's were'} given"
    names = [port.name for port in ports]
    for name in named:
        if name not in names:
            return f"there is no {role} named {name!r}"
        if name in names[:count]:
            return f"{role} {name!r} is given twice"
    for port in ports[count:]:
        if port.name not in named and not is_optional(port):
            return f"no value is given for {role} {port.name!r}"
    return None
