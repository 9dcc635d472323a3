"""Compare torch.compile's Tenon back end with Inductor and eager PyTorch, after checking that they agree."""

import argparse
import json
import math
import os
import statistics
import sys
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config as inductor_config
from torch.utils import _pytree as pytree

from benchmarks import peer, pytorch_models, report
from benchmarks.measure import cpu_name
from benchmarks.processes import BenchmarkError
from benchmarks.runners import Call
from benchmarks.worker import median_ms
from tenon._program import find_program
from tenon._torch.backend import backend

SIDES = {"eager": "Eager", "inductor": "Inductor", "tenon": "Tenon", "unchecked": "Tenon unchecked"}
WARM_UP_RUNS = 3


@dataclass(frozen=True)
class Timing:
    model: str
    batch: int
    threads: int
    median_ms: dict[str, float]
    ratio_by_round: list[float]
    """Inductor's time over Tenon's."""

    def ratio(self, side: str) -> float:
        return self.median_ms["inductor"] / self.median_ms[side]


def checked_calls(model: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> dict[str, Call]:
    whole = partial(torch.compile, model, fullgraph=True, dynamic=False)
    modules: dict[str, Any] = {
        "eager": model,
        "inductor": whole(backend="inductor"),
        "tenon": whole(backend=backend, options={"fallback": False}),
        "unchecked": whole(backend=backend, options={"fallback": False, "check_weights": False}),
    }
    calls: dict[str, Call] = {side: partial(module, *inputs) for side, module in modules.items()}
    expected = pytree.tree_leaves(model(*inputs))[0].numpy()
    for side, call in calls.items():
        # Freezing lets Inductor fold and pack the weights, as Tenon does.
        with inductor_config.patch(freezing=side == "inductor"):
            results = [call() for _ in range(WARM_UP_RUNS)]
        if reason := peer.disagreement(pytree.tree_leaves(results[-1])[0].numpy(), expected):
            raise BenchmarkError(f"{SIDES[side]} differs from eager PyTorch: {reason}")
    return calls


@torch.no_grad()
def measure(name: str, batch: int, threads: int, rounds: int, seconds: float) -> Timing:
    torch.compiler.reset()
    torch.set_num_threads(threads)
    calls = checked_calls(*pytorch_models.build(name, batch))
    turns: dict[str, list[float]] = {side: [] for side in calls}
    order = list(calls)
    with torch.compiler.set_stance("fail_on_recompile"):
        for _ in range(rounds):
            for side in order:
                turns[side].append(median_ms(calls[side], seconds))
            order.reverse()  # A drift in the machine's speed then favours none.
    return Timing(
        pytorch_models.TITLES[name],
        batch,
        threads,
        {side: statistics.median(times) for side, times in turns.items()},
        [theirs / ours for theirs, ours in zip(turns["inductor"], turns["tenon"], strict=True)],
    )


def markdown(timings: list[Timing], cpu: str) -> str:
    caption = (
        f"{cpu}; PyTorch {torch.__version__}; float32. Times are medians over interleaved rounds, of whole "
        "calls from Python. A ratio is Inductor's time over Tenon's, rounded down, so above 1 Tenon is "
        "faster."
    )
    rows = [
        [
            timing.model,
            str(timing.batch),
            str(timing.threads),
            *(report.time_text(timing.median_ms[side]) for side in SIDES),
            report.ratio_text(timing.ratio("tenon")),
            "-".join(report.ratio_text(end(timing.ratio_by_round)) for end in (min, max)),
            report.ratio_text(timing.ratio("unchecked")),
        ]
        for timing in timings
    ]
    times = [f"{title}, ms" for title in SIDES.values()]
    heading = ["Model", "Batch", "Threads", *times, "Ratio", "Range over rounds", "Ratio unchecked"]
    return f"{report.paragraph(caption)}\n\n{report.table(heading, rows)}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pytorch", description=__doc__)
    add, names = parser.add_argument, list(pytorch_models.TITLES)
    add("--models", nargs="+", choices=names, default=names, metavar="NAME", help="of %(choices)s")
    add("--batch", nargs="+", type=int, default=[1], metavar="N", help="default: 1")
    add("--threads", nargs="+", type=int, default=[1], metavar="N", help="default: 1")
    add("--rounds", type=int, default=11, help="turns for each side (default: 11)")
    add("--seconds", type=float, default=0.2, help="the length of a turn (default: 0.2)")
    add("--markdown", type=Path, metavar="FILE", help="rewrite the marked table in this page")
    add("--json", action="store_true", help="print one JSON object in place of the table")
    arguments = parser.parse_args()
    if not all(
        0 < n < math.inf for n in (*arguments.batch, *arguments.threads, arguments.rounds, arguments.seconds)
    ):
        parser.error("--batch, --threads, --rounds and --seconds must be positive")
    if max(arguments.threads) > (cpus := len(os.sched_getaffinity(0))):
        parser.error(f"--threads must be at most {cpus}, the number of CPUs that this process may use")
    return arguments


def run(arguments: argparse.Namespace) -> None:
    if arguments.markdown:
        report.text_around_tables(arguments.markdown)  # Fails now, and not after minutes of timing.
    cpu = cpu_name(find_program())
    timings = []
    for name, batch, threads in product(arguments.models, arguments.batch, arguments.threads):
        timings.append(timing := measure(name, batch, threads, arguments.rounds, arguments.seconds))
        ratio = report.ratio_text(timing.ratio("tenon"))
        print(f"{timing.model}, batch {batch}, {threads} thread(s): ratio {ratio}", file=sys.stderr)
    summary = {"cpu": cpu, "torch": torch.__version__, "results": list(map(asdict, timings))}
    print(json.dumps(summary, indent=2) if arguments.json else markdown(timings, cpu))
    if arguments.markdown:
        report.rewrite_tables(arguments.markdown, markdown(timings, cpu))


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
