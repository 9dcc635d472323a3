"""A module, a function or an `ExportedProgram` as a source, with eager PyTorch as its judge."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from tenon._errors import CompileError, warn
from tenon._source import Judge, Source
from tenon._torch import exporting, operations, ports, translation
from tenon._torch.arguments import Arguments
from tenon._torch.examples import Examples
from tenon._torch.names import OWNER
from tenon._torch.tensors import as_tensor
from tenon._torch.translation import Translation


@contextmanager
def _inference(module: torch.nn.Module) -> Iterator[None]:
    """Sets the flags directly, since a module's own `train` may do what cannot be undone."""
    with exporting.TRACING, torch.no_grad(), ExitStack() as undo:
        for part in module.modules():
            undo.callback(setattr, part, "training", part.training)
            part.training = False
        # The fast path of PyTorch's transformer layers is never traced, and gives zeros for padding tokens.
        undo.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)
        yield


def _as_module(function: Callable[..., Any]) -> torch.nn.Module:
    module = torch.nn.Module().eval()
    module.forward = function
    if isinstance(owner := getattr(function, "__self__", None), torch.nn.Module):
        module.add_module(OWNER, owner)
    return module


class ProgramSource(Source):
    def __init__(self, translated: Translation, module: torch.nn.Module | None) -> None:
        """`module` is what the program was traced from, if that is known."""
        self.name = translated.name
        self._translated, self._module = translated, module
        self._check_operations()
        self._weights = translated.weights_digest()
        self.judge = Judge("PyTorch", self._run_eagerly)
        program, leaves = translated.program, translated.leaves
        if program.example_inputs:
            args, kwargs = program.example_inputs
            named = {key: kwargs[key] for key in program.call_spec.in_spec.child(1).context}
            pairs = zip(leaves, pytree.tree_leaves((args, named)), strict=True)
            self.examples = [torch.as_tensor(value).detach() for leaf, value in pairs if not leaf.is_constant]
        if any(leaf.is_constant or len(leaf.path) > 1 for leaf in leaves):
            self.flatten = Arguments(
                tuple(ports.parameters_of(program)),
                tuple(leaf.path for leaf in translated.inputs),
                {leaf.path: leaf.value for leaf in leaves if leaf.is_constant},
            )

    def key(self) -> str | None:
        graph = self._translated.graph_digest()
        return graph and f"pytorch {graph} {self._weights}"

    def write(self, folder: Path) -> Path:
        if self._has_changed():
            raise CompileError(
                f"the weights of {self.name} have changed since it was compiled; compile it again"
            )
        return translation.save(self._translated.to_onnx(), folder)

    def _has_changed(self) -> bool:
        return self._translated.weights_digest() != self._weights

    def _check_operations(self) -> None:
        graph = self._translated.program.graph_module
        if found := operations.first_of(graph, operations.is_training):
            raise CompileError(
                f"{self.name} has {found} in training mode, and Tenon compiles for inference. Call eval() on "
                "the module before it is traced, and pass training=self.training to functions such as dropout"
            )
        operations.refuse_mistranslated(graph, self.name)
        if found := operations.first_of(graph, operations.is_random):
            warn(f"{self.name} draws random numbers with {found}; the compiled model's will not be PyTorch's")

    def _run_eagerly(self, arrays: list[NDArray[Any]]) -> list[Any]:
        if self._has_changed():
            warn(f"the weights of {self.name} have changed since it was compiled")
        program, given = self._translated.program, iter(arrays)

        def argument(leaf: ports.Leaf) -> Any:
            if leaf.is_constant:
                return leaf.value
            array = np.array(next(given))  # A copy, since the module may write to it.
            return as_tensor(array) if isinstance(leaf.value, torch.Tensor) else array.item()

        args, kwargs = pytree.tree_unflatten(
            map(argument, self._translated.leaves), program.call_spec.in_spec
        )
        module = program.module() if self._module is None else self._module
        with _inference(module):
            results = pytree.tree_leaves(module(*args, **kwargs))
        return [
            result.detach().contiguous() if isinstance(result, torch.Tensor) else np.array(result)
            for result in results
            if result is not None
        ]


def source_of(model: Any, example_inputs: Any, example_kwargs: Any, dynamic_shapes: Any) -> Source:
    if isinstance(model, ExportedProgram):
        if any(given is not None for given in (example_inputs, example_kwargs, dynamic_shapes)):
            raise CompileError(
                "an ExportedProgram has its own example inputs and dynamic shapes; give them to torch.export"
            )
        return ProgramSource(Translation(model, "the exported program"), None)
    if not callable(model):
        raise TypeError(f"a PyTorch model is a module, a function or a program, not a {type(model).__name__}")
    if isinstance(model, type):
        raise CompileError(f"{model.__name__} is a class; give an instance of it")
    if isinstance(model, torch.jit.ScriptModule):
        raise CompileError("torch.export cannot trace TorchScript; give the module that it was made from")

    model = getattr(model, "_orig_mod", model)  # What torch.compile was given.
    module = model if isinstance(model, torch.nn.Module) else _as_module(model)
    name = getattr(model, "__name__", type(model).__name__)
    examples = Examples(module, name, example_inputs, example_kwargs)
    axes = examples.dynamic_axes(dynamic_shapes)
    if any(part.training for part in module.modules()):
        warn(
            f"{name} is in training mode; it is compiled as it runs after eval(), and is itself left as it is"
        )
    with _inference(module):
        shapes = examples.shapes_for_export(axes)
        program = exporting.capture(module, name, examples.args, examples.kwargs, shapes)
    axis_names = [
        {axis: text for axis, dim in dims.items() if isinstance(text := getattr(dim, "__name__", dim), str)}
        for dims, leaf in zip(axes, ports.inputs_of(program), strict=True)
        if not leaf.is_constant
    ]
    return ProgramSource(Translation(program, name, axis_names), module)
