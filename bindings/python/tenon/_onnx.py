"""Reads the little that the package needs of an ONNX file, without the onnx package or the weights."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}

# The messages of onnx.proto that can hold a tensor, with the numbers and messages of the fields on the way.
_WAYS_TO_TENSORS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "external data"},
}
# TensorProto.DataType, from 0.
_TYPE_NAMES = (  # noqa: SIM905
    "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64 complex64 "
    "complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 "
    "float8e8m0 uint2 int2"
).split()


@dataclass(frozen=True)
class _Message:
    """Part of a mapped file. Reading a damaged one raises ValueError."""

    data: mmap.mmap
    start: int
    end: int

    def _varint(self, position: int) -> tuple[int, int]:
        value = 0
        for place in range(position, min(position + 10, self.end)):
            byte = self.data[place]
            value |= (byte & 0x7F) << 7 * (place - position)
            if byte < 0x80:
                return value, place + 1
        raise ValueError("a number is cut short")

    def fields(self) -> Iterator[tuple[int, int | _Message]]:
        position = self.start
        while position < self.end:
            tag, position = self._varint(position)
            if tag & 7 in _FIXED_SIZES:
                position += _FIXED_SIZES[tag & 7]
                continue
            value, position = self._varint(position)
            if tag & 7 == _VARINT:
                yield tag >> 3, value - (1 << 64) if value >> 63 else value
            elif tag & 7 == _LENGTH_DELIMITED and position + value <= self.end:
                yield tag >> 3, _Message(self.data, position, position + value)
                position += value
            else:
                raise ValueError("a field is damaged")

    def messages(self, *path: int) -> list[_Message]:
        """Those reached by following each field number in turn."""
        found = [
            value for number, value in self.fields() if number == path[0] and isinstance(value, _Message)
        ]
        return [inner for outer in found for inner in outer.messages(*path[1:])] if path[1:] else found

    def number(self, field: int) -> int | None:
        found = [value for number, value in self.fields() if number == field and isinstance(value, int)]
        return found[-1] if found else None

    def text(self, *path: int) -> str:
        found = self.messages(*path)
        return self.data[found[-1].start : found[-1].end].decode(errors="replace") if found else ""


@contextmanager
def _model_in(path: Path) -> Iterator[_Message]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield _Message(data, 0, len(data))


def external_data_of(path: Path) -> list[str]:
    """The files that the model's tensors name, relative to its folder."""
    with _model_in(path) as model:
        if model.data.find(b"location") < 0:
            return []
        locations = set()
        pending = [("model", model)]
        while pending:
            kind, message = pending.pop()
            if kind != "external data":
                ways = _WAYS_TO_TENSORS[kind]
                pending += [
                    (ways[n], inner)
                    for n, inner in message.fields()
                    if n in ways and isinstance(inner, _Message)
                ]
            elif message.text(1) == "location":
                locations.add(message.text(2))
        return sorted(locations)


@dataclass(frozen=True)
class Declared:
    """An input or output as the model declares it, in ONNX Runtime's terms."""

    name: str
    #: Such as "tensor(float)" or "seq(tensor(int64))".
    type: str
    #: Of the tensor, or of each item. None if even the rank is not declared.
    shape: list[int | str | None] | None


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says of itself."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


@dataclass(frozen=True)
class Header:
    #: Without those that have an initializer, which the compiler takes as constants.
    inputs: list[Declared]
    outputs: list[Declared]
    metadata: ModelMetadata


def _extent_of(dimension: _Message) -> int | str | None:
    extent = dimension.number(1)
    return extent if extent is not None and extent >= 0 else dimension.text(2) or None


def _declared(value: _Message) -> Declared:
    types = value.messages(2)
    text = "{}"
    while types:
        if tensors := types[-1].messages(1):
            number = tensors[-1].number(1) or 0
            element = _TYPE_NAMES[number] if 0 <= number < len(_TYPE_NAMES) else "undefined"
            shapes = tensors[-1].messages(2)
            shape = [_extent_of(dimension) for dimension in shapes[-1].messages(1)] if shapes else None
            return Declared(value.text(1), text.format(f"tensor({element})"), shape)
        items = types[-1].messages(4, 1)
        text = text.format("seq({})" if items else "optional({})")
        types = items or types[-1].messages(9, 1)
    return Declared(value.text(1), "undefined", None)


def header_of(path: Path) -> Header:
    with _model_in(path) as model:
        if not model.messages(7):
            raise ValueError("there is no graph")
        constants = {tensor.text(8) for tensor in model.messages(7, 5) + model.messages(7, 15, 1)}
        return Header(
            inputs=[value for value in map(_declared, model.messages(7, 11)) if value.name not in constants],
            outputs=[_declared(value) for value in model.messages(7, 12)],
            metadata=ModelMetadata(
                producer_name=model.text(2),
                graph_name=model.text(7, 2),
                graph_description=model.text(7, 10),
                domain=model.text(4),
                description=model.text(6),
                version=model.number(5) or 0,
                custom_metadata_map={entry.text(1): entry.text(2) for entry in model.messages(14)},
            ),
        )
