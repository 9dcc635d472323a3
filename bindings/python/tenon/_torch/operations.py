"""Questions about the operations of a traced graph, such as which of them belong to training."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

import torch
from torch.fx import GraphModule, Node, map_arg
from torch.fx.experimental.symbolic_shapes import guard_or_true, statically_known_true
from torch.nn import functional

from tenon._errors import CompileError
from tenon._torch.names import module_of


def graphs_in(module: GraphModule) -> list[GraphModule]:
    """With the bodies of its branches and loops."""
    return [part for part in module.modules() if isinstance(part, GraphModule)]


def calls_in(module: GraphModule) -> Iterator[Node]:
    return (node for part in graphs_in(module) for node in part.graph.nodes if node.op == "call_function")


def _arguments(node: Node) -> dict[str, Any]:
    if not isinstance(node.target, torch._ops.OpOverload):
        return {}
    declared = node.target._schema.arguments
    given = {argument.name: value for argument, value in zip(declared, node.args, strict=False)}
    return {argument.name: argument.default_value for argument in declared} | given | dict(node.kwargs)


def _dropout_rate(node: Node) -> Any:
    """None if the operation has no dropout."""
    arguments = _arguments(node)
    rate = arguments.get("p" if "dropout" in str(node.target) else "dropout", arguments.get("dropout_p"))
    return 0 if arguments.get("train", arguments.get("training")) is False else rate


def is_training(node: Node) -> bool:
    arguments = _arguments(node)
    uses_batch = arguments.get("training") or arguments.get("use_input_stats")
    return bool(_dropout_rate(node) or (uses_batch and arguments.get("running_mean") is not None))


def is_random(node: Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and _dropout_rate(node) != 0


def _described(node: Node) -> str:
    name = node.target.__name__ if inspect.isfunction(node.target) else str(node.target)
    return f"{name} in {place}" if (place := module_of(node)) else name


def first_of(module: GraphModule, test: Callable[[Node], bool]) -> str | None:
    """Describes the first operation that passes the test."""
    node = next(filter(test, calls_in(module)), None)
    return None if node is None else _described(node)


def hint(size: Any) -> int | None:
    """A size or stride as it was when traced, or None if it depends on data."""
    value: int | None = size.node.hint if isinstance(size, torch.SymInt) else size
    return value


def memory_order(tensor: torch.Tensor) -> list[int] | None:
    """A traced tensor's axes from the outermost in memory, or None if they are in their own order."""
    strides = [hint(stride) or 0 for stride in tensor.stride()]
    long = [axis for axis, size in enumerate(tensor.shape) if hint(size) != 1]
    if sorted(long, key=lambda axis: -strides[axis]) == long:
        return None
    return sorted(range(tensor.ndim), key=lambda axis: -strides[axis])


def _reads_layout(node: Node) -> bool:
    """Whether its result depends on how its operand lies in memory, which ONNX cannot say."""
    if "as_strided" not in str(node.target):
        return False
    operand = node.all_input_nodes[0].meta["val"]
    row_major = torch.empty([hint(size) or 1 for size in operand.shape], device="meta")
    steps = zip(operand.stride(), row_major.stride(), row_major.shape, strict=True)
    return hint(operand.storage_offset()) != 0 or any(hint(a) != b for a, b, size in steps if size > 1)


def _has_awkward_scale(node: Node) -> bool:
    """PyTorch ignores a scale if the size rounds to the same or double; the exporter, if it antialiases."""
    arguments, name = _arguments(node), str(node.target)
    if "upsample" not in name or arguments.get("align_corners"):
        return False
    scales = arguments.get("scale_factors") or [value for key, value in arguments.items() if "scales" in key]
    for scale, size in zip(scales, node.all_input_nodes[0].meta["val"].shape[2:], strict=False):
        if not isinstance(scale, float) or scale.is_integer():
            continue
        # A dynamic size must be safe throughout its range.
        if "_aa" in name and (isinstance(size, torch.SymInt) or not (size * scale).is_integer()):
            return True
        least = _least_size_for(scale, "nearest" in name)
        if not (least <= 2 or statically_known_true(size >= least) or statically_known_true(size <= 1)):
            return True
    return False


def _least_size_for(scale: float, is_nearest: bool) -> int:
    """Below this, a size times the scale rounds down to one for which PyTorch ignores the scale."""
    whole = math.floor(scale)
    if scale == whole or whole not in ((1, 2) if is_nearest else (1,)):
        return 0
    size = math.floor(1 / (scale - whole))
    while int(size * scale) == size * whole:
        size += 1
    return size


def ignores_its_scale(node: Node) -> bool:
    """For Dynamo's graph, as AOTAutograd decomposes `interpolate` into what always heeds the scale.

    Comparing a dynamic size has Dynamo trace again for one that gives the other answer.
    """
    if node.target not in (functional.interpolate, functional.upsample):
        return False
    traced = map_arg((node.args, node.kwargs), lambda operand: operand.meta["example_value"])
    given = inspect.signature(node.target).bind(*traced[0], **traced[1]).arguments
    scales, mode = given.get("scale_factor"), given.get("mode", "nearest")
    if scales is None or mode == "area" or given.get("align_corners") or given.get("recompute_scale_factor"):
        return False
    pairs = zip(
        scales if isinstance(scales, list | tuple) else repeat(scales), given["input"].shape[2:], strict=False
    )
    for scale, size in pairs:
        least = _least_size_for(float(scale), "nearest" in mode)
        if least > 2 and guard_or_true(size < least) and guard_or_true(size > 1):
            return True
    return False


def _mistranslated_use(node: Node) -> str | None:
    arguments = _arguments(node)
    if _reads_layout(node):
        return "on a tensor that is not contiguous"
    if _has_awkward_scale(node):
        return "with a scale_factor that may give no whole size"
    if arguments.get("divisor_override"):
        return "with divisor_override"
    return "with reduce='mean'" if arguments.get("reduce") == "mean" else None


def refuse_mistranslated(module: GraphModule, name: str) -> None:
    """Raises CompileError for what the exporter would take, and get wrong."""
    for node in calls_in(module):
        if how := _mistranslated_use(node):
            raise CompileError(
                f"{name} has {_described(node)} {how}, which PyTorch's ONNX exporter gets wrong"
            )
