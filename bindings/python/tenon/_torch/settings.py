"""The `options` of `torch.compile`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import onnx.parser
import torch

from tenon._api import compile as compile_model
from tenon._options import CompileOptions, checked

_OWN = ("cache", "fallback", "check_weights")
#: The compiler's other options name a model's inputs or layers, and Dynamo's graphs have no lasting names.
_FOR_COMPILER = ("threads", "precision", "cpu", "O", "opt_level", "winograd", "no_winograd", "tile_for")
#: They choose among Inductor's ways to be fast, and change no result.
_MODES = (None, "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")
_PROBE = '<ir_version: 10, opset_import: ["": 20]> probe (float[1] x) => (float[1] y) { y = Relu(x) }'


@dataclass(frozen=True)
class Settings:
    compiler: Mapping[str, Any]
    cache: bool = True
    #: Whether PyTorch runs, with a warning, a graph that Tenon cannot.
    fallback: bool = True
    #: Whether each call hashes the frozen weights, or trusts their version counters.
    check_weights: bool = True

    @staticmethod
    def parse(options: Mapping[str, Any] | None, mode: str | None) -> Settings:
        given = dict(options or {})
        if mode not in _MODES:
            raise ValueError(f"the tenon back end has no mode {mode!r}")
        if unknown := [name for name in given if name not in (*_OWN, *_FOR_COMPILER)]:
            known = ", ".join((*_FOR_COMPILER, *_OWN))
            raise TypeError(f"the tenon back end has no option {unknown[0]!r}; it has {known}")
        own = {name: given.pop(name) for name in _OWN if name in given}
        for name, value in own.items():
            if not isinstance(value, bool):
                raise TypeError(f"{name} must be True or False, and is {value!r}")
        compiler = checked("torch.compile", given, CompileOptions)
        if compiler.keys() - {"threads"}:
            # A bad value must fail here, and not pass later for a graph that Tenon cannot compile.
            compile_model(onnx.parser.parse_model(_PROBE), cache=own.get("cache", True), **compiler)
        # Dynamo compiles again when PyTorch's number of threads changes.
        return Settings(compiler | {"threads": compiler.get("threads") or torch.get_num_threads()}, **own)
