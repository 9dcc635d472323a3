"""`torch.compile(model, backend="tenon")`.

Dynamo hands over a graph for each stretch of Python that it can trace. AOTAutograd makes that a pure function
of ATen operators, and itself applies any writes to the inputs. `partition` leaves the views at its end to
PyTorch, and the rest becomes a `Kernel`, which is compiled at its first call.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch.fx import GraphModule

from tenon._errors import CompileError, warn
from tenon._torch import gradients, require_packages
from tenon._torch.decompositions import DECOMPOSITIONS
from tenon._torch.partition import partition


def _weights_of(pure: GraphModule) -> set[str]:
    """The inputs that are parameters or buffers, and that the graph does not write to."""
    facts: Any = torch._guards.TracingContext.get().fw_metadata
    steady = set(facts.static_input_indices) - set(facts.mutated_inp_runtime_indices)
    placeholders = pure.graph.find_nodes(op="placeholder")
    return {placeholders[index].name for index in steady}


def _left_to_pytorch(graph: GraphModule, reason: str, may_fall_back: bool) -> Callable[..., Any]:
    def refuse(*_: object) -> NoReturn:  # Dynamo would wrap an error that is raised while compiling.
        raise CompileError(reason)

    if not may_fall_back:
        return refuse
    warn(f"PyTorch runs what Tenon cannot: {reason}")
    return graph.forward


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    require_packages()  # These import them.
    from tenon._torch import operations
    from tenon._torch.kernel import Kernel
    from tenon._torch.settings import Settings

    settings = Settings.parse(options, mode)
    if found := operations.first_of(graph, operations.ignores_its_scale):
        return _left_to_pytorch(
            graph, f"{found} has a scale_factor that gives no whole size", settings.fallback
        )

    def compile_pure(pure: GraphModule, _: object) -> Any:
        outer = partition(pure, lambda inner: Kernel(inner, _weights_of(pure), settings).run)
        return make_boxed_func(outer.forward)

    compile_graph = aot_autograd(
        fw_compiler=compile_pure, bw_compiler=gradients.refuse, decompositions=DECOMPOSITIONS
    )
    return gradients.without_gradients(graph, lambda: compile_graph(graph, example_inputs))
