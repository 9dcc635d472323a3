"""`torch.compile(model, backend="tenon")`.

Dynamo hands over a graph for each stretch of Python that it can trace. AOTAutograd makes that a pure function
of ATen operators, and itself applies any writes to the inputs. `partition` leaves the views at its end to
PyTorch, and the rest becomes a `Kernel`, which is compiled at its first call.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule

from tenon._torch import require_packages

require_packages()

from tenon._torch import gradients  # noqa: E402
from tenon._torch.decompositions import DECOMPOSITIONS  # noqa: E402
from tenon._torch.kernel import Kernel  # noqa: E402
from tenon._torch.partition import partition  # noqa: E402
from tenon._torch.settings import Settings  # noqa: E402


def _compile_pure(graph: GraphModule, settings: Settings) -> Callable[..., Any]:
    facts: Any = torch._guards.TracingContext.get().fw_metadata
    steady = set(facts.static_input_indices) - set(facts.mutated_inp_runtime_indices)
    placeholders = graph.graph.find_nodes(op="placeholder")
    weights = {placeholders[index].name for index in steady}
    outer = partition(graph, lambda inner: Kernel(inner, weights, settings).run)
    return make_boxed_func(outer.forward)  # type: ignore[no-any-return]


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    settings = Settings.parse(options, mode)
    compile_graph = aot_autograd(
        fw_compiler=lambda pure, _: _compile_pure(pure, settings),
        bw_compiler=gradients.refuse,
        decompositions=DECOMPOSITIONS,
    )
    return gradients.without_gradients(graph, lambda: compile_graph(graph, example_inputs))
