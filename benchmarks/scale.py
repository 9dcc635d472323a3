"""Compile graphs of two sizes, and compare the CPU time and the peak memory that they take.

Fails if either grows by more than 1.2 times what the number of nodes does.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import onnx

from benchmarks import cost_of_command
from benchmarks.large_graphs import SHAPES, GrowingGraph
from benchmarks.processes import BenchmarkError, output_of

BUILD = Path(__file__).resolve().parents[1] / "build"
GROWTH = 10
MOST_GROWTH = 12


@dataclass
class Cost:
    seconds: float
    megabytes: float


def cost_of_compiling(tenon: Path, model: Path) -> Cost:
    command = (tenon, "compile", model, "-o", model.with_suffix(".so"))
    cost = json.loads(output_of(sys.executable, cost_of_command.__file__, *command))
    return Cost(cost["cpu_seconds"], cost["peak_memory_mb"])


def mean_of(costs: list[Cost]) -> Cost:
    return Cost(fmean(cost.seconds for cost in costs), fmean(cost.megabytes for cost in costs))


def measure(tenon: Path, folder: Path, shape: str, nodes: int, runs: int) -> tuple[Cost, Cost]:
    """The small graph is compiled on both sides of the large one, so that other load falls on both alike."""
    small, large = folder / "small.onnx", folder / "large.onnx"
    costs: dict[Path, list[Cost]] = {small: [], large: []}
    for model, count in ((small, nodes), (large, nodes * GROWTH)):
        onnx.save(SHAPES[shape](GrowingGraph(count)), model)
    for model in [small, large, small] * runs:
        costs[model].append(cost_of_compiling(tenon, model))
    return mean_of(costs[small]), mean_of(costs[large])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--tenon", type=Path, default=BUILD / "bin/tenon")
    parser.add_argument("--folder", type=Path, default=BUILD, help="where to put the temporary files")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--nodes", type=int, default=5000, help=f"the larger graph has {GROWTH} times this")
    parser.add_argument("--runs", type=int, default=1, help="of the larger graph; the costs are means")
    arguments = parser.parse_args()
    if arguments.nodes < 1 or arguments.runs < 1:
        parser.error("--nodes and --runs must be at least 1")
    sizes = f"{arguments.nodes:,} nodes | {arguments.nodes * GROWTH:,} nodes"
    print(f"| Graph | {sizes} | Time ratio | Memory ratio |\n|---|--:|--:|--:|--:|")
    steep = []
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        for shape in arguments.shapes:
            small, large = measure(arguments.tenon, Path(folder), shape, arguments.nodes, arguments.runs)
            time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
            costs = " | ".join(f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for cost in (small, large))
            print(f"| `{shape}` | {costs} | {time:.1f} | {memory:.1f} |", flush=True)
            if max(time, memory) > MOST_GROWTH:
                steep.append(shape)
    if steep:
        raise BenchmarkError(f"the cost grows more than {MOST_GROWTH} times for {', '.join(steep)}")


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
