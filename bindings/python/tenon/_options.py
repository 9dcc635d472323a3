"""The command line's options as keywords. docs/command-line.md says what each means."""

from __future__ import annotations

import difflib
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np

from ._errors import InputError
from ._files import PathLike
from ._results import Calibration, Tuning

Shape: TypeAlias = str | Sequence[int]
Numbers: TypeAlias = str | float | Sequence[float] | np.ndarray[Any, Any]
Sizes: TypeAlias = str | int | Sequence[int]


class CompileOptions(TypedDict, total=False):
    shape: Shape | Mapping[str, Shape] | Sequence[str] | None
    target: PathLike | None
    plugin_option: Mapping[str, Any] | str | Sequence[str] | None
    precision: str | None
    calibration: PathLike | Calibration | None
    tuning: PathLike | Tuning | tuple[PathLike | Tuning, int] | None
    cpu: str | None
    tile_for: str | None
    O: int | None  # noqa: E741
    opt_level: int | None
    winograd: bool
    no_winograd: bool
    fallback: bool
    no_fallback: bool
    gpu_arch: str | Sequence[str] | None
    tf32: bool
    emulate: bool
    config: str | None
    weight_scales: str | None
    input_layout: str | None
    fold_mean: Numbers | None
    fold_std: Numbers | None
    threads: int | None
    seed: int | None


class ExampleOptions(TypedDict, total=False):
    example_inputs: Any
    example_kwargs: Mapping[str, Any] | None
    dynamic_shapes: Any


class _InputOptions(CompileOptions, ExampleOptions, total=False):
    input: Any
    inputs: Any
    dynamic: bool
    report: PathLike | None


class VerifyOptions(_InputOptions, total=False):
    against: str | None
    model: Any
    source: Any
    expected: Any
    expect: Any
    atol: float | None
    rtol: float | None
    check_passes: bool
    expect_offload: bool
    timeout: float | None
    reduce: PathLike | None


class BenchOptions(_InputOptions, total=False):
    seconds: float | None
    profile: bool


class _SampleOptions(TypedDict, total=False):
    label_column: str | int | None
    classes: PathLike | Sequence[str] | None
    input: Any
    data_shape: Sizes | None
    data_type: str | None
    limit: int | None
    batch: int | None
    batch_size: int | None
    resize: Sizes | None
    interpolation: str | None
    crop: Sizes | None
    channel_order: str | None
    bgr: bool
    scale: str | float | None
    mean: Numbers | None
    std: Numbers | None
    layout: str | None
    data_layout: str | None


class HpvmOptions(_SampleOptions, total=False):
    shape: Shape | Mapping[str, Shape] | Sequence[str] | None
    target: str | None
    data: Any
    labels: Any
    tune_data: Any
    tune_labels: Any


class _DataOptions(CompileOptions, ExampleOptions, _SampleOptions, total=False):
    scores: str | None
    threshold: float | None
    report: PathLike | None


class EvaluateOptions(_DataOptions, total=False):
    expect: str | float | None
    margin: str | float | None
    tolerance: str | float | None
    against: Any
    compare: Any
    by_class: bool
    predictions: PathLike | None


class _RangeOptions(_DataOptions, total=False):
    output: PathLike | None
    format: str | None
    method: str | None
    percentile: float | None
    probe_samples: int | None


class CalibrateOptions(_RangeOptions, total=False):
    rank: bool


class TuneOptions(_RangeOptions, total=False):
    max_loss: float | None
    held_out: float | None
    knobs: str | Sequence[str] | None
    speed: str | None
    plot: PathLike | None
    progress: PathLike | None


_SYNONYMS = {
    "opt_level": "O",
    "batch_size": "batch",
    "source": "model",
    "inputs": "input",
    "tolerance": "margin",
    "compare": "against",
}
_OPPOSITES = {"winograd": "no_winograd", "fallback": "no_fallback"}
SWITCHES = {
    *_OPPOSITES.values(),
    "tf32",
    "emulate",
    "dynamic",
    "check_passes",
    "expect_offload",
    "profile",
    "bgr",
    "by_class",
    "rank",
}
_MOST_THREADS = 1024


def checked(function: str, options: Mapping[str, Any], known: Any) -> dict[str, Any]:
    """The options under one name each. `known` is one of the classes above."""
    synonyms = _SYNONYMS | _OPPOSITES | ({"expect": "expected"} if known is VerifyOptions else {})
    result: dict[str, Any] = {}
    given_as: dict[str, str] = {}
    for keyword, value in options.items():
        if keyword not in known.__optional_keys__:
            near = difflib.get_close_matches(keyword, known.__optional_keys__, 1)
            advice = f"; did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"{function}() has no option {keyword!r}{advice}")
        name = synonyms.get(keyword, keyword)
        if given_as.setdefault(name, keyword) != keyword:
            raise TypeError(f"{function}() was given both {given_as[name]!r} and {keyword!r}")
        result[name] = value
        if name in SWITCHES and value is not None:
            if value not in (True, False):
                raise TypeError(f"{keyword} must be True or False, and is {value!r}")
            result[name] = bool(value) != (keyword in _OPPOSITES)
    if "threads" in result:
        result["threads"] = thread_count(result["threads"])
    return result


def thread_count(threads: int | None) -> int | None:
    if threads is not None and not hasattr(threads, "__index__"):
        raise TypeError(f"threads must be a whole number or None, and is {threads!r}")
    if threads is not None and not 1 <= operator.index(threads) <= _MOST_THREADS:
        raise InputError(
            f"threads must be 1 to {_MOST_THREADS}, or None for one for each CPU, and is {threads}"
        )
    return None if threads is None else operator.index(threads)
