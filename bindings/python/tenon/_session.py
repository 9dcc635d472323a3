"""A drop-in for ONNX Runtime's InferenceSession."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from . import _onnx
from ._api import compile_origin, load
from ._errors import InputError, warn
from ._files import is_path
from ._model import Model
from ._options import CompileOptions, checked
from ._origin import Origin, origin_of
from ._ports import Port, is_optional, is_sequence
from ._specialised import Specialised, shape_of

_PROVIDER = "CPUExecutionProvider"
# ONNX's names for element types are otherwise NumPy's, without underscores.
_ONNX_TYPES = {
    "float32": "float",
    "float64": "double",
    "float4_e2m1fn": "float4e2m1",
    "float8_e8m0fnu": "float8e8m0",
}
# These tell ONNX Runtime how to run a model, and say nothing of what it computes.
_OWN_TO_ONNX_RUNTIME = ("disabled_optimizers", "enable_fallback", "read_config_from_model")


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as ONNX Runtime describes it."""

    name: str
    type: str
    shape: list[int | str | None]


def _declared_by(port: Port) -> _onnx.Declared:
    text = f"tensor({_ONNX_TYPES.get(port.dtype.name, port.dtype.name.replace('_', ''))})"
    text = f"seq({text})" if is_sequence(port) else text
    return _onnx.Declared(port.name, f"optional({text})" if is_optional(port) else text, list(port.shape))


def _header_of(origin: Origin) -> _onnx.Header | None:
    """None for a model that is not ONNX, or that the compiler will refuse."""
    try:
        return _onnx.header_of(origin.path()) if origin.path().is_file() else None
    except (OSError, ValueError):
        return None


def _node_args(declared: Sequence[_onnx.Declared], compiled: Sequence[Port]) -> list[NodeArg]:
    """What the model declares, with what the compiler has found out."""
    found = {port.name: _declared_by(port) for port in compiled}
    arguments = []
    for value in declared:
        known = found.get(value.name, value)
        shape = known.shape if value.shape is None else value.shape
        if shape and known.shape and len(shape) == len(known.shape):
            shape = [
                fixed if isinstance(fixed, int) else own
                for own, fixed in zip(shape, known.shape, strict=True)
            ]
        arguments.append(NodeArg(value.name, known.type, [] if "seq(" in known.type else list(shape or ())))
    return arguments


class InferenceSession:
    """Runs a model through the interface of `onnxruntime.InferenceSession`."""

    __module__ = "tenon"

    def __init__(
        self,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        cache: bool = True,
        **options: Unpack[CompileOptions],
    ) -> None:
        """Takes what `tenon.compile` does, with its options, or a compiled model or its path.

        Of `sess_options`, only `intra_op_num_threads` applies. Every provider is the CPU.
        """
        if sess_options is not None and not hasattr(sess_options, "intra_op_num_threads"):
            raise TypeError(f"sess_options must be a SessionOptions, and is a {type(sess_options).__name__}")
        given = {name: value for name, value in options.items() if name not in _OWN_TO_ONNX_RUNTIME}
        if threads := getattr(sess_options, "intra_op_num_threads", 0):
            given.setdefault("threads", threads)
        own = checked("InferenceSession", given, CompileOptions)
        self.set_providers(providers, provider_options)
        self._model: Model | None = None
        self._specialised: Specialised | None = None
        header = None
        if isinstance(path_or_bytes, Model) or _names_compiled_file(path_or_bytes):
            self._model = _as_compiled(path_or_bytes, own)
        else:
            origin = origin_of(path_or_bytes)
            header = _header_of(origin)
            if header and own.get("shape") is None:
                self._specialised = Specialised(origin, header.inputs, own, cache)
            if not (header and self._specialised and any(value.shape is None for value in header.inputs)):
                self._model = compile_origin(origin, own, cache)
        inputs, outputs = (self._model.inputs, self._model.outputs) if self._model else ((), ())
        self._header = header or _onnx.Header(
            [_declared_by(port) for port in inputs],
            [_declared_by(port) for port in outputs],
            _onnx.ModelMetadata("", "", "", "", "", 0, {}),
        )
        self._positions = {value.name: number for number, value in enumerate(self._header.outputs)}

    def get_inputs(self) -> list[NodeArg]:
        return _node_args(self._header.inputs, self._model.inputs if self._model else ())

    def get_outputs(self) -> list[NodeArg]:
        return _node_args(self._header.outputs, self._model.outputs if self._model else ())

    def get_overridable_initializers(self) -> list[NodeArg]:
        """There are none, since weights are compiled in."""
        return []

    def get_modelmeta(self) -> _onnx.ModelMetadata:
        return self._header.metadata

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_PROVIDER: {}}

    def set_providers(
        self,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        """Warns of any provider but the CPU's."""
        listed = [providers] if isinstance(providers, str) else providers or ()
        names = [provider if isinstance(provider, str) else provider[0] for provider in listed]
        if absent := [name for name in names if name != _PROVIDER]:
            warn(f"Tenon has no {', '.join(absent)}, so the model runs on the CPU")

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Any]:
        """The outputs named, or with None all of them."""
        if isinstance(output_names, str) or not hasattr(input_feed, "keys"):
            raise TypeError(
                "run takes a list of outputs' names or None, and then a dict of the inputs by name"
            )
        try:
            wanted = [self._positions[name] for name in output_names] if output_names else None
        except KeyError as error:
            names = ", ".join(map(repr, self._positions))
            raise InputError(f"there is no output named {error}; the model's outputs are {names}") from None
        model = self._model or self._specialised_for(input_feed)
        try:
            results = model._call_in_order(model._ordered((), input_feed))
        except InputError:
            # Exporters often give one name to dimensions that differ, and ONNX Runtime lets them.
            if not (self._model and self._specialised and self._names_disagree(input_feed)):
                raise
            model = self._specialised_for(input_feed)
            results = model._call_in_order(model._ordered((), input_feed))
        outputs = [results] if len(self._header.outputs) == 1 else list(results)
        return [outputs[number] for number in wanted] if wanted else outputs

    def _specialised_for(self, feed: Mapping[str, Any]) -> Model:
        assert self._specialised
        for value in self._header.inputs:
            if value.name not in feed and not value.type.startswith("optional"):
                raise InputError(f"no value is given for input {value.name!r}")
        return self._specialised.model_for(feed)

    def _names_disagree(self, feed: Mapping[str, Any]) -> bool:
        """Whether the shapes are as declared, except that a named dimension has two extents."""
        extents: dict[str, set[int]] = {}
        for value in self._header.inputs:
            if not value.type.startswith("tensor") or value.shape is None:
                continue
            shape = getattr(feed.get(value.name), "shape", None)
            if shape is None or len(shape) != len(value.shape):
                return False
            for declared, extent in zip(value.shape, shape_of(feed[value.name]), strict=True):
                if isinstance(declared, str):
                    extents.setdefault(declared, set()).add(extent)
                elif declared not in (None, extent):
                    return False
        return any(len(seen) > 1 for seen in extents.values())


def _names_compiled_file(source: Any) -> bool:
    return is_path(source) and Path(source).suffix.lower() in (".so", ".nvdla")


def _as_compiled(source: Any, options: Mapping[str, Any]) -> Model:
    if extra := options.keys() - {"threads", *(() if isinstance(source, Model) else ("config",))}:
        raise InputError(f"the model is already compiled, so {min(extra)!r} cannot change it")
    if not isinstance(source, Model):
        return load(source, **options)
    return source.with_threads(options["threads"]) if "threads" in options else source
