"""Benchmark results as Markdown tables, which also read well on a terminal."""

from pathlib import Path

import onnxruntime

from benchmarks.measure import BenchmarkError, Result, Settings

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


def latency_table(results: list[Result]) -> str:
    rows = [
        [
            result.model,
            str(timing.threads),
            f"{timing.tenon.median_ms:.2f}",
            f"{timing.onnxruntime.median_ms:.2f}",
            f"{timing.ratio:.2f}",
            f"{min(timing.ratio_by_round):.2f}-{max(timing.ratio_by_round):.2f}",
        ]
        for result in results
        for timing in result.timings
    ]
    return table(["Model", "Threads", "Tenon, ms", "ORT, ms", "ORT/Tenon", "Range over rounds"], rows)


def start_up_table(results: list[Result]) -> str:
    rows = [
        [
            result.model,
            f"{result.compile_seconds:.1f}",
            f"{result.compile_memory_mb:.0f}",
            f"{result.timings[0].tenon.load_ms:.1f}",
            f"{result.timings[0].onnxruntime.load_ms:.1f}",
        ]
        for result in results
    ]
    return table(["Model", "Compile, s", "Compile, peak MB", "Tenon load, ms", "ORT load, ms"], rows)


def markdown(results: list[Result], settings: Settings) -> str:
    caption = (
        f"{results[0].cpu}; ONNX Runtime (ORT) {onnxruntime.__version__}; batch 1, fp32.\n"
        f"Medians of {settings.rounds} interleaved rounds of {settings.seconds:g} s. "
        "A ratio above 1 means that Tenon is faster."
    )
    return "\n\n".join([caption, latency_table(results), start_up_table(results)])


def text_around_tables(page: Path) -> tuple[str, str]:
    before, _, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchmarkError(f"{page} needs the lines {BEGIN} and {END}, between which the tables go")
    return before, after


def rewrite_tables(page: Path, tables: str) -> None:
    before, after = text_around_tables(page)
    page.write_text(f"{before}{BEGIN}\n{tables}\n{END}{after}")
