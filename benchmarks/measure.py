"""Compiles a model, checks each runtime's output against ONNX Runtime's, and only then times them in turns.

All time whole runs, from the input in the model's layout to the output in it, each in a process of its own.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from benchmarks import cost_of_command, graph, models, peer, quantised
from benchmarks.processes import BenchmarkError, Worker, output_of, started_worker
from benchmarks.results import RUNTIME_TITLES, Case, Figures, Result, Timing
from benchmarks.runners import Job
from benchmarks.runners.tenon import has_byte_dots

JUDGE = "onnxruntime"
FEWEST_ROUNDS = 2
BF16_LIMIT = 0.04
"""On the relative RMS error: a hundred independent roundings, each of up to 2^-8."""
INT8_LIMIT = 0.05
"""The same. A tie that rounds the other way changes later roundings, each of a 255th of a tensor's range."""

Turns = list[dict[str, float]]


@dataclass(frozen=True)
class Settings:
    tenon: Path
    library: Path
    model_folder: Path
    rounds: int
    seconds: float


def write_trivial_model(folder: Path) -> Path:
    trivial = graph.Graph("trivial")
    trivial.node("Relu", [trivial.add_float_input()])
    trivial.set_output()
    path = folder / "trivial.onnx"
    onnx.save(trivial.finish(), path)
    return path


def cpu_name(tenon: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        report = output_of(tenon, "bench", write_trivial_model(Path(folder)), "--seconds=0.001", "--json")
    return str(json.loads(report)["cpu"])


def disagreement(actual: peer.Array, expected: peer.Array, precision: str) -> str | None:
    if precision == "fp32" or actual.shape != expected.shape:
        return peer.disagreement(actual, expected)
    error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    return (
        None
        if error <= (BF16_LIMIT if precision == "bf16" else INT8_LIMIT)
        else f"the relative RMS error is {error:.2g}"
    )


def net_times(turns: Turns) -> list[float]:
    times = [turn["call_ms"] - turn["overhead_ms"] for turn in turns]
    if min(times) <= 0:
        raise BenchmarkError("a run took less time than an idle call; the machine is too busy to time it")
    return times


def figures_of(worker: Worker, turns: Turns) -> Figures:
    return Figures(
        median_ms=statistics.median(net_times(turns)),
        overhead_ms=statistics.median(turn["overhead_ms"] for turn in turns),
        peak_memory_mb=turns[-1]["peak_memory_mb"],
        **worker.opening,
    )


class Contest:
    """One case on every side, with its files in `folder`."""

    def __init__(self, case: Case, folder: Path, settings: Settings) -> None:
        self.case, self.folder, self.settings = case, folder, settings
        self.model = models.cached(case.name, settings.model_folder, case.batch)
        if case.precision == "int8":
            self.model = quantised.cached(self.model)
        self.peers_saturate = case.precision == "int8" and not has_byte_dots(str(settings.library))
        # Tenon is in the middle, so that each of its turns is next to one of each peer.
        self.runtimes = [JUDGE, "tenon"] if self.peers_saturate else [JUDGE, "tenon", "openvino"]
        self.trivial_model = write_trivial_model(folder)
        self.artefact = folder / "model.so"

    def compile(self) -> tuple[float, float]:
        """Returns the seconds and megabytes that it took."""
        options = ["--precision", self.case.precision, "-o", self.artefact]
        command = [self.settings.tenon, "compile", self.model, *options]
        cost = json.loads(output_of(sys.executable, cost_of_command.__file__, *command))
        return cost["seconds"], cost["peak_memory_mb"]

    def time(self, threads: int) -> Timing:
        with ExitStack() as stack:
            workers = {
                runtime: stack.enter_context(
                    started_worker(self._job(runtime, threads), self._output(runtime))
                )
                for runtime in self.runtimes
            }
            self._check_outputs(threads)
            if self.case.precision == "bf16":
                del workers[JUDGE]
            turns = self._take_turns(workers)
        figures = {runtime: figures_of(worker, turns[runtime]) for runtime, worker in workers.items()}
        rival = min(figures.keys() - {"tenon"}, key=lambda runtime: figures[runtime].median_ms)
        pairs = zip(net_times(turns[rival]), net_times(turns["tenon"]), strict=True)
        return Timing(
            threads,
            figures["tenon"],
            figures.get("onnxruntime"),
            figures.get("openvino"),
            ratio=figures[rival].median_ms / figures["tenon"].median_ms,
            ratio_by_round=[theirs / ours for theirs, ours in pairs],
            seconds_asked=self.settings.rounds * self.settings.seconds,
        )

    def _job(self, runtime: str, threads: int) -> Job:
        return Job(
            runtime,
            model=str(self.artefact if runtime == "tenon" else self.model),
            inputs=str(models.inputs_beside(self.model)),
            threads=threads,
            precision=self.case.precision,
            trivial_model=str(self.trivial_model),
            tenon_library=str(self.settings.library),
            exact_sums=self.peers_saturate,
        )

    def _output(self, runtime: str) -> Path:
        return self.folder / f"{runtime}.npy"

    def _check_outputs(self, threads: int) -> None:
        expected = np.load(self._output(JUDGE))
        for runtime in self.runtimes[1:]:
            if reason := disagreement(np.load(self._output(runtime)), expected, self.case.precision):
                raise BenchmarkError(
                    f"{RUNTIME_TITLES[runtime]} at --threads {threads} differs from ONNX Runtime: {reason}"
                )

    def _take_turns(self, workers: dict[str, Worker]) -> dict[str, Turns]:
        """A turn is at least one run, so a slow model ends early, after twice the time asked for."""
        rounds, seconds = self.settings.rounds, self.settings.seconds
        turns: dict[str, Turns] = {runtime: [] for runtime in workers}
        order = list(workers)
        for done in range(1, rounds + 1):
            for runtime in order:
                turns[runtime].append(workers[runtime].take_turn(seconds))
            order.reverse()  # A drift in the machine's speed then favours none.
            shortest_ms = min(sum(turn["call_ms"] for turn in taken) for taken in turns.values())
            if done >= FEWEST_ROUNDS and shortest_ms > 2000 * rounds * seconds:
                break
        return turns


def measure(case: Case, thread_counts: list[int], cpu: str, settings: Settings) -> Iterator[Result]:
    """Gives a result as soon as each count of threads is timed."""
    settings.model_folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.model_folder) as folder:
        contest = Contest(case, Path(folder), settings)
        seconds, megabytes = contest.compile()
        title = models.ARCHITECTURES[case.name].title
        for threads in thread_counts:
            yield Result(case, title, cpu, seconds, megabytes, [contest.time(threads)])
