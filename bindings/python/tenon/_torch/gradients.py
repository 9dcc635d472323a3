"""Lets a compiled graph run while autograd is on, and makes any backward pass through it an error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch.autograd import forward_ad
from torch.fx import GraphModule, Node

from tenon._errors import Error


def refuse(*_: object) -> NoReturn:
    raise Error(
        'torch.compile(backend="tenon") is for inference, and computes no gradients. Train with the module '
        "itself or with another back end. If the compiled part is frozen, call it under torch.no_grad()"
    )


class _NoBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, results: list[torch.Tensor], count: int, *sources: torch.Tensor) -> Any:
        """The first `count` sources were written to. The results, in a list, are hidden from autograd."""
        ctx.mark_dirty(*sources[:count])
        return (*(result.detach() for result in results), *sources[:count])

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> NoReturn:
        refuse()


def _traced(node: Any) -> Any:
    return node.meta.get("example_value") if isinstance(node, Node) else None


def _needs_gradient(node: Any) -> bool:
    return isinstance(_traced(node), torch.Tensor) and _traced(node).requires_grad


def _detach(graph: GraphModule, placeholders: Sequence[Node]) -> None:
    """AOTAutograd then traces no backward pass, and keeps no activations for one."""
    with graph.graph.inserting_before(next(node for node in graph.graph.nodes if node.op != "placeholder")):
        for node in placeholders:
            users = list(node.users)
            detached = graph.graph.call_method("detach", (node,))
            for user in users:
                user.replace_input_with(node, detached)
    graph.recompile()


def without_gradients(
    graph: GraphModule, compile_graph: Callable[[], Callable[..., Any]]
) -> Callable[..., Any]:
    """Changes Dynamo's graph, and then compiles it."""
    placeholders = graph.graph.find_nodes(op="placeholder")
    tracked = [index for index, node in enumerate(placeholders) if _needs_gradient(node)]
    outputs: Any = graph.graph.output_node().args[0]
    derived = [index for index, node in enumerate(outputs) if _needs_gradient(node)]
    # A leaf that needs a gradient can only have been written to with autograd off.
    writable = [index for index in tracked if not _traced(placeholders[index]).is_leaf]
    if derived or writable:
        _detach(graph, [placeholders[index] for index in tracked])
    compiled = compile_graph()

    def run(*arguments: Any) -> Sequence[Any]:
        if forward_ad._current_level >= 0:
            refuse()
        if not derived and not writable:
            return compiled(*arguments)  # type: ignore[no-any-return]
        versions = {index: arguments[index]._version for index in writable}
        results = list(compiled(*arguments))
        written = [arguments[index] for index in writable if arguments[index]._version != versions[index]]
        sources = [*written, *(arguments[index] for index in tracked)]
        with torch.enable_grad():
            marked = _NoBackward.apply([results[index] for index in derived], len(written), *sources)  # type: ignore[no-untyped-call]
        for index, result in zip(derived, marked, strict=False):
            results[index] = result
        return results

    return run
