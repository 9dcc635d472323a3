"""Compiles a model, checks its output against ONNX Runtime's, and only then times the two in turns.

Both sides time whole runs, from the input in the model's layout to the output in it. Each turn loads the
model anew and ends with its threads gone, so that neither side's spinning workers disturb the other.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import cost_of_command, models, peer

WARM_UP_RUNS = 3
FEWEST_RUNS = 5


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    tenon: Path
    model_folder: Path
    threads: list[int]
    rounds: int
    seconds: float


@dataclass(frozen=True)
class Turn:
    median_ms: float
    load_ms: float


@dataclass(frozen=True)
class Timing:
    """Medians over the rounds. A ratio is ONNX Runtime's time over Tenon's."""

    threads: int
    tenon: Turn
    onnxruntime: Turn
    ratio: float
    ratio_by_round: list[float]


@dataclass(frozen=True)
class Result:
    model: str
    cpu: str
    compile_seconds: float
    compile_memory_mb: float
    timings: list[Timing]


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    finished = subprocess.run(words, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise BenchmarkError(f"{' '.join(words)} exited with {finished.returncode}:\n{finished.stderr}")
    return finished.stdout


def median_turn(turns: list[Turn]) -> Turn:
    return Turn(statistics.median(t.median_ms for t in turns), statistics.median(t.load_ms for t in turns))


class Contest:
    """One model on both sides, with Tenon's files in `folder`."""

    def __init__(self, model: Path, folder: Path, settings: Settings) -> None:
        self.model = model
        self.folder = folder
        self.settings = settings
        self.artefact = folder / "model.so"
        self.image = peer.seeded_input((1, 3, models.IMAGE_SIDE, models.IMAGE_SIDE))
        self.image_file = folder / "input.npy"
        self.cpu = ""
        np.save(self.image_file, self.image)

    def compile(self) -> tuple[float, float]:
        """Returns the seconds and megabytes that it took."""
        command = [self.settings.tenon, "compile", self.model, "-o", self.artefact]
        cost = json.loads(output_of(sys.executable, cost_of_command.__file__, *command))
        return cost["seconds"], cost["peak_memory_mb"]

    def check_outputs(self) -> None:
        expected = peer.run(self.model, self.image)
        for threads in self.settings.threads:
            self._tenon("run", threads, "--output-dir", self.folder)
            if reason := peer.disagreement(np.load(self.folder / "output_0.npy"), expected):
                raise BenchmarkError(
                    f"{self.model.name} at --threads {threads} differs from ONNX Runtime: {reason}"
                )

    def time(self, threads: int) -> Timing:
        ours: list[Turn] = []
        theirs: list[Turn] = []
        sides = [(ours, self._tenon_turn), (theirs, self._peer_turn)]
        for _ in range(self.settings.rounds):
            for turns, take_turn in sides:
                turns.append(take_turn(threads))
            sides.reverse()  # A drift in the machine's speed then favours neither.
        tenon, onnxruntime = median_turn(ours), median_turn(theirs)
        ratios = [their.median_ms / our.median_ms for our, their in zip(ours, theirs, strict=True)]
        return Timing(threads, tenon, onnxruntime, onnxruntime.median_ms / tenon.median_ms, ratios)

    def _tenon(self, command: str, threads: int, *options: object) -> str:
        shared = [self.artefact, "--input", self.image_file, "--threads", threads]
        return output_of(self.settings.tenon, command, *shared, *options)

    def _tenon_turn(self, threads: int) -> Turn:
        report = json.loads(self._tenon("bench", threads, "--seconds", self.settings.seconds, "--json"))
        self.cpu = report["cpu"]
        return Turn(report["median_ms"], report["load_ms"])

    def _peer_turn(self, threads: int) -> Turn:
        start = time.perf_counter()
        session = peer.open_session(self.model, threads)
        load_seconds = time.perf_counter() - start
        feed = {"input": self.image}
        for _ in range(WARM_UP_RUNS):
            session.run(None, feed)
        runs: list[float] = []
        deadline = time.perf_counter() + self.settings.seconds
        while (start := time.perf_counter()) < deadline or len(runs) < FEWEST_RUNS:
            session.run(None, feed)
            runs.append(time.perf_counter() - start)
        del session  # Joins its threads.
        return Turn(1000 * statistics.median(runs), 1000 * load_seconds)


def measure(name: str, settings: Settings) -> Result:
    model = models.cached(name, settings.model_folder)
    with tempfile.TemporaryDirectory(dir=settings.model_folder) as folder:
        contest = Contest(model, Path(folder), settings)
        seconds, megabytes = contest.compile()
        contest.check_outputs()
        timings = [contest.time(threads) for threads in settings.threads]
    return Result(models.ARCHITECTURES[name].title, contest.cpu, seconds, megabytes, timings)
