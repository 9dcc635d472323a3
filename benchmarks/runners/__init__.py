"""One module for each runtime that is timed. Importing a module imports its runtime, and no other.

Each has a class `Runner`, which opens a `Job` with the inputs and outputs bound, so that a run copies
nothing, and a function `idle_call`, which gives a call that costs what Python adds to a run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Call = Callable[[], object]
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Job:
    runtime: str
    model: str
    """An ONNX file with one float output, or for Tenon its artefact."""
    inputs: str
    """An .npz file."""
    threads: int
    precision: str
    trivial_model: str
    """An ONNX file that does next to nothing to one float, named `input`."""
    tenon_library: str
    exact_sums: bool = False
    """Whether ONNX Runtime must be kept from saturating its int8 sums."""


class RunnerError(Exception):
    pass
