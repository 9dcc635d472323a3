"""Compare Tenon's speed with ONNX Runtime's on seeded CNNs, after checking that their outputs agree."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import onnxruntime

from benchmarks import report
from benchmarks.measure import BenchmarkError, Settings, measure
from benchmarks.models import ARCHITECTURES

BUILD = Path(__file__).resolve().parents[1] / "build"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog='Example: make bench ARGS="--models resnet18 --threads 1"',
    )
    parser.add_argument("--models", nargs="+", choices=ARCHITECTURES, default=list(ARCHITECTURES))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N", help="default: 1 2")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side (default: 5)")
    parser.add_argument("--seconds", type=float, default=1.0, help="the length of a turn (default: 1)")
    parser.add_argument(
        "--markdown", type=Path, metavar="FILE", help="rewrite the marked tables in this page"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")
    parser.add_argument("--tenon", type=Path, default=BUILD / "bin/tenon", help="the program to measure")
    parser.add_argument(
        "--model-folder", type=Path, default=BUILD / "benchmarks/models", help="the models' cache"
    )
    arguments = parser.parse_args()
    if min(*arguments.threads, arguments.rounds, arguments.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    return arguments


def run(arguments: argparse.Namespace) -> None:
    settings = Settings(
        arguments.tenon, arguments.model_folder, arguments.threads, arguments.rounds, arguments.seconds
    )
    if not settings.tenon.is_file():
        raise BenchmarkError(f"{settings.tenon} is missing; run `make build`")
    if arguments.markdown:
        report.text_around_tables(arguments.markdown)  # Fails now, and not after minutes of timing.

    results = []
    for name in arguments.models:
        print(f"Measuring {ARCHITECTURES[name].title}", file=sys.stderr)
        results.append(measure(name, settings))

    tables = report.markdown(results, settings)
    summary = {"onnxruntime": onnxruntime.__version__, "results": [asdict(result) for result in results]}
    print(json.dumps(summary, indent=2) if arguments.json else tables)
    if arguments.markdown:
        report.rewrite_tables(arguments.markdown, tables)


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
