"""Keeps the conditions on dynamic dimensions under which a program was traced.

PyTorch's ONNX exporter drops them, so a model that branched on a size would give wrong answers for other
sizes. Here each becomes a few ONNX nodes that fail when it is false, and so travels with the artefact.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import reduce

import numpy as np
import onnx_ir as ir
import sympy
import torch
from torch.export import ExportedProgram
from torch.utils._sympy.printers import PythonPrinter

from tenon._errors import warn
from tenon._torch.ports import Leaf

_OPERATORS: dict[object, str] = {
    ast.Add: "Add",
    ast.Sub: "Sub",
    ast.Mult: "Mul",
    ast.Mod: "Mod",
    ast.Pow: "Pow",
    ast.Eq: "Equal",
    ast.Lt: "Less",
    ast.LtE: "LessOrEqual",
    ast.Gt: "Greater",
    ast.GtE: "GreaterOrEqual",
    ast.And: "And",
    ast.Or: "Or",
    ast.Not: "Not",
    ast.USub: "Neg",
    "min": "Min",
    "max": "Max",
    "abs": "Abs",
}


def _extents(inputs: list[Leaf]) -> dict[str, sympy.Expr]:
    """Each dynamic size or number, by the code that reads it."""
    sizes = {f"inputs[{index}]": leaf.value for index, leaf in enumerate(inputs)}
    for code, value in list(sizes.items()):
        sizes |= {f"{code}.size()[{axis}]": size for axis, size in enumerate(getattr(value, "shape", ()))}
    return {code: size.node.expr for code, size in sizes.items() if isinstance(size, torch.SymInt)}


def _roots(extents: dict[str, sympy.Expr]) -> dict[sympy.Expr, sympy.Symbol]:
    """For each symbol, the code that finds it. A derived dimension is a multiple of one, plus an offset."""
    roots = {}
    for code, extent in sorted(extents.items(), key=lambda item: not item[1].is_Symbol):
        offset, term = extent.as_coeff_Add()
        factor, root = term.as_coeff_Mul()
        if root.is_Symbol and root not in roots:
            text = code if extent == root else f"(({code} - {offset}) // {factor})"
            roots[root] = sympy.Symbol(text, integer=True)
    return roots


def _declared_conditions(program: ExportedProgram, inputs: list[Leaf]) -> Iterator[str]:
    """The dimensions' ranges, the relations between them, and what the program asserts of them."""
    extents = _extents(inputs)
    roots, write = _roots(extents), PythonPrinter().doprint
    for code, extent in extents.items():
        if bounds := program.range_constraints.get(extent):
            if bounds.lower > 2:  # That is the default, which PyTorch's own checks do not enforce either.
                yield f"{code} >= {bounds.lower}"
            if bounds.upper.is_Integer:
                yield f"{code} <= {bounds.upper}"
        if extent.free_symbols <= roots.keys() and (value := write(extent.xreplace(roots))) != code:
            yield f"{code} == {value}"
    if (
        extents
        and (mode := torch._guards.detect_fake_mode([leaf.value for leaf in inputs]))
        and mode.shape_env
    ):
        for assertion in mode.shape_env.deferred_runtime_asserts.get(None, ()):
            if assertion.expr.free_symbols <= roots.keys():
                yield write(assertion.expr.xreplace(roots))


def _traced_conditions(program: ExportedProgram, inputs: list[Leaf]) -> list[str]:
    """Those that the model's code tested. PyTorch keeps them as Python, in terms of `forward`'s locals."""
    spellings = {}
    for index, leaf in enumerate(inputs):
        name, *keys = leaf.path
        starts = [f"L[{name!r}]", f"L['kwargs'][{name!r}]"]
        if collected := re.fullmatch(r"(.*)_(\d+)", name):  # By `*args`.
            starts.append(f"L[{collected[1]!r}][{collected[2]}]")
        for start in starts:
            spellings[start + "".join(f"[{key!r}]" for key in keys)] = f"inputs[{index}]"
            spellings[start + "".join(f".{key}" for key in keys)] = f"inputs[{index}]"
        spellings[f"L['flat_args'][{index}]"] = f"inputs[{index}]"
    pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    return [re.sub(pattern, lambda found: spellings[found[0]], code) for code in program._guards_code]


def conditions_of(program: ExportedProgram, inputs: list[Leaf]) -> list[str]:
    """Python expressions over `inputs[i]`, the leaves of the program's arguments."""
    if not inputs:
        return []
    return [*_declared_conditions(program, inputs), *_traced_conditions(program, inputs)]


class _Builder:
    """Gives each Python number as an ONNX tensor of one element."""

    def __init__(self, inputs: dict[int, ir.Value]) -> None:
        self._inputs = inputs
        self.nodes: list[ir.Node] = []

    def add(self, operator: str, *operands: ir.Value, **attributes: object) -> ir.Value:
        self.nodes.append(ir.node(operator, operands, attributes))  # type: ignore[arg-type]
        return self.nodes[-1].outputs[0]

    def constant(self, value: int) -> ir.Value:
        return self.add("Constant", value=ir.tensor(np.array([value])))

    def evaluate(self, node: ast.expr) -> ir.Value:
        """Raises KeyError for what it cannot express."""
        if found := re.fullmatch(r"inputs\[(\d+)\](?:\.size\(\)\[(\d+)\])?", ast.unparse(node)):
            value = self._inputs[int(found[1])]
            if found[2] is None:
                return self.add("Reshape", value, self.constant(1))
            return self.add("Shape", value, start=int(found[2]), end=int(found[2]) + 1)
        match node:
            case ast.Constant(int(number)):
                return self.constant(number)
            case ast.UnaryOp(operator, operand):
                return self.add(_OPERATORS[type(operator)], self.evaluate(operand))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._binary(type(operator), self.evaluate(left), self.evaluate(right))
            case ast.BoolOp(operator, operands):
                return reduce(lambda a, b: self._binary(type(operator), a, b), map(self.evaluate, operands))
            case ast.Call(ast.Name(function), operands):
                return self.add(_OPERATORS[function], *map(self.evaluate, operands))
        raise KeyError(ast.unparse(node))

    def _binary(self, operator: type, left: ir.Value, right: ir.Value) -> ir.Value:
        if operator is ast.NotEq:
            return self.add("Not", self.add("Equal", left, right))
        if operator is ast.FloorDiv:  # ONNX's division rounds towards zero.
            return self.add("Div", self.add("Sub", left, self.add("Mod", left, right)), right)
        return self.add(_OPERATORS[operator], left, right)


def _readable(condition: str, inputs: list[Leaf]) -> str:
    text = ast.unparse(ast.parse(condition, mode="eval")).replace(".size()[", ".shape[")
    return re.sub(r"inputs\[(\d+)\]", lambda found: inputs[int(found[1])].name, text)


def add_checks(graph: ir.Graph, conditions: list[str], inputs: list[Leaf]) -> None:
    """Puts the checks first in the graph, and makes its first output depend on them."""
    indices = [index for index, leaf in enumerate(inputs) if not leaf.is_constant]
    ending = graph.outputs[0].producer()
    assert ending is not None
    for number, condition in enumerate(conditions):
        builder = _Builder(dict(zip(indices, graph.inputs, strict=True)))
        try:
            holds = builder.evaluate(ast.parse(condition, mode="eval").body)
        except KeyError:
            warn(f"the model is right only if {_readable(condition, inputs)}, which Tenon cannot check")
            continue
        # An empty tensor if the condition holds, and otherwise one with a negative extent.
        extent = builder.add("Sub", builder.add("Cast", holds, to=ir.DataType.INT64), builder.constant(1))
        check = builder.add("ConstantOfShape", extent)
        builder.nodes[-1].name = f"traced only for {_readable(condition, inputs)}"
        like = builder.add("Cast", check, to=graph.outputs[0].dtype)
        result = ir.node("CastLike", [ending.inputs[0], like])
        for step, node in enumerate([*builder.nodes, result]):
            node.outputs[0].name = f"guard {number}.{step}"
        graph.insert_before(graph[0], builder.nodes)
        graph.insert_before(ending, result)
        ending.replace_input_with(0, result.outputs[0])
