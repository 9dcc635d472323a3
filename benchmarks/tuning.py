"""Tune the CIFAR-10 ResNets within one point, and print the table of docs/tuning.md."""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import numpy_helper

from benchmarks.processes import BenchmarkError, output_of

ROOT = Path(__file__).resolve().parents[1]
PREPROCESSING = "--scale", "1/255", "--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"
BLOCKS_WITH_OUTLIERS = "/layer1/layer1.1", "/layer2/layer2.0", "/layer3/layer3.0"
HEADING = """\
| Model | Options | Speed-up | Held-out loss | All-int8 loss | Layers | Seconds |
|---|---|---|---|---|---|---|"""


@dataclass(frozen=True)
class Run:
    depth: int
    options: tuple[str, ...] = ()
    outliers: bool = False

    @property
    def name(self) -> str:
        return f"ResNet-{self.depth}" + (" with outliers" if self.outliers else "")


RUNS = {
    "resnet20": Run(20),
    "resnet56": Run(56),
    "outliers": Run(20, outliers=True),
    "perf": Run(20, ("--knobs", "perf")),
    "samp": Run(20, ("--knobs", "samp")),
    "direct": Run(20, ("--knobs", "perf,samp", "--no-winograd")),
}


def add_outliers(source: Path, destination: Path) -> Path:
    """Makes one channel inside three blocks 1,000 times as large, which changes nothing in float32."""
    model = onnx.load(source)
    nodes = {node.name: node for node in model.graph.node}
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for block in BLOCKS_WITH_OUTLIERS:
        before, after = nodes[f"{block}/conv1/Conv"].input, nodes[f"{block}/conv2/Conv"].input
        for name, axis, factor in ((before[1], 0, 1e3), (before[2], 0, 1e3), (after[1], 1, 1e-3)):
            array = numpy_helper.to_array(tensors[name]).copy()
            array.swapaxes(0, axis)[0] *= factor
            tensors[name].CopyFrom(numpy_helper.from_array(array, name))
    onnx.save(model, destination)
    return destination


def row_of(run: Run, tenon: Path, data: Path, threads: int, folder: Path) -> str:
    model = data / f"onnx_derived/cifar10_resnet{run.depth}.onnx"
    if run.outliers:
        model = add_outliers(model, folder / "outliers.onnx")
    samples = "--data", data / "cifar10/test_a.bin", data / "cifar10/test_b.bin", *PREPROCESSING
    settings = "--max-loss", "1", "--threads", str(threads), "-o", folder / "tuning.json", "--json"
    start = time.monotonic()
    result = json.loads(output_of(tenon, "tune", model, *samples, *settings, *run.options))
    cells = [
        run.name,
        f"`{' '.join(run.options)}`" if run.options else "",
        f"{result['speedup']:.2f}",
        f"{result['held_out_loss']:.1f}",
        next((f"{trial['loss']:.1f}" for trial in result["trials"] if trial["summary"] == "int8"), ""),
        result["points"][result["chosen"] - 1]["summary"],
        f"{time.monotonic() - start:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__)
    parser.add_argument("--tenon", type=Path, default=ROOT / "build/bin/tenon")
    parser.add_argument("--data", type=Path, required=True, help="the folder with cifar10 and onnx_derived")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    print(HEADING)
    try:
        for name in arguments.runs:
            with tempfile.TemporaryDirectory() as folder:
                row = row_of(RUNS[name], arguments.tenon, arguments.data, arguments.threads, Path(folder))
                print(row, flush=True)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
