"""Tenon as an ONNX backend, for `onnx.backend.test.BackendTest(tenon.backend)`. It needs the onnx package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from . import _onnx
from ._api import compile_origin
from ._errors import InputError
from ._options import CompileOptions, checked
from ._origin import origin_of
from ._specialised import Specialised

__all__ = ["Backend", "BackendRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_OLDEST_OPSET = 7


class BackendRep(base.BackendRep):
    """A prepared model. One that leaves a shape open is compiled for the shapes of each run."""

    def __init__(self, model: onnx.ModelProto, cache: bool = True, **options: Any) -> None:
        # The test runner passes a case's tolerances along.
        own = checked(
            "prepare", {k: v for k, v in options.items() if k not in ("rtol", "atol")}, CompileOptions
        )
        origin = origin_of(model)
        try:
            header = _onnx.header_of(origin.path())
        except ValueError:
            # The compiler says what is wrong with it.
            compile_origin(origin, own, cache)
            raise
        self._inputs = [value.name for value in header.inputs]
        self._outputs = base.namedtupledict("Outputs", [value.name for value in header.outputs])
        self._specialised = Specialised(origin, header.inputs, own, cache)
        is_fixed = own.get("shape") is not None or all(map(_is_fixed, header.inputs))
        self._model = compile_origin(origin, own, cache) if is_fixed else None

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in the inputs' order, a dict, or one array. The outputs are also known by name."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(self._inputs):
                raise InputError(f"the model has {len(self._inputs)} inputs, but was given {len(values)}")
            inputs = dict(zip(self._inputs, values, strict=True))
        model = self._model or self._specialised.model_for(inputs)
        results = model(dict(inputs))
        return self._outputs(*([results] if len(model.outputs) == 1 else results))


def _is_fixed(value: _onnx.Declared) -> bool:
    return value.shape is not None and all(isinstance(extent, int) for extent in value.shape)


def _is_unchanged_since(node: onnx.NodeProto, opset: int) -> bool:
    return onnx.defs.has(node.op_type) and onnx.defs.get_schema(node.op_type).since_version <= opset


class Backend(base.Backend):
    """Keywords are the options of `tenon.compile`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """As in the conformance suite, a model older than opset 7 must have only unchanged operators."""
        opsets = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
        opset = min(opsets, default=_OLDEST_OPSET)
        is_current = opset >= _OLDEST_OPSET or all(
            _is_unchanged_since(node, opset) for node in model.graph.node
        )
        return is_current and cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        if not cls.supports_device(device):
            raise InputError(f"the device must be CPU, and is {device!r}")
        return BackendRep(model, **kwargs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on tensors, in the newest opset or in `opset_version`."""
        names = [name for name in node.input if name]
        given = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        feed = {name: np.asarray(value) for name, value in given.items()}
        helper = onnx.helper
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feed.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.pop("opset_version", onnx.defs.onnx_opset_version()))
        others = [helper.make_opsetid(node.domain, 1)] if node.domain not in ("", "ai.onnx") else []
        model = helper.make_model(
            helper.make_graph([node], node.op_type, declared, outputs), opset_imports=[opset, *others]
        )
        return cls.prepare(model, device, **kwargs).run(feed)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
