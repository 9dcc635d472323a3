"""A process that holds one model open in one runtime, and times it when asked.

Its argument is a `Job` as JSON, then the file for the model's output. It answers with a line of JSON once the
model is warm, and with another for each line that it reads, which gives the seconds of a turn.
"""

import importlib
import json
import os
import re
import statistics
import sys
from pathlib import Path
from time import perf_counter
from typing import TextIO

import numpy as np

from benchmarks.runners import Call, Job, RunnerError

IDLE_SECONDS = 0.002
ALIGNMENT = 64


def peak_memory_mb() -> float:
    """Of this process. `getrusage` would include the peak of the one that started it."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) / 1024


def median_ms(call: Call, seconds: float) -> float:
    """Leaves out the first call, which finds another runtime in the caches, unless it is the only one."""
    times: list[float] = []
    deadline = perf_counter() + seconds
    while (start := perf_counter()) < deadline or not times:
        call()
        times.append(perf_counter() - start)
    return 1000 * statistics.median(times[1:] or times)


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no runtime draws a luckier address than another."""
    room = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    start = -room.ctypes.data % ALIGNMENT
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def serve(job: Job, output_file: str, answers: TextIO) -> None:
    python_memory_mb = peak_memory_mb()
    with np.load(job.inputs) as stored:
        inputs = {name: aligned(stored[name]) for name in stored}
    runtime = importlib.import_module(f"benchmarks.runners.{job.runtime}")
    idle_call = runtime.idle_call(job)  # Also loads the runtime's libraries, which no model should pay for.

    start = perf_counter()
    runner = runtime.Runner(job, inputs)
    load_ms = 1000 * (perf_counter() - start)
    warm_ups = [median_ms(runner.run, 0) for _ in range(runner.warm_up_runs)]
    np.save(output_file, runner.output())
    opening = {"load_ms": load_ms, "first_run_ms": warm_ups[0], "python_memory_mb": python_memory_mb}
    print(json.dumps(opening), file=answers, flush=True)

    for line in sys.stdin:
        turn = {
            "call_ms": median_ms(runner.run, float(line)),
            "overhead_ms": median_ms(idle_call, IDLE_SECONDS),
            "peak_memory_mb": peak_memory_mb(),
        }
        print(json.dumps(turn), file=answers, flush=True)


def main() -> None:
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as answers:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a runtime prints is no answer.
        try:
            serve(Job(**json.loads(sys.argv[1])), sys.argv[2], answers)
        except RunnerError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
