"""Benchmark results as Markdown tables, which also read well on a terminal."""

import math
import statistics
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from benchmarks import models
from benchmarks.processes import BenchmarkError
from benchmarks.results import RUNTIME_TITLES, Figures, Result

BEGIN = "<!-- benchmark:begin -->"
END = "<!-- benchmark:end -->"


def table(heading: list[str], rows: list[list[str]]) -> str:
    """The first column is aligned left, and the figures right."""
    widths = [max(len(cell) for cell in column) for column in zip(heading, *rows, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]

    def line(cells: list[str]) -> str:
        figures = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return f"| {' | '.join([cells[0].ljust(widths[0]), *figures])} |"

    return "\n".join(line(cells) for cells in [heading, rule, *rows])


def ratio_text(ratio: float) -> str:
    """Rounds down, so that a ratio never seems to reach a bar that it misses."""
    return f"{math.floor(1000 * ratio) / 1000:.3f}"


def time_text(milliseconds: float) -> str:
    """At least three significant digits, and no exponent."""
    return f"{milliseconds:.{max(0, 2 - math.floor(math.log10(milliseconds)))}f}"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False)


@dataclass(frozen=True)
class Mean:
    """The geometric mean of a group's ratios."""

    models: str
    precision: str
    batch: int
    threads: int
    ratio: float
    lowest_ratio: float


def means(results: list[Result]) -> Iterator[Mean]:
    """Only of groups that were measured whole. `results` share a precision and a batch size."""
    case = results[0].case
    groups = {"main": models.MAIN, "further": models.FURTHER, "all": models.ARCHITECTURES}
    for threads in sorted({timing.threads for result in results for timing in result.timings}):
        ratios = {r.case.name: t.ratio for r in results for t in r.timings if t.threads == threads}
        for title, group in groups.items():
            if group.keys() <= ratios.keys():
                chosen = [ratios[name] for name in group]
                mean = statistics.geometric_mean(chosen)
                yield Mean(title, case.precision, case.batch, threads, mean, min(chosen))


def sections(results: list[Result]) -> list[list[Result]]:
    """By precision, with fp32 first, and then by batch size."""

    def section(result: Result) -> tuple[bool, str, int]:
        return result.case.precision != "fp32", result.case.precision, result.case.batch

    names = list(models.ARCHITECTURES)
    ordered = sorted(results, key=lambda result: (section(result), names.index(result.case.name)))
    return [list(group) for _, group in groupby(ordered, section)]


def means_table(found: list[Mean]) -> str:
    further = ", ".join(architecture.title for architecture in models.FURTHER.values())
    rows = [
        [
            mean.models.capitalize(),
            mean.precision,
            str(mean.batch),
            str(mean.threads),
            ratio_text(mean.ratio),
            ratio_text(mean.lowest_ratio),
        ]
        for mean in found
    ]
    heading = ["Models", "Precision", "Batch", "Threads", "Geometric mean", "Lowest ratio"]
    note = f"The further models are {further}. The main ones are the other {len(models.MAIN)}."
    return f"{paragraph(note)}\n\n{table(heading, rows)}"


def latency_table(results: list[Result]) -> str:
    runtimes = [runtime for runtime in RUNTIME_TITLES if results[0].timings[0].of(runtime)]
    rows = [
        [
            result.model,
            str(timing.threads),
            *(time_text(figures.median_ms) for runtime in runtimes if (figures := timing.of(runtime))),
            ratio_text(timing.ratio),
            f"{ratio_text(min(timing.ratio_by_round))}-{ratio_text(max(timing.ratio_by_round))}",
            str(len(timing.ratio_by_round)),
        ]
        for result in results
        for timing in result.timings
    ]
    times = [f"{RUNTIME_TITLES[runtime]}, ms" for runtime in runtimes]
    return table(["Model", "Threads", *times, "Ratio", "Range over rounds", "Rounds"], rows)


def across_runtimes(result: Result, text: Callable[[Figures], str]) -> list[str]:
    """With the fewest threads that were measured."""
    return [text(figures) if (figures := result.timings[0].of(name)) else "" for name in RUNTIME_TITLES]


def start_up_table(results: list[Result]) -> str:
    def times(figures: Figures) -> str:
        return f"{time_text(figures.load_ms)} + {time_text(figures.first_run_ms)}"

    rows = [
        [r.model, f"{r.compile_seconds:.2f}", f"{r.compile_memory_mb:.0f}", *across_runtimes(r, times)]
        for r in results
    ]
    heading = ["Model", "Compile, s", "Compile, peak MiB", *(f"{t}, ms" for t in RUNTIME_TITLES.values())]
    note = (
        "Each runtime's column gives the time to load the model, plus that of its first run. Tenon loads its "
        "artefact and the peers the ONNX file, all from the page cache, with their libraries already loaded."
    )
    return f"{paragraph(note)}\n\n{table(heading, rows)}"


def memory_table(results: list[Result]) -> str:
    def memory(figures: Figures) -> str:
        return f"{figures.peak_memory_mb - figures.python_memory_mb:.0f}"

    rows = [[result.model, *across_runtimes(result, memory)] for result in results]
    python = statistics.median(result.timings[0].tenon.python_memory_mb for result in results)
    note = (
        "The peak resident memory of loading and running, with the runtime's libraries and mapped weights. "
        f"The {python:.0f} MiB that Python and NumPy take beforehand are left out."
    )
    return f"{paragraph(note)}\n\n{table(['Model', *(f'{t}, MiB' for t in RUNTIME_TITLES.values())], rows)}"


def caption(results: list[Result]) -> str:
    timings = [timing for result in results for timing in result.timings]
    overheads = [
        f"{title} {1000 * statistics.median(found):.1f}"
        for runtime, title in RUNTIME_TITLES.items()
        if (found := [figures.overhead_ms for timing in timings if (figures := timing.of(runtime))])
    ]
    return paragraph(
        f"{results[0].cpu}; ONNX Runtime (ORT) {version('onnxruntime')}; OpenVINO {version('openvino')}. "
        "Times are medians over interleaved rounds. A ratio is the faster peer's time over Tenon's, rounded "
        "down, so above 1 Tenon is faster. The cost of a call from Python is taken out of every time: for a "
        "peer that of running a trivial model, and for Tenon that of calling an empty function "
        f"(in microseconds: {', '.join(overheads)})."
    )


def markdown(results: list[Result]) -> str:
    groups = sections(results)
    parts = [caption(results)]
    if found := [mean for group in groups for mean in means(group)]:
        parts += ["### Summary", means_table(found)]
    for group in groups:
        parts += [f"### Batch {group[0].case.batch}, {group[0].case.precision}", latency_table(group)]
    case = groups[0][0].case
    setting = f"batch {case.batch}, {case.precision}"
    parts += [f"### Start-up, {setting}", start_up_table(groups[0])]
    parts += [f"### Memory, {setting}", memory_table(groups[0])]
    return "\n\n".join(parts)


def text_around_tables(page: Path) -> tuple[str, str]:
    before, _, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchmarkError(f"{page} needs the lines {BEGIN} and {END}, between which the tables go")
    return before, after


def rewrite_tables(page: Path, tables: str) -> None:
    before, after = text_around_tables(page)
    page.write_text(f"{before}{BEGIN}\n{tables}\n{END}{after}")
