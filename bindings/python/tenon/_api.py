"""The package's functions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Unpack

from . import _commands
from ._arrays import value_for
from ._artefact import Artefact
from ._errors import CompileError, InputError
from ._files import PathLike, is_path
from ._flags import plugin_in, with_absolute_paths
from ._model import Model, with_subjects
from ._options import (
    BenchOptions,
    CalibrateOptions,
    CompileOptions,
    EvaluateOptions,
    ExampleOptions,
    HpvmOptions,
    TuneOptions,
    VerifyOptions,
    checked,
    thread_count,
)
from ._origin import Origin, needs_examples, origin_of
from ._results import Benchmark, Calibration, Evaluation, HpvmProgram, Tuning, Verification
from ._subject import Subject

_PYTORCH_SUFFIXES = (".pt", ".pt2", ".pth", ".th", ".ckpt", ".safetensors")


def compile(
    source: Any,
    example_inputs: Any = None,
    *,
    example_kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    cache: bool = True,
    output: PathLike | None = None,
    emit: str | None = None,
    **options: Unpack[CompileOptions],
) -> Model:
    """Compiles a model, or takes it from the cache.

    `source` is a path, an ONNX ModelProto or its bytes, a PyTorch module with `example_inputs`, or a Keras
    model. `example_kwargs` and `dynamic_shapes` are as in `torch.export.export`. The other keywords are the
    options of `tenon compile`, such as `shape=(1, 3, 224, 224)`, `precision="bf16"`, `O=2` and `threads=4`.
    With `output`, the model is also saved.
    """
    own = checked("compile", options, CompileOptions)
    if emit is not None and output is None:
        raise TypeError("emit needs output, the file to write")
    if isinstance(source, Model):
        raise TypeError("the model is already compiled; give what it came from")
    try:
        model = compile_origin(origin_of(source, example_inputs, example_kwargs, dynamic_shapes), own, cache)
    except CompileError as error:
        if is_path(source) and os.fsdecode(source).lower().endswith(_PYTORCH_SUFFIXES):
            error.add_note("In Python, load it with PyTorch, and give the module or the ExportedProgram")
        raise
    if example_inputs is not None and not needs_examples(source):
        _check_examples(model, example_inputs)
    if output is not None:
        model.save(output, emit=emit)
    return model


def _check_examples(model: Model, examples: Any) -> None:
    """Nothing else reads them until `verify`, so options or an output's name there would pass unnoticed."""
    try:
        values = model._arranged(examples if isinstance(examples, tuple) else (examples,), {})
        for port, value in zip(model.inputs, values, strict=True):
            value_for(port, value)
    except InputError as error:
        raise InputError(
            f"the second argument is the example inputs, and options such as output= are keywords: {error}"
        ) from None


def compile_origin(origin: Origin, options: Mapping[str, Any], cache: bool) -> Model:
    if cache not in (True, False):
        raise TypeError(f"cache must be True or False, and is {cache!r}; TENON_CACHE_DIR sets its folder")
    subject = Subject(origin, None, with_absolute_paths(options), origin.source.flatten)
    return Model(subject if options.get("target") == "reference" else subject.compile(cache))


def emit_hpvm_c(
    source: Any,
    example_inputs: Any = None,
    *,
    output: PathLike,
    example_kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    **options: Unpack[HpvmOptions],
) -> HpvmProgram:
    """Writes a model as an HPVM-C program with its weight files, and compiles nothing.

    `source` and its examples are as in `compile`, and `output` is a folder or a .cpp file. The other keywords
    are the options of `tenon compile --emit hpvm-c`, such as `target="cudnn"`, `batch=500`, and `data` and
    `labels` as in `evaluate`.
    """
    own = checked("emit_hpvm_c", options, HpvmOptions)
    if isinstance(source, Model):
        origin = source._subject.uncompiled("emit_hpvm_c").origin
        own.setdefault("shape", source._subject.options.get("shape"))
    else:
        origin = origin_of(source, example_inputs, example_kwargs, dynamic_shapes)
    return _commands.emit_hpvm_c(Subject(origin, None, {"shape": own.get("shape")}), output, own)


def load(
    path: PathLike, *, threads: int | None = None, config: str | None = None, target: PathLike | None = None
) -> Model:
    """Loads an artefact or an NVDLA loadable.

    An artefact holds native code, so load only those that you trust. `config` names the NVDLA for another
    compiler's loadable. `target` is the artefact's plug-in, if the runtime would not find that.
    """
    options = with_absolute_paths({"threads": thread_count(threads), "config": config, "target": target})
    if target is not None and not plugin_in(options):
        raise InputError(f"target is for the path of the artefact's plug-in, and is {target!r}")
    artefact = Artefact.open(os.fsdecode(path), config)
    if config is not None and not artefact.is_loadable:
        raise InputError(f"config is for a bare NVDLA loadable, and {artefact.name} is an artefact")
    model = Model(Subject(None, artefact, options))
    model._load()
    return model


def _prepare(
    function: str, source: Any, options: Mapping[str, Any], known: Any, inputs: tuple[Any, ...] = ()
) -> tuple[Subject, dict[str, Any], tuple[Any, ...]]:
    """A source's subject, and the options and inputs that are left for the command."""
    own = with_subjects(checked(function, options, known))
    examples = {name: own.pop(name) for name in ExampleOptions.__optional_keys__ if name in own}
    if inputs and needs_examples(source) and examples.get("example_inputs") is None:
        examples["example_inputs"], inputs = inputs[0] if len(inputs) == 1 else inputs, ()
    origin = origin_of(source, **examples)
    # The inputs and outputs follow from these, even where the command itself is given no shape.
    described_by = {name: own.get(name) for name in ("shape", "config", "target")}
    return Subject(origin, None, described_by, origin.source.flatten), own, inputs


def verify(source: Any, /, *values: Any, **options: Unpack[VerifyOptions]) -> Verification:
    """`Model.verify`, for a model, a compiled file, or whatever `compile` takes."""
    if isinstance(source, Model):
        return source.verify(*values, **options)
    subject, own, inputs = _prepare("verify", source, options, VerifyOptions, values)
    return _commands.verify(subject, inputs, own)


def evaluate(source: Any, /, data: Any, labels: Any = None, **options: Unpack[EvaluateOptions]) -> Evaluation:
    """`Model.evaluate`, for a model, a compiled file, or whatever `compile` takes."""
    if isinstance(source, Model):
        return source.evaluate(data, labels, **options)
    subject, own, _ = _prepare("evaluate", source, options, EvaluateOptions)
    return _commands.evaluate(subject, data, labels, own)


def calibrate(
    source: Any, /, data: Any = None, labels: Any = None, **options: Unpack[CalibrateOptions]
) -> Calibration:
    """`Model.calibrate`, for a model or whatever `compile` takes."""
    if isinstance(source, Model):
        return source.calibrate(data, labels, **options)
    subject, own, _ = _prepare("calibrate", source, options, CalibrateOptions)
    return _commands.calibrate(subject, data, labels, own)


def tune(source: Any, /, data: Any, labels: Any = None, **options: Unpack[TuneOptions]) -> Tuning:
    """`Model.tune`, for a model or whatever `compile` takes."""
    if isinstance(source, Model):
        return source.tune(data, labels, **options)
    subject, own, _ = _prepare("tune", source, options, TuneOptions)
    return _commands.tune(subject, data, labels, own)


def bench(source: Any, /, *values: Any, **options: Unpack[BenchOptions]) -> Benchmark:
    """`Model.bench`, for a model, a compiled file, or whatever `compile` takes."""
    if isinstance(source, Model):
        return source.bench(*values, **options)
    subject, own, inputs = _prepare("bench", source, options, BenchOptions, values)
    return _commands.bench(subject, inputs, own)
