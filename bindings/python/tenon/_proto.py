"""An ONNX model in memory as a source: a ModelProto, or its bytes."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from . import _onnx
from ._errors import CompileError
from ._source import Source

# Protobuf writes no message of 2 GiB, and an element takes at most 8 bytes.
_MOST_INLINE_ELEMENTS = 1 << 27
_LEAST_EXTERNAL_BYTES = 1024
_ALIGNMENT = 4096
_WEIGHTS = "tenon-weights.bin"


class ProtoSource(Source):
    def __init__(self, model: Any) -> None:
        self._model = model
        self.name = getattr(getattr(model, "graph", None), "name", "") or "model"

    def write(self, folder: Path) -> Path:
        path = folder / "model.onnx"
        # The file is all that is needed from here on.
        model, self._model = self._model, None
        path.write_bytes(_serialised(model, folder) if hasattr(model, "graph") else model)
        try:
            missing = [name for name in _onnx.external_data_of(path) if name != _WEIGHTS]
        except ValueError:  # The compiler will say what is wrong with it.
            missing = []
        if missing:
            raise CompileError(
                f"{self.name}: its weights are in the file {missing[0]!r}, and a model in memory has no "
                "folder; give the model's path, or load it with its external data"
            )
        return path


def _serialised(model: Any, folder: Path) -> bytes:
    from google.protobuf.message import EncodeError  # type: ignore[import-untyped]

    if sum(math.prod(tensor.dims) for tensor in model.graph.initializer) > _MOST_INLINE_ELEMENTS:
        model = _with_weights_outside(model, folder)
    try:
        return bytes(model.SerializeToString())
    except (EncodeError, ValueError) as error:
        raise CompileError(
            f"cannot write the model ({error}); if it exceeds protobuf's 2 GiB, save it with "
            "onnx.save(model, path, save_as_external_data=True, convert_attribute=True) and give the path"
        ) from None


def _copy_fields(source: Any, target: Any, but: str) -> None:
    for field in source.DESCRIPTOR.fields:
        if field.name == but:
            continue
        value = getattr(source, field.name)
        if hasattr(value, "extend"):
            getattr(target, field.name).extend(value)
        elif source.HasField(field.name) and field.message_type:
            getattr(target, field.name).CopyFrom(value)
        elif source.HasField(field.name):
            setattr(target, field.name, value)


def _with_weights_outside(model: Any, folder: Path) -> Any:
    """Unlike onnx.save, this leaves the user's model as it is, and holds one tensor's copy at a time."""
    light = type(model)()
    _copy_fields(model, light, but="graph")
    _copy_fields(model.graph, light.graph, but="initializer")
    with (folder / _WEIGHTS).open("wb") as weights:
        for tensor in model.graph.initializer:
            data = tensor.raw_data
            if len(data) < _LEAST_EXTERNAL_BYTES:
                light.graph.initializer.append(tensor)
                continue
            stub = light.graph.initializer.add()
            _copy_fields(tensor, stub, but="raw_data")
            stub.data_location = stub.EXTERNAL
            del stub.external_data[:]
            weights.write(bytes(-weights.tell() % _ALIGNMENT))
            for key, value in ("location", _WEIGHTS), ("offset", weights.tell()), ("length", len(data)):
                stub.external_data.add(key=key, value=str(value))
            weights.write(data)
    return light
