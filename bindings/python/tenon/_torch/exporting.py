"""Calls PyTorch's exporters quietly, and turns their failures into Tenon's errors."""

from __future__ import annotations

import copy
import io
import logging
import re
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from torch.export import ExportedProgram, _patches
from torch.export.graph_signature import ConstantArgument
from torch.fx.experimental import _config as symbolic_config
from torch.onnx._internal.exporter import _core, _dispatching, _registration

from tenon._errors import CompileError
from tenon._torch.corrections import OPSET, TRANSLATIONS
from tenon._torch.names import module_of

_LOGGERS = (
    "torch.onnx",
    "torch.export",
    "torch._export",
    "torch.fx",
    "torch._subclasses",
    "onnxscript",
    "onnx_ir",
)
_OWN_FOLDERS = (str(Path(torch.__file__).parent), str(Path(__file__).parent), "<")
#: PyTorch's tracers keep their state in globals.
TRACING = threading.RLock()


@contextmanager
def _quiet() -> Iterator[None]:
    with TRACING, warnings.catch_warnings(), redirect_stderr(io.StringIO()), ExitStack() as undo:
        warnings.simplefilter("ignore")
        names = [name for name in list(logging.root.manager.loggerDict) if name.startswith(_LOGGERS)]
        for logger in map(logging.getLogger, {*names, *_LOGGERS}):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextmanager
def _open_lengths(is_dynamic: bool) -> Iterator[None]:
    """PyTorch otherwise finds a recurrent layer's shapes by unrolling it, which fixes its length."""
    with ExitStack() as stack:
        if is_dynamic:
            stack.enter_context(_patches.register_lstm_while_loop_decomposition())
            stack.enter_context(_patches.register_gru_while_loop_decomposition())
            # Those patches leave alone the dispatcher's cache of what they replace.
            for operator in torch.ops.aten.lstm.input, torch.ops.aten.gru.input:
                operator._dispatch_cache.clear()
                stack.callback(operator._dispatch_cache.clear)
        yield


def _first_paragraph(error: BaseException) -> str:
    text = re.sub(r"\x1b\[\d+m", "", str(error)).strip().split("\n\n")[0]
    return f"{type(error).__name__}: {text[:1000]}"


def _users_line(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_OWN_FOLDERS)]
    return f"\n  at {frames[-1].filename}:{frames[-1].lineno}: {frames[-1].line}" if frames else ""


def capture(
    module: torch.nn.Module, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], dynamic_shapes: Any
) -> ExportedProgram:
    try:
        # The setting keeps a dimension dynamic even if it is 1 in the example.
        with _quiet(), _open_lengths(bool(dynamic_shapes)), symbolic_config.patch(backed_size_oblivious=True):  # type: ignore[attr-defined]
            return torch.export.export(module, args, kwargs, dynamic_shapes=dynamic_shapes, strict=False)
    except Exception as error:
        advice = ""
        if "DataDependent" in type(error).__name__:
            advice = (
                "\nIts Python code decides something by a tensor's values. Write that with torch.cond or "
                'torch.where, or use torch.compile(module, backend="tenon"), which compiles around it'
            )
        raise CompileError(
            f"torch.export cannot trace {name}: {_first_paragraph(error)}{_users_line(error)}{advice}"
        ) from error


def _untranslatable(program: ExportedProgram) -> list[str]:
    """Every operator that the exporter lacks, since it stops at the first."""
    registry = _registration.ONNXRegistry.from_torchlib(OPSET)
    for target, translation in TRANSLATIONS.items():
        registry.register_op(target, translation)
    try:
        graph = _core._prepare_exported_program_for_export(program, registry=registry).graph
    except Exception:
        return []
    places: dict[str, str] = {}
    for node in graph.nodes:
        if isinstance(node.target, torch._ops.OpOverload) and not _dispatching.dispatch(node, registry)[0]:
            places.setdefault(str(node.target), module_of(node))
    return [f"{operator} (in {place})" if place else operator for operator, place in places.items()]


def _without_numbers(program: ExportedProgram) -> ExportedProgram:
    """The exporter skips a result that is None, but fails on any other constant."""
    results = program.graph.output_node().args[0]
    if not any(isinstance(result, int | float) for result in results):
        return program
    module, signature = copy.deepcopy(program.graph_module), copy.deepcopy(program.graph_signature)
    output = module.graph.output_node()
    output.args = (tuple(result if isinstance(result, torch.fx.Node) else None for result in output.args[0]),)
    module.recompile()
    for spec in signature.output_specs:
        if isinstance(spec.arg, ConstantArgument):
            spec.arg = ConstantArgument(spec.arg.name, None)
    return program._update(module, signature)


def to_onnx(program: ExportedProgram, name: str) -> tuple[ir.Model, ExportedProgram]:
    """Also gives the program as the exporter saw it, with its writes to tensors turned into outputs."""
    with _quiet(), _open_lengths(bool(program.range_constraints)):
        program = _without_numbers(program)
        try:
            # The exporter's optimiser is slow, loses names, and treats constants near 0 or 1 as exactly that.
            result = torch.onnx.export(
                program,
                opset_version=OPSET,
                custom_translation_table=TRANSLATIONS,
                optimize=False,
                verbose=False,
            )
        except Exception as error:
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            missing = _untranslatable(program)
            reason = f"it lacks {', '.join(missing)}" if missing else _first_paragraph(cause)
            raise CompileError(f"PyTorch's ONNX exporter cannot translate {name}: {reason}") from error
        assert result is not None
        assert result.exported_program is not None
        ir.passes.common.InlinePass()(result.model)
        ir.passes.common.RemoveUnusedNodesPass()(result.model)
    return result.model, result.exported_program
