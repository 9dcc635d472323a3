"""The processes that the benchmarks start."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from benchmarks.runners import Job

ROOT = Path(__file__).resolve().parents[1]


class BenchmarkError(Exception):
    pass


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    finished = subprocess.run(words, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise BenchmarkError(f"{' '.join(words)} exited with {finished.returncode}:\n{finished.stderr}")
    return finished.stdout


class Worker:
    """Talks to a `benchmarks.worker`, and keeps it stopped between its turns.

    Each runtime's threads may so spin as they like while it runs, and still take nothing from the others.
    """

    def __init__(self, runtime: str, process: "subprocess.Popen[str]", log: Path) -> None:
        self._runtime, self._process, self._log = runtime, process, log
        self.opening = self._answer()

    def take_turn(self, seconds: float) -> dict[str, float]:
        assert self._process.stdin
        self._process.send_signal(signal.SIGCONT)
        print(seconds, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> dict[str, float]:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            status = self._process.wait()
            raise BenchmarkError(f"{self._runtime} exited with {status}: {self._log.read_text().strip()}")
        self._process.send_signal(signal.SIGSTOP)
        return dict(json.loads(line))


@contextmanager
def started_worker(job: Job, output_file: Path) -> Iterator[Worker]:
    """By the time it is returned, the worker has run the model and written `output_file`."""
    command = [sys.executable, "-m", "benchmarks.worker", json.dumps(asdict(job)), str(output_file)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # NumPy then starts no threads.
    log = output_file.with_suffix(".log")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            cwd=ROOT,
            env=environment,
            process_group=0,  # If this process is killed, Linux hangs up on a stopped group that it leaves.
        ) as process,
    ):
        try:
            yield Worker(job.runtime, process, log)
        finally:
            process.kill()
