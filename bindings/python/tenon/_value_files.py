"""Passes values to and from the program: as .npy files where NumPy can, and otherwise in ONNX's .pb files."""

from __future__ import annotations

from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ._errors import Error
from ._ports import Port, is_optional, is_sequence
from ._program import Command


def _onnx() -> ModuleType:
    try:
        import onnx.numpy_helper
    except ImportError:
        raise Error(
            "passing sequences, optionals and types that NumPy lacks needs `pip install onnx`"
        ) from None
    return onnx


def fits_npy(dtype: np.dtype[Any]) -> bool:
    return dtype.type.__module__ == "numpy"


def write_value(command: Command, called: str, value: Any, port: Port | None = None) -> Path:
    """`value` is an array, or with a port also a list of them or None."""
    if isinstance(value, np.ndarray) and fits_npy(value.dtype):
        path = command.new_path("array.npy", called)
        np.save(path, value.astype(value.dtype.newbyteorder("="), order="C", copy=False), allow_pickle=False)
        return path
    onnx = _onnx()
    if isinstance(value, list):
        message = onnx.SequenceProto(
            elem_type=onnx.SequenceProto.TENSOR, tensor_values=map(onnx.numpy_helper.from_array, value)
        )
    else:
        message = None if value is None else onnx.numpy_helper.from_array(value)
    if port and is_optional(port):
        message = onnx.OptionalProto(**{"sequence_value" if is_sequence(port) else "tensor_value": message})
    path = command.new_path("value.pb", called)
    path.write_bytes(message.SerializeToString())
    return path


def read_value(path: Path, port: Port) -> Any:
    if path.suffix != ".pb":
        return np.load(path, allow_pickle=False)
    onnx = _onnx()
    if is_optional(port):
        optional = onnx.OptionalProto.FromString(path.read_bytes())
        field = "sequence_value" if is_sequence(port) else "tensor_value"
        if not optional.HasField(field):
            return None
        message = getattr(optional, field)
    else:
        message = (onnx.SequenceProto if is_sequence(port) else onnx.TensorProto).FromString(
            path.read_bytes()
        )
    if is_sequence(port):
        return [onnx.numpy_helper.to_array(item).copy() for item in message.tensor_values]
    return onnx.numpy_helper.to_array(message).copy()
