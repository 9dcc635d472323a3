"""ONNX Runtime with every graph optimisation, and its inputs and output bound."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks import peer
from benchmarks.runners import Arrays, Call, Job

onnxruntime.disable_telemetry_events()


class Runner:
    warm_up_runs = 2
    """The first run plans the memory, and the second allocates it."""

    def __init__(self, job: Job, inputs: Arrays) -> None:
        session = peer.open_session(Path(job.model), job.threads, exact_sums=job.exact_sums)
        (declared,) = session.get_outputs()
        self._inputs = inputs
        self._output = np.empty(declared.shape, np.float32)
        binding = session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output(declared.name, "cpu", 0, np.float32, declared.shape, self._output.ctypes.data)
        self._session, self._binding = session, binding

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def output(self) -> peer.Array:
        return self._output


def idle_call(job: Job) -> Call:
    return Runner(replace(job, model=job.trivial_model, threads=1), {"input": np.ones(1, np.float32)}).run
