"""Example inputs and dynamic dimensions, from the forms that users give to those that torch.export takes."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.export import Dim, ShapesCollection
from torch.utils import _pytree as pytree

from tenon._errors import CompileError
from tenon._torch.arguments import KeyPath, path_text
from tenon._torch.ports import plain_path
from tenon._torch.tensors import as_tensor


def _own_copy(value: Any) -> Any:
    """The tracer would take a tensor that is given twice for one input, and a run may write to it."""
    if isinstance(value, np.ndarray):
        return as_tensor(value.copy())
    if not isinstance(value, torch.Tensor):
        return value
    if not value.is_cpu or value.layout != torch.strided:
        raise CompileError(
            f"an example input is a {value.layout} tensor on {value.device}; give dense tensors on the CPU"
        )
    return value.detach().clone(memory_format=torch.contiguous_format)


def _takes_by_name(signature: inspect.Signature, arguments: Mapping[Any, Any]) -> bool:
    try:
        signature.bind_partial(**arguments)
    except TypeError:
        return False
    return True


class Examples:
    """A private copy of one call of `forward`, with its named arguments in the order of the signature."""

    def __init__(self, module: torch.nn.Module, name: str, inputs: Any, named: Any) -> None:
        signature = inspect.signature(module.forward)
        if inputs is None and not named:
            raise CompileError(f"{name} needs example inputs, as in tenon.compile(module, (x,))")
        kwargs = dict(named or {})
        if isinstance(inputs, Mapping) and _takes_by_name(signature, inputs):
            inputs, kwargs = None, {**inputs, **kwargs}
        args = () if inputs is None else tuple(inputs) if type(inputs) in (tuple, list) else (inputs,)
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise CompileError(
                f"the example inputs do not fit {name}.forward({', '.join(signature.parameters)}): {error}. "
                "Give a tuple with one item for each argument"
            ) from None
        ordered = {key: kwargs[key] for key in signature.parameters if key in kwargs} | kwargs
        self._given = args, ordered
        self.args, self.kwargs = pytree.tree_map(_own_copy, self._given)
        self._module = module
        # Those that `*args` collects have no name.
        names = [p.name for p in signature.parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
        keys = [*names, *range(len(names), len(args))]
        self._arguments = dict(zip(keys, self.args, strict=False)) | self.kwargs

    def dynamic_axes(self, dynamic_shapes: Any) -> list[dict[int, Any]]:
        """For each leaf of the arguments, its dynamic axes, each with a name or a `Dim`."""
        if hasattr(dynamic_shapes, "dynamic_shapes"):  # A ShapesCollection or AdditionalInputs.
            dynamic_shapes = dynamic_shapes.dynamic_shapes(self._module, *self._given)
        if isinstance(dynamic_shapes, list | tuple):
            dynamic_shapes = dict(zip(self._arguments, dynamic_shapes, strict=False)) | dict(
                list(enumerate(dynamic_shapes))[len(self._arguments) :]
            )
        leaves = {plain_path(keys): leaf for keys, leaf in pytree.tree_leaves_with_path(self._arguments)}
        found: dict[KeyPath, dict[int, Any]] = {}
        _collect_axes(dynamic_shapes, (), leaves, found)
        return [found.get(path, {}) for path in leaves]

    def shapes_for_export(self, axes: list[dict[int, Any]]) -> ShapesCollection | None:
        shapes = ShapesCollection()  # type: ignore[no-untyped-call]
        for leaf, dims in zip(pytree.tree_leaves(self._arguments), axes, strict=True):
            if dims:
                shapes[leaf] = {
                    axis: Dim.DYNAMIC if isinstance(dim, str) else dim for axis, dim in dims.items()
                }
        return shapes if any(axes) else None


def _collect_axes(
    given: Any, path: KeyPath, leaves: dict[KeyPath, Any], found: dict[KeyPath, dict[int, Any]]
) -> None:
    if given is None:
        return
    leaf = leaves.get(path)
    is_branch = path not in leaves and any(known[: len(path)] == path for known in leaves)
    if not (isinstance(given, Mapping | list | tuple) and (is_branch or isinstance(leaf, torch.Tensor))):
        tensors = [path_text(known) for known, value in leaves.items() if isinstance(value, torch.Tensor)]
        place = f" for '{path_text(path)}'" if path else ""
        raise CompileError(
            f"dynamic_shapes has {given!r}{place}. It takes axes for any of the tensors "
            f"{', '.join(tensors)}, as in {{'x': {{0: 'batch'}}}}"
        )
    items = given if isinstance(given, Mapping) else dict(enumerate(given))
    if not isinstance(leaf, torch.Tensor):
        for key, item in items.items():
            _collect_axes(item, (*path, key), leaves, found)
        return
    for axis in items:
        if axis not in range(-leaf.ndim, leaf.ndim):
            raise CompileError(
                f"dynamic_shapes has the axis {axis!r} for '{path_text(path)}', which has {leaf.ndim} axes"
            )
    found[path] = {axis % leaf.ndim: dim for axis, dim in items.items() if dim is not None}
