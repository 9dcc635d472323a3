"""What is measured, and the file in which it is kept so that a run can be done in parts."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.processes import BenchmarkError

RUNTIME_TITLES = {"tenon": "Tenon", "onnxruntime": "ORT", "openvino": "OpenVINO"}


@dataclass(frozen=True)
class Figures:
    """Of one runtime."""

    median_ms: float
    """Over the rounds, without `overhead_ms`."""
    overhead_ms: float
    """What a call from Python costs."""
    load_ms: float
    first_run_ms: float
    peak_memory_mb: float
    """Of the whole process, with `python_memory_mb`."""
    python_memory_mb: float


@dataclass(frozen=True)
class Timing:
    """A ratio is the faster peer's time over Tenon's."""

    threads: int
    tenon: Figures
    onnxruntime: Figures | None
    """It has no bf16 mode to time."""
    openvino: Figures | None
    """Its int8 sums saturate on a CPU that has no dot instructions for bytes."""
    ratio: float
    ratio_by_round: list[float]
    seconds_asked: float
    """The rounds asked for, times the length of a turn."""

    def of(self, runtime: str) -> Figures | None:
        figures: Figures | None = getattr(self, runtime)
        return figures


@dataclass(frozen=True)
class Case:
    name: str
    batch: int
    precision: str


@dataclass(frozen=True)
class Result:
    case: Case
    model: str
    """The title."""
    cpu: str
    compile_seconds: float
    compile_memory_mb: float
    timings: list[Timing]


def _parse(fields: dict[str, Any]) -> Result:
    timings = [
        Timing(**timing | {key: timing[key] and Figures(**timing[key]) for key in RUNTIME_TITLES})
        for timing in fields["timings"]
    ]
    return replace(Result(**fields), case=Case(**fields["case"]), timings=timings)


class Journal:
    """A file with a result on each line, of which only those taken with this `set_up` count.

    A later timing replaces an earlier one of the same case and threads.
    """

    def __init__(self, path: Path, set_up: str) -> None:
        self._path, self._set_up = path, set_up
        self.results: dict[Case, Result] = {}
        for number, line in enumerate(path.read_text().splitlines() if path.exists() else [], 1):
            try:
                entry = json.loads(line)
                if entry["set_up"] == set_up:
                    self._merge(_parse(entry["result"]))
            except (ValueError, KeyError, TypeError) as error:
                raise BenchmarkError(f"line {number} of {path} is not a saved result: {error}") from error

    def add(self, result: Result) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a") as file:
            file.write(json.dumps({"set_up": self._set_up, "result": asdict(result)}) + "\n")
        self._merge(result)

    def timings(self, case: Case) -> list[Timing]:
        return self.results[case].timings if case in self.results else []

    def results_in(self, precision: str) -> list[Result]:
        return [result for case, result in self.results.items() if case.precision == precision]

    def _merge(self, result: Result) -> None:
        latest = {timing.threads: timing for timing in (*self.timings(result.case), *result.timings)}
        self.results[result.case] = replace(result, timings=[latest[threads] for threads in sorted(latest)])
