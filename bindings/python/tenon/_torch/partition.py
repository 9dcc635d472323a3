"""Splits a pure graph into the part that computes and the part that PyTorch must do itself.

Tenon returns fresh, row-major tensors, but a caller may rely on a result's strides, or on its sharing memory
with an input or another result. So the views at the end of the graph stay with PyTorch, where they cost no
copy, and so do Python numbers and assertions.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from tenon._torch.operations import memory_order

aten = torch.ops.aten


def _stays_outside(node: Node) -> bool:
    if node.op != "call_function":
        return True
    if node.target is operator.getitem:
        return _stays_outside(node.all_input_nodes[0])
    return getattr(node.target, "is_view", False) or not isinstance(
        node.meta.get("val"), torch.Tensor | list | tuple
    )


def _reached(ends: Iterable[Node], passes: Callable[[Node], bool]) -> set[Node]:
    """The ends, and all that they read by way of nodes that pass the test."""
    found, pending = set(), list(ends)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.all_input_nodes if passes(node) else []
    return found


def _size_of(number: Node, placeholders: list[Node]) -> tuple[Node, int] | None:
    """An input and an axis whose extent is this symbolic number."""
    if isinstance(value := number.meta.get("val"), torch.SymInt):
        for node in placeholders:
            for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ())):
                if isinstance(size, torch.SymInt) and size.node.expr == value.node.expr:
                    return node, axis
    return None


def _inner_graph(module: GraphModule, results: list[Node]) -> tuple[GraphModule, list[Node]]:
    """Gives each result with its axes in the order of memory. Also returns the inputs that it takes."""
    needed = _reached(results, lambda _: True)
    placeholders = module.graph.find_nodes(op="placeholder")
    sizes = {node: size for node in placeholders if node in needed and (size := _size_of(node, placeholders))}
    needed |= {tensor for tensor, _ in sizes.values()}
    inputs = [node for node in placeholders if node in needed and node not in sizes]

    graph = Graph()
    copies = {node: graph.node_copy(node) for node in inputs}
    for node, (tensor, axis) in sizes.items():
        copies[node] = graph.call_function(aten.sym_size.int, (copies[tensor], axis))
    for node in module.graph.nodes:
        if node in needed and node.target in (aten.detach.default, aten.alias.default):
            copies[node] = copies[node.all_input_nodes[0]]
        elif node in needed and node not in copies:
            copies[node] = graph.node_copy(node, copies.__getitem__)
            if node.target in (aten.view.default, aten._unsafe_view.default):  # They suit only some strides.
                copies[node].target = aten.reshape.default
    orders = [(copies[node], memory_order(node.meta["val"])) for node in results]
    graph.output([graph.call_function(aten.permute.default, pair) if pair[1] else pair[0] for pair in orders])
    return GraphModule(module, graph), inputs


def partition(module: GraphModule, compile_inner: Callable[[GraphModule], Callable[..., Any]]) -> GraphModule:
    """A graph like `module`, in which one call stands for all the computation."""
    nodes = list(module.graph.nodes)
    ends = [
        node
        for node in nodes
        if node.op in ("placeholder", "output") or (not node.users and _stays_outside(node))
    ]
    outside = _reached(ends, _stays_outside)
    results = [node for node in nodes if node in outside and not _stays_outside(node)]
    if not results:
        return module
    inner, inputs = _inner_graph(module, results)

    graph = Graph()
    copies = {node: graph.node_copy(node) for node in nodes if node.op == "placeholder"}
    run = compile_inner(inner)

    def compiled(*arguments: Any) -> Any:  # FX can name a function in its code, but not a method.
        return run(*arguments)

    call = graph.call_function(compiled, tuple(copies[node] for node in inputs))
    for index, node in enumerate(results):
        copies[node] = graph.call_function(operator.getitem, (call, index))
        if order := memory_order(node.meta["val"]):
            inverse = [order.index(axis) for axis in range(len(order))]
            copies[node] = graph.call_function(aten.permute.default, (copies[node], inverse))
    for node in nodes:
        if node in outside and node not in copies:
            copies[node] = graph.node_copy(node, copies.__getitem__)
    return GraphModule(module, graph)
