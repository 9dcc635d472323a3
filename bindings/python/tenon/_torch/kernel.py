"""Runs a pure graph of ATen operators as compiled code."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
import torch
from torch.export import Dim
from torch.fx import GraphModule, Node
from torch.utils._python_dispatch import _disable_current_modes

from tenon._api import compile_origin
from tenon._errors import CompileError, InputError, warn
from tenon._origin import Origin
from tenon._source import Source
from tenon._torch import exporting, operations, translation
from tenon._torch.freezing import Freezer
from tenon._torch.settings import Settings
from tenon._torch.tensors import as_tensor, digest_of
from tenon._torch.translation import Translation

Run = Callable[[Sequence[Any]], Sequence[torch.Tensor]]

_NAME = "a graph of torch.compile"
_MOST_VARIANTS = 8


@contextmanager
def _outside_the_call() -> Iterator[None]:
    """Compiling happens within a call, whose modes the graph has already taken account of."""
    with (
        _disable_current_modes(),
        torch.inference_mode(False),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
    ):
        yield


def _check_supported(graph: GraphModule, arguments: Sequence[Any]) -> None:
    traced = [node.meta.get("val") for node in graph.graph.nodes]
    for value in (*arguments, *traced):
        if isinstance(value, torch.Tensor) and (not value.is_cpu or value.layout != torch.strided):
            raise CompileError(
                f"{_NAME} has a {value.layout} tensor on {value.device}, not a dense one on the CPU"
            )
    if found := operations.first_of(graph, operations.is_training):
        raise CompileError(f"{_NAME} has {found} in training mode; call eval() on the module")
    if found := operations.first_of(graph, operations.is_random):
        raise CompileError(f"{_NAME} has {found}, whose random numbers must be PyTorch's")
    operations.refuse_mistranslated(graph, _NAME)


def _dynamic_axes(traced: Any) -> Any:
    if not isinstance(traced, torch.Tensor):
        return Dim.AUTO if isinstance(traced, torch.SymInt) else None
    return {axis: Dim.AUTO for axis, size in enumerate(traced.shape) if isinstance(size, torch.SymInt)}


def _sizes(arguments: Sequence[Any]) -> list[Any]:
    return [getattr(argument, "shape", argument) for argument in arguments]


def _is_table(weight: Node) -> bool:
    """A few rows of an embedding are read in a call, so freezing it would cost a check and gain nothing."""
    return all(
        user.target is torch.ops.aten.embedding.default and user.args[0] is weight for user in weight.users
    )


class _Template:
    """The graph with its weights as inputs. It is translated once, however many sets of weights it meets."""

    def __init__(self, graph: GraphModule, arguments: Sequence[Any]) -> None:
        _check_supported(graph, arguments)
        self.sizes = _sizes(arguments)
        examples = tuple(
            torch.empty(x.shape, dtype=x.dtype) if isinstance(x, torch.Tensor) else x for x in arguments
        )
        axes = tuple(_dynamic_axes(node.meta.get("val")) for node in graph.graph.find_nodes(op="placeholder"))
        program = exporting.capture(graph, _NAME, examples, {}, axes)
        program.example_inputs = None  # They are as large as the weights.
        self._translated = Translation(program, _NAME)
        if constant := next((leaf for leaf in self._translated.leaves if leaf.is_constant), None):
            raise CompileError(f"{_NAME} takes the number {constant.value!r}, which the exporter would fix")
        digest = self._translated.graph_digest()
        self.key = digest and f"torch.compile {digest} {self._translated.weights_digest()}"

    @functools.cached_property
    def proto(self) -> onnx.ModelProto:
        return ir.to_proto(self._translated.to_onnx())


class _Frozen(Source):
    name = _NAME

    def __init__(self, template: _Template, weights: dict[int, torch.Tensor]) -> None:
        self._template, self._weights = template, weights

    def key(self) -> str | None:
        return self._template.key and f"{self._template.key} {digest_of(self._weights)}"

    def write(self, folder: Path) -> Path:
        model = ir.from_proto(self._template.proto)
        inputs = list(model.graph.inputs)
        for position, weight in self._weights.items():
            value = inputs[position]
            model.graph.inputs.remove(value)
            value.const_value = ir.tensor(weight.detach(), name=value.name)
            value.shape = ir.Shape(weight.shape)
            model.graph.register_initializer(value)
        return translation.save(model, folder)


class Kernel:
    def __init__(self, graph: GraphModule, weights: set[str], settings: Settings, number: int = 1) -> None:
        """`weights` names the inputs that are parameters or buffers, and that the graph does not write to."""
        self._graph, self._weights, self._settings, self._number = graph, weights, settings, number
        self._lock = threading.Lock()
        self._next: Kernel | None = None
        self._template: _Template | None = None
        self._in_pytorch = False
        positions = [
            position
            for position, node in enumerate(graph.graph.find_nodes(op="placeholder"))
            if node.name in weights and _dynamic_axes(node.meta.get("val")) == {} and not _is_table(node)
        ]
        self._freezer = Freezer(positions, self._build, trust_versions=not settings.check_weights)

    def run(self, *arguments: Any) -> Sequence[torch.Tensor]:
        if (compiled := self._compiled_for(arguments)) is None:
            return [result.contiguous() for result in self._graph.forward(*arguments)]
        try:
            return compiled(arguments)
        except InputError:
            assert self._template
            if _sizes(arguments) == self._template.sizes:
                raise
        # The exporter can assume more of the sizes than Dynamo did, as that a pool's windows are all alike.
        self._next = self._next or Kernel(self._graph, self._weights, self._settings, self._number + 1)
        return self._next.run(*arguments)

    def _compiled_for(self, arguments: Sequence[Any]) -> Run | None:
        """None if PyTorch must run the graph."""
        if self._in_pytorch:
            return None
        try:
            if self._number > _MOST_VARIANTS:
                raise CompileError(f"{_NAME} needs more than {_MOST_VARIANTS} variants for its sizes")
            with self._lock:
                if self._template is None:
                    with _outside_the_call():
                        self._template = _Template(self._graph, arguments)
                return self._freezer.model_for(arguments)
        except CompileError as error:
            if not self._settings.fallback:
                raise
            warn(f"PyTorch runs what Tenon cannot: {error}")
            self._in_pytorch = True
            return None

    def _build(self, weights: dict[int, torch.Tensor], may_last: bool) -> Run:
        assert self._template
        with _outside_the_call():
            origin = Origin(_Frozen(self._template, weights))
            model = compile_origin(origin, self._settings.compiler, self._settings.cache and may_last)
        # Only the loaded code is kept, and not the source with its weights.
        run = model._load()
        positions = [
            position for position in range(len(model.inputs) + len(weights)) if position not in weights
        ]

        def call(arguments: Sequence[Any]) -> list[torch.Tensor]:
            results = run(tuple(arguments[position] for position in positions))
            return [as_tensor(results)] if isinstance(results, np.ndarray) else list(map(as_tensor, results))

        return call
