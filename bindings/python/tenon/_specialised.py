"""Compiles an ONNX model for the shapes of each call, where it cannot be compiled once for all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ._api import compile_origin
from ._model import Model
from ._onnx import Declared
from ._origin import Origin

_MODELS_KEPT = 16

_Shapes = tuple[tuple[str, tuple[int, ...]], ...]


def shape_of(value: Any) -> tuple[int, ...]:
    return tuple(value.shape if hasattr(value, "shape") else np.shape(value))


def _shape_given(declared: Declared, value: Any) -> tuple[int, ...] | None:
    """The items of a sequence may differ in shape, so they settle only a rank that the model leaves open."""
    is_sequence = "seq(" in declared.type
    if declared.shape is not None and (is_sequence or value is None):
        return None
    items = [] if value is None else value if is_sequence else [value]
    return max(map(shape_of, items), key=len, default=(0,))


class Specialised:
    def __init__(
        self, origin: Origin, inputs: Sequence[Declared], options: Mapping[str, Any], cache: bool
    ) -> None:
        def compile_for(shapes: _Shapes) -> Model:
            return compile_origin(origin, {**options, "shape": dict(shapes)}, cache)

        self._inputs = inputs
        self._compile_for = lru_cache(_MODELS_KEPT)(compile_for)

    def model_for(self, feed: Mapping[str, Any]) -> Model:
        shapes = (
            (declared.name, _shape_given(declared, feed.get(declared.name))) for declared in self._inputs
        )
        return self._compile_for(tuple((name, shape) for name, shape in shapes if shape is not None))
