"""The test cases that the onnx package ships, and what each is about."""

import re
from dataclasses import dataclass
from pathlib import Path

import onnx

DATA = Path(onnx.__file__).parent / "backend/test/data"
MODES = ("static", "dynamic", "constant")
RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


@dataclass(frozen=True)
class NodeCase:
    operators: frozenset[str]
    """Those under test. A case with a function's body written out counts for that function."""
    is_numeric: bool
    """It takes and gives only tensors of numbers or bools, and is neither random nor about training."""


def qualified(domain: str, operator: str) -> str:
    return f"{domain}.{operator}" if domain else operator


def is_training(node: onnx.NodeProto) -> bool:
    return (
        "training" in node.domain
        or any(attribute.name == "training_mode" and attribute.i for attribute in node.attribute)
        or (node.op_type == "Dropout" and len(node.input) == 3)
    )


def is_numeric(graph: onnx.GraphProto) -> bool:
    types = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)}
    return types.isdisjoint({onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING}) and not any(
        node.op_type in RANDOM or is_training(node) for node in graph.node
    )


def node_cases() -> dict[str, NodeCase]:
    graphs = {path.parent.name: onnx.load(path).graph for path in sorted(DATA.glob("node/*/model.onnx"))}
    cases = {}
    for name, graph in graphs.items():
        subject = graphs.get(re.sub(r"_expanded(_ver\d+)?$", "", name), graph)
        operators = frozenset(qualified(node.domain, node.op_type) for node in subject.node)
        cases[name] = NodeCase(operators - {"Constant"} or operators, is_numeric(graph))
    return cases
