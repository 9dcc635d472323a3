"""The leaves of an exported program's arguments and results, and their names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.utils import _pytree as pytree

from tenon._errors import CompileError
from tenon._torch.arguments import KeyPath, path_text


@dataclass(frozen=True)
class Leaf:
    path: KeyPath
    #: A fake tensor, a symbolic number, or the constant itself.
    value: Any
    is_constant: bool

    @property
    def name(self) -> str:
        return path_text(self.path)


def plain_path(keys: pytree.KeyPath) -> KeyPath:
    def plain(key: Any) -> Any:
        if isinstance(key, pytree.SequenceKey):
            return key.idx
        return key.key if isinstance(key, pytree.MappingKey) else key.name

    return tuple(map(plain, keys))


def _paths(structure: pytree.TreeSpec) -> list[KeyPath]:
    # A ModelOutput looks into its fields as it is built, so the stand-ins must be tensors.
    tree = pytree.tree_unflatten([torch.empty(0)] * structure.num_leaves, structure)
    try:
        return [plain_path(keys) for keys, _ in pytree.tree_leaves_with_path(tree)]
    except ValueError:  # A class that was registered without names for its fields.
        return _paths_by_position(structure)


def _paths_by_position(structure: pytree.TreeSpec) -> list[KeyPath]:
    if structure.is_leaf():
        return [()]
    children, keys = structure.children(), structure.context
    if not (isinstance(keys, list) and len(keys) == len(children)):
        keys = range(len(children))
    pairs = zip(keys, children, strict=True)
    return [(key, *path) for key, child in pairs for path in _paths_by_position(child)]


def _leaves(program: ExportedProgram, paths: list[KeyPath], arguments: list[Any]) -> list[Leaf]:
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    leaves = [
        Leaf(path, argument.value, True)
        if isinstance(argument, ConstantArgument)
        else Leaf(path, values[argument.name], False)
        for path, argument in zip(paths, arguments, strict=True)
    ]
    for leaf in leaves:
        if isinstance(leaf.value, torch.Tensor) and leaf.value.is_complex():
            raise CompileError(f"'{leaf.name}' is complex; pass it through torch.view_as_real")
    return leaves


def parameters_of(program: ExportedProgram) -> list[str]:
    """The names of the arguments that the program was traced with: the positional ones, then the others."""
    positional, named = program.call_spec.in_spec.children()
    signature = program.module_call_graph[0].signature
    names = signature.forward_arg_names if signature else None
    count = positional.num_children
    return [*(names[:count] if names else (f"input_{index}" for index in range(count))), *named.context]


def inputs_of(program: ExportedProgram) -> list[Leaf]:
    names = parameters_of(program)
    paths = [
        (key if is_named else names[key], *rest) for is_named, key, *rest in _paths(program.call_spec.in_spec)
    ]
    specs = program.graph_signature.input_specs
    return _leaves(program, paths, [spec.arg for spec in specs if spec.kind == InputKind.USER_INPUT])


def outputs_of(program: ExportedProgram) -> list[Leaf]:
    """Without those that are None."""
    paths = [
        path if path and isinstance(path[0], str) else ("output", *path)
        for path in _paths(program.call_spec.out_spec)
    ]
    specs = program.graph_signature.output_specs
    leaves = _leaves(program, paths, [spec.arg for spec in specs if spec.kind == OutputKind.USER_OUTPUT])
    return [leaf for leaf in leaves if not (leaf.is_constant and leaf.value is None)]
