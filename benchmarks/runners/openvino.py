"""OpenVINO set for latency, with one stream, a fixed precision, and its inputs and output shared."""

import importlib
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.runners import Arrays, Call, Job, RunnerError


def import_without_telemetry() -> Any:
    """OpenVINO's model converter reports each import to an outside host. The runtime needs neither it nor
    the package that sends the report, so both are made to look absent, even where they are installed."""
    absent: dict[str, Any] = dict.fromkeys(["openvino_telemetry", "openvino.tools.ovc"])
    sys.modules.update(absent)
    return importlib.import_module("openvino")


openvino = import_without_telemetry()
core = openvino.Core()


class Runner:
    warm_up_runs = 1

    def __init__(self, job: Job, inputs: Arrays) -> None:
        precision = openvino.Type.bf16 if job.precision == "bf16" else openvino.Type.f32
        required = {"INFERENCE_NUM_THREADS": job.threads, "INFERENCE_PRECISION_HINT": precision}
        # Without hyper-threading it takes fewer threads than asked for where CPUs share a core.
        hints = {"PERFORMANCE_HINT": "LATENCY", "NUM_STREAMS": "1", "ENABLE_HYPER_THREADING": True}
        compiled = core.compile_model(job.model, "CPU", hints | required)
        for key, value in required.items():
            if (actual := compiled.get_property(key)) != value:
                raise RunnerError(f"it set {key} to {actual}, when asked for {value}")
        self._inputs = inputs
        self._request = compiled.create_infer_request()
        for name, array in inputs.items():
            self._request.set_tensor(name, openvino.Tensor(array, shared_memory=True))

    def run(self) -> None:
        self._request.infer(share_inputs=True, share_outputs=True)

    def output(self) -> NDArray[Any]:
        return np.asarray(self._request.get_output_tensor().data)


def idle_call(job: Job) -> Call:
    return Runner(replace(job, model=job.trivial_model, threads=1), {"input": np.ones(1, np.float32)}).run
