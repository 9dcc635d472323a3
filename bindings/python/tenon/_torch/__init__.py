"""PyTorch as a source of models, and Tenon as a back end of `torch.compile`.

This file and `arguments` do not import torch, so a pickled model loads without it.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

from tenon._errors import CompileError
from tenon._source import Source


def require_packages() -> None:
    if missing := [name for name in ("torch", "onnx", "onnxscript") if find_spec(name) is None]:
        raise CompileError(
            f"compiling a PyTorch model needs {' and '.join(missing)}; run `pip install {' '.join(missing)}`"
        )


def source_of(model: Any, example_inputs: Any, example_kwargs: Any, dynamic_shapes: Any) -> Source:
    """`model` is a module, a function of tensors, or an `ExportedProgram`."""
    require_packages()
    from tenon._torch import source

    return source.source_of(model, example_inputs, example_kwargs, dynamic_shapes)
