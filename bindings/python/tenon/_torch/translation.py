"""One exported program: its digest, which is quick to find, and its ONNX form, which is not."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnx_ir as ir
import torch
from torch.export import ExportedProgram

from tenon._errors import CompileError, warn
from tenon._torch import exporting, guards, ports
from tenon._torch.names import UniqueNames, module_of, name_nodes
from tenon._torch.operations import calls_in, graphs_in, hint
from tenon._torch.tensors import digest_of, layout_of

#: The operators of any other namespace can be redefined without the graph showing it.
_FIXED_NAMESPACES = {"aten", "prims", "higher_order"}


@functools.cache
def _tools() -> list[str]:
    """All that decides how a program is translated."""
    own = [file.read_text() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return [torch.__version__, version("onnxscript"), version("onnx_ir"), *own]


def save(model: ir.Model, folder: Path) -> Path:
    path = folder / "model.onnx"
    ir.save(model, path, external_data="weights.bin")
    return path


class Translation:
    def __init__(
        self, program: ExportedProgram, name: str, axis_names: Sequence[dict[int, str]] = ()
    ) -> None:
        """`axis_names` has the names of each input's dynamic axes."""
        self.program, self.name = program, name
        self.leaves = ports.inputs_of(program)
        self.inputs = [leaf for leaf in self.leaves if not leaf.is_constant]
        self.outputs = ports.outputs_of(program)
        self._axis_names = list(axis_names) or [{} for _ in self.inputs]
        self._conditions = guards.conditions_of(program, self.leaves)
        if not self.outputs:
            raise CompileError(f"{name} returns no tensor")
        for leaf in self.outputs:
            if leaf.is_constant and not isinstance(leaf.value, int | float):
                raise CompileError(
                    f"{name} returns {leaf.value!r} as '{leaf.name}', which is no tensor or number"
                )

    def weights_digest(self) -> str:
        """Of the weights as they are now. The program shares them with its module."""
        weights = {**self.program.state_dict, **self.program.constants}
        for name, tensor in weights.items():
            if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout != torch.strided:
                raise CompileError(f"{self.name}: '{name}' is not a plain, dense tensor")
            if not tensor.is_cpu:
                raise CompileError(f"{self.name}: '{name}' is on {tensor.device}; move the module to the CPU")
        return digest_of(weights)

    def graph_digest(self) -> str | None:
        """Of all but the weights, or None if the graph does not say all that it computes."""
        module = self.program.graph_module
        if any(
            getattr(node.target, "namespace", "aten") not in _FIXED_NAMESPACES for node in calls_in(module)
        ):
            return None
        facts = [
            _tools(),
            [part.graph.python_code("self").src for part in graphs_in(module)],
            [module_of(node) for node in calls_in(module)],
            str(self.program.graph_signature),
            [(leaf.name, layout_of(leaf.value)) for leaf in (*self.leaves, *self.outputs)],
            # What the exporter assumes of dynamic sizes follows from their values in the example.
            [list(map(hint, getattr(leaf.value, "shape", [leaf.value]))) for leaf in self.inputs],
            self._axis_names,
            self._conditions,
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def to_onnx(self) -> ir.Model:
        model, functional = exporting.to_onnx(self.program, self.name)
        self._check_writes(functional)
        graph = model.graph
        graph.metadata_props.clear()
        names = UniqueNames()
        port_names = [names.take(leaf.name) for leaf in (*self.inputs, *self.outputs)]
        for part in model.graphs():
            for value in [*part.initializers.values(), *(part.inputs if part is not graph else ())]:
                value.name = names.take(value.name or "value")
        name_nodes(graph, names)
        self._add_outputs(graph)
        for name, value in zip(port_names, (*graph.inputs, *graph.outputs), strict=True):
            value.name = name
        self._name_dimensions(graph)
        # The exporter's decompositions can assume more of the sizes than the trace did.
        conditions = [*self._conditions, *guards.conditions_of(functional, self.leaves)]
        guards.add_checks(graph, list(dict.fromkeys(conditions)), self.leaves)
        return model

    def _check_writes(self, functional: ExportedProgram) -> None:
        """The exporter drops them without a word."""
        signature = functional.graph_signature
        if state := [*signature.buffers_to_mutate.values(), *signature.parameters_to_mutate.values()]:
            raise CompileError(
                f"{self.name} changes {', '.join(state)} as it runs, and a compiled model keeps no state. "
                'Pass the state in and out, or use torch.compile(module, backend="tenon")'
            )
        if written := list(signature.user_inputs_to_mutate.values()):
            warn(
                f"{self.name} writes to its input {', '.join(written)}; the compiled model leaves it as it is"
            )

    def _add_outputs(self, graph: ir.Graph) -> None:
        """Gives each its own node, since it may be an input, a weight, a number or another output."""
        computed = list(graph.outputs)
        graph.outputs.clear()
        for leaf in self.outputs:
            if leaf.is_constant:
                graph.append(ir.node("Constant", [], {"value": ir.tensor(np.array(leaf.value))}))
                source = graph[-1].outputs[0]
                source.name, source.dtype = f"{leaf.name} constant", ir.tensor(np.array(leaf.value)).dtype
            else:
                source = computed.pop(0)
            graph.append(ir.node("Identity", [source], name=f"return {leaf.name}"))
            result = graph[-1].outputs[0]
            result.type, result.shape = source.type, source.shape
            graph.outputs.append(result)
        assert not computed

    def _name_dimensions(self, graph: ir.Graph) -> None:
        """An axis with no name of the user's is named after the first input that has it."""
        shapes = [value.shape or ir.Shape([]) for value in graph.inputs]
        names: dict[object, str] = {}
        for shape, given in zip(shapes, self._axis_names, strict=True):
            for axis, name in given.items():
                names.setdefault(shape[axis], name)
        for value, shape in zip(graph.inputs, shapes, strict=True):
            value.shape = ir.Shape(
                dim
                if isinstance(dim, int)
                else int(str(dim))
                if str(dim).isdigit()
                else names.setdefault(dim, f"{value.name}_{axis}")
                for axis, dim in enumerate(shape)
            )
