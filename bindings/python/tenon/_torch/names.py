"""Names ONNX nodes, and the tensors that they give, after the modules that they came from.

The main node of a module with no submodules has its path, as in `layer1.0.conv1`. Any other node adds its
operation, as in `layer1.0/add`. A name that comes again is counted: `layer1.0.relu#2`.
"""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

import onnx_ir as ir
import torch

#: The attribute of the wrapper that holds a module whose method is compiled.
OWNER = "_tenon_owner"
_MAIN_OPERATORS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "LSTM", "GRU", "RNN", "InstanceNormalization"}


def _tidy(path: str) -> str:
    """Dynamo gives a module's path as Python code, such as `L['self']._modules['layer1'][0]`."""
    path = re.sub(r"\._modules\b|getattr\(|\)", "", path)
    path = re.sub(r"\['?([^]']*)'?\]|, '([^']*)'", lambda found: f".{found[1] or found[2]}", path)
    return re.sub(rf"^(L\.self|L|{OWNER})(\.|$)", "", path)


def module_of(node: torch.fx.Node) -> str:
    stack = node.meta.get("nn_module_stack")
    return _tidy(next(reversed(stack.values()))[0]) if stack else ""


def _origin(node: ir.Node) -> tuple[str, str]:
    """The module's path and PyTorch's name for the operation."""
    *scopes, operation = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "['']"))
    return _tidy(scopes[-1]) if scopes else "", re.sub(r"_\d+$", "", operation) or node.op_type


class UniqueNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = Counter(taken)

    def take(self, name: str) -> str:
        self._counts[name] += 1
        return name if self._counts[name] == 1 else self.take(f"{name}#{self._counts[name]}")


def name_nodes(graph: ir.Graph, value_names: UniqueNames) -> None:
    """Also drops the exporter's notes, which hold paths of the user's files."""
    nodes = list(ir.traversal.RecursiveGraphIterator(graph))
    origins = {node: _origin(node) for node in nodes}
    parents = {path[: dot.start()] for path, _ in origins.values() for dot in re.finditer(r"\.", path)}
    node_names = UniqueNames()
    for path, run in groupby(nodes, lambda node: origins[node][0]):
        group = list(run)
        is_leaf = path and path not in parents
        main = next((node for node in group if node.op_type in _MAIN_OPERATORS), group[-1])
        # Of the nodes of one operation, the last gives its result, and so has first claim to its name.
        last = {origins[node][1]: node for node in group}
        for node in group:
            operation = origins[node][1]
            step = operation if last[operation] is node else f"{operation}/{node.op_type}"
            node.name = node_names.take(path if is_leaf and node is main else f"{path}/{step}".lstrip("/"))
            node.metadata_props.clear()
            for value in node.outputs:
                if value.name:
                    value.name = value_names.take(node.name)
