"""Time builds with dynamic shapes against static builds of the same model, on the same inputs."""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from benchmarks import models, peer, report
from benchmarks.processes import BenchmarkError, output_of

BUILD = Path(__file__).resolve().parents[1] / "build"


@dataclass(frozen=True)
class Workload:
    title: str
    model: Path
    inputs: list[dict[str, peer.Array]]
    """One dynamic artefact serves them all."""


def resnet50(model_folder: Path, folder: Path) -> Workload:
    model = onnx.load(models.cached("resnet50", model_folder))
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    path = folder / "resnet50.onnx"
    onnx.save(model, path)
    side = models.IMAGE_SIDE
    return Workload("ResNet-50", path, [{"input": peer.seeded_input((n, 3, side, side))} for n in (1, 4)])


def minilm(path: Path) -> Workload:
    def sentence(length: int) -> dict[str, peer.Array]:
        tokens = np.random.default_rng(1).integers(1000, 30000, (1, length))
        return {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}

    return Workload("MiniLM", path, [sentence(length) for length in (16, 50, 128, 384)])


class Comparison:
    """The builds of one workload, with their files in `folder`."""

    def __init__(self, workload: Workload, folder: Path, arguments: argparse.Namespace) -> None:
        self.workload = workload
        self.folder = folder
        self.arguments = arguments
        self.static, self.dynamic = folder / "static.so", folder / "dynamic.so"
        self.cpu = ""
        output_of(arguments.tenon, "compile", workload.model, "-o", self.dynamic)

    def row(self, inputs: dict[str, peer.Array]) -> list[str]:
        shapes = {name: "x".join(map(str, array.shape)) for name, array in inputs.items()}
        fixed = [f"--shape={name}={shape}" for name, shape in shapes.items()]
        output_of(self.arguments.tenon, "compile", self.workload.model, *fixed, "-o", self.static)
        options = [f"--threads={self.arguments.threads}"]
        for name, array in inputs.items():
            np.save(self.folder / f"{name}.npy", array)
            options += ["--input", f"{name}={self.folder / name}.npy"]
        self._check(peer.open_session(self.workload.model).run(None, inputs)[0], options)
        static, dynamic = self._time(options)
        figures = (f"{figure:.2f}" for figure in (static, dynamic, dynamic / static))
        return [self.workload.title, next(iter(shapes.values())), *figures]

    def _check(self, expected: peer.Array, options: list[str]) -> None:
        for artefact in (self.static, self.dynamic):
            output_of(self.arguments.tenon, "run", artefact, *options, "--output-dir", self.folder)
            if reason := peer.disagreement(np.load(self.folder / "output_0.npy"), expected):
                raise BenchmarkError(
                    f"{self.workload.title}, {artefact.stem}, differs from ONNX Runtime: {reason}"
                )

    def _time(self, options: list[str]) -> tuple[float, float]:
        times: dict[Path, list[float]] = {self.static: [], self.dynamic: []}
        order = list(times)
        timing = ["--json", f"--seconds={self.arguments.seconds}"]
        for _ in range(self.arguments.rounds):
            for artefact in order:
                result = json.loads(output_of(self.arguments.tenon, "bench", artefact, *options, *timing))
                times[artefact].append(result["median_ms"])
                self.cpu = result["cpu"]
            order.reverse()  # A drift in the machine's speed then favours neither.
        return statistics.median(times[self.static]), statistics.median(times[self.dynamic])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dynamic_shapes", description=__doc__)
    parser.add_argument("--tenon", type=Path, default=BUILD / "bin/tenon")
    parser.add_argument("--model-folder", type=Path, default=BUILD / "benchmarks/models")
    parser.add_argument("--minilm", type=Path, default=BUILD / "real-models/minilm.onnx")
    parser.add_argument("--models", nargs="+", choices=["resnet50", "minilm"], default=["resnet50", "minilm"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="the length of a turn")
    arguments = parser.parse_args()

    rows: list[list[str]] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in arguments.models:
            workload = (
                minilm(arguments.minilm) if name == "minilm" else resnet50(arguments.model_folder, folder)
            )
            print(f"Measuring {workload.title}", file=sys.stderr)
            comparison = Comparison(workload, folder, arguments)
            rows += map(comparison.row, workload.inputs)
    print(
        f"{comparison.cpu}; {arguments.threads} thread(s). "
        f"Medians of {arguments.rounds} interleaved rounds of {arguments.seconds:g} s.\n"
    )
    print(report.table(["Model", "Input", "Static, ms", "Dynamic, ms", "Dynamic / static"], rows))


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
