"""Compare Tenon with ONNX Runtime and OpenVINO on seeded models, after checking that their outputs agree."""

import argparse
import hashlib
import json
import math
import os
import sys
from dataclasses import asdict, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks import models, report
from benchmarks.measure import Settings, cpu_name, measure
from benchmarks.processes import BenchmarkError
from benchmarks.results import Case, Journal, Result
from benchmarks.runners.tenon import has_bf16_instructions

BUILD = Path(__file__).resolve().parents[1] / "build"
DEFAULT_MODELS = {
    "fp32": list(models.ARCHITECTURES),
    "bf16": ["resnet50", "bert"],
    "int8": ["resnet50", "mobilenet_v2"],
}
DEFAULT_BATCHES = {"fp32": [1, 16], "bf16": [1], "int8": [1]}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog='Example: make bench ARGS="--models resnet18 --batch 1 --threads 1"',
    )
    add = parser.add_argument
    cpus = len(os.sched_getaffinity(0))
    add(
        "--models",
        nargs="+",
        choices=models.ARCHITECTURES,
        metavar="NAME",
        help="of %(choices)s (default: all; in bf16, resnet50 and bert; in int8, resnet50 and mobilenet_v2)",
    )
    add("--batch", nargs="+", type=int, metavar="N", help="default: 1 16; in bf16 and int8, 1")
    add("--threads", nargs="+", type=int, default=[1, 2][:cpus], metavar="N", help="default: 1 2")
    add(
        "--precision",
        choices=DEFAULT_MODELS,
        default="fp32",
        help="in bf16 the only peer is OpenVINO; in int8 all run a QDQ file",
    )
    add("--rounds", type=int, default=15, help="turns for each side; slow models get fewer (default: 15)")
    add("--seconds", type=float, default=0.1, help="the length of a turn (default: 0.1)")
    add("--resume", action="store_true", help="skip what is saved from this build and timed for as long")
    add(
        "--markdown",
        type=Path,
        metavar="FILE",
        help="rewrite the marked tables in this page, with all that this build has saved in this precision",
    )
    add("--json", action="store_true", help="print one JSON object in place of the tables")
    add("--tenon", type=Path, default=BUILD / "bin/tenon", help="the program to measure")
    add("--library", type=Path, help="its libtenon_runtime.so (default: in ../lib from the program)")
    add("--model-folder", type=Path, default=BUILD / "benchmarks/models", help="the models' cache")
    add("--results", type=Path, help="where results are saved (default: results.jsonl in the models' cache)")
    arguments = parser.parse_args()
    arguments.models = arguments.models or DEFAULT_MODELS[arguments.precision]
    arguments.batch = arguments.batch or DEFAULT_BATCHES[arguments.precision]
    counts = (*arguments.batch, *arguments.threads, arguments.rounds, arguments.seconds)
    if not all(0 < count < math.inf for count in counts):
        parser.error("--batch, --threads, --rounds and --seconds must be positive")
    if max(arguments.threads) > cpus:
        parser.error(f"--threads must be at most {cpus}, the number of CPUs that this process may use")
    return arguments


def checked_settings(arguments: argparse.Namespace) -> Settings:
    tenon = arguments.tenon.resolve()
    library = (arguments.library or tenon.parent.parent / "lib/libtenon_runtime.so").resolve()
    for file in (tenon, library):
        if not file.is_file():
            raise BenchmarkError(f"{file} is missing; run `make build`")
    if arguments.precision == "bf16" and not has_bf16_instructions(str(library)):
        raise BenchmarkError(
            "this CPU has no bf16 dot instructions (AVX512-BF16, or Arm's BF16), so a timing in bf16 "
            "would measure their emulation"
        )
    if arguments.markdown:
        report.text_around_tables(arguments.markdown)  # Fails now, and not after minutes of timing.
    return Settings(tenon, library, arguments.model_folder.resolve(), arguments.rounds, arguments.seconds)


def peer_versions() -> dict[str, str]:
    try:
        return {name: version(name) for name in ("onnxruntime", "openvino")}
    except PackageNotFoundError as error:
        raise BenchmarkError(
            f"{error.name} is missing; run `pip install --no-deps --requirement requirements-bench.txt`"
        ) from error


def set_up(settings: Settings, cpu: str) -> str:
    """A digest of all that must be the same for two results to share a table."""
    digest = hashlib.sha256(json.dumps([cpu, peer_versions()]).encode())
    for file in (settings.tenon, settings.library, *models.SOURCES):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def measure_case(
    case: Case, arguments: argparse.Namespace, settings: Settings, cpu: str, journal: Journal
) -> None:
    saved = journal.timings(case) if arguments.resume else []
    done = {t.threads for t in saved if t.seconds_asked >= settings.rounds * settings.seconds}
    if wanted := sorted(set(arguments.threads) - done):
        for result in measure(case, wanted, cpu, settings):
            journal.add(result)
            (timing,) = result.timings
            print(
                f"{result.model}, batch {case.batch}, {timing.threads} thread(s): "
                f"{report.time_text(timing.tenon.median_ms)} ms, ratio {report.ratio_text(timing.ratio)}",
                file=sys.stderr,
            )


def summary(results: list[Result]) -> str:
    means = [asdict(mean) for section in report.sections(results) for mean in report.means(section)]
    return json.dumps(peer_versions() | {"results": list(map(asdict, results)), "means": means}, indent=2)


def run(arguments: argparse.Namespace) -> None:
    settings = checked_settings(arguments)
    cpu = cpu_name(settings.tenon)
    journal = Journal(arguments.results or settings.model_folder / "results.jsonl", set_up(settings, cpu))
    cases = [Case(name, batch, arguments.precision) for batch in arguments.batch for name in arguments.models]

    results, failed = [], []
    for case in dict.fromkeys(cases):
        try:
            measure_case(case, arguments, settings, cpu, journal)
        except BenchmarkError as error:
            failed.append(f"{case.name} at batch {case.batch}")
            print(f"error: {failed[-1]}: {error}", file=sys.stderr)
        else:
            timings = [timing for timing in journal.timings(case) if timing.threads in arguments.threads]
            results.append(replace(journal.results[case], timings=timings))

    if results:
        print(summary(results) if arguments.json else report.markdown(results))
    if failed:
        raise BenchmarkError(f"not measured: {', '.join(failed)}")
    if arguments.markdown:
        report.rewrite_tables(arguments.markdown, report.markdown(journal.results_in(arguments.precision)))


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. --resume goes on from here.")
