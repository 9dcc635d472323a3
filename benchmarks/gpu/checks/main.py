"""Builds Tenon's GPU bundle on this machine, checks both targets, and times them against PyTorch."""

import argparse
import importlib.util
import json
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from .building import build_case, build_runtime
from .case import Case, unpack_cases
from .correctness import LONGEST_LOG, Outcome, Workers
from .machine import CannotRunError, Machine, find_machine, share_pytorchs_libraries
from .runtime import TenonError

RESULTS_VERSION = 1
ROOT = Path(__file__).resolve().parents[1]
PARTS = ("cases", "benchmarks", "sanitizer")
MOST_WORKERS = 12


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-bundle", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-results.json"), help="the results")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="by default, every part")
    parser.add_argument("--filter", type=re.compile, default="", help="only cases whose names match")
    parser.add_argument("--seconds", type=float, default=600, help="cases still to run by then fail")
    return parser.parse_args()


class Session:
    def __init__(self, arguments: argparse.Namespace, machine: Machine) -> None:
        self.arguments, self.machine, self.start = arguments, machine, time.monotonic()
        self.results: dict[str, Any] = {
            "version": RESULTS_VERSION,
            "machine": asdict(machine),
            "passed": False,
        }
        self.failures = 0
        self.processors = len(os.sched_getaffinity(0))

    def say(self, text: str) -> None:
        """Also saves the results, so that an interrupted run leaves what it has."""
        self.results["seconds"] = round(time.monotonic() - self.start)
        print(f"{self.results['seconds']:4} s  {text}", flush=True)
        partial = self.arguments.output.with_name(self.arguments.output.name + ".partial")
        partial.write_text(json.dumps(self.results, indent=1) + "\n")
        partial.replace(self.arguments.output)

    def record(self, part: str, outcome: Outcome) -> None:
        self.results[part] = asdict(outcome)
        self.failures += len(outcome.failed)
        self.say(f"{part}: {outcome.passed} passed, {len(outcome.failed)} failed")
        for name, fault in outcome.failed.items():
            print(f"        {name}: {fault.splitlines()[0]}")

    def build(self, work: Path, cases: list[Case]) -> tuple[Path, set[str]]:
        """Gives the runtime, and the names of the cases that did not build."""
        outcome = Outcome()
        with ProcessPoolExecutor(self.processors) as pool:
            by_size = sorted(cases, key=lambda case: -(case.folder / "model.bare").stat().st_size)
            built = {case.name: pool.submit(build_case, self.machine, case) for case in by_size}
            runtime = build_runtime(self.machine, ROOT, work, pool)
            for name, each in built.items():
                try:
                    each.result()
                    outcome.passed += 1
                except CannotRunError as error:
                    outcome.failed[name] = str(error)[:LONGEST_LOG]
        self.say(f"built the runtime for sm_{self.machine.architecture}")
        self.record("build", outcome)
        return runtime, set(outcome.failed)

    def benchmark(self, runtime: Path, cases: list[Case]) -> None:
        from . import timing  # PyTorch must not start CUDA before the builders fork.

        self.results["machine"] |= timing.versions()
        rows = self.results["benchmarks"] = []
        for _, group in groupby(cases, lambda case: (case.facts["model"], case.facts["batch"])):
            targets = list(group)
            row = timing.compare(runtime, targets)
            rows.append(row)
            text = f"{row['model']}, batch {row['batch']}: PyTorch {min(row['pytorch_ms'].values()):.3f} ms"
            for target in (case.facts["target"] for case in targets):
                own = row[target]
                self.failures += bool(own["fault"])
                text += f"; {target} " + (own["fault"] or f"{own['ms']:.3f} ms, {own['ratio']:.2f}x")
            self.say(text)

    def run(self, work: Path) -> None:
        self.say(self.machine.gpu)
        unpack_cases(ROOT, work)
        only = self.arguments.only
        cases = [
            Case(folder) for folder in sorted(work.iterdir()) if self.arguments.filter.search(folder.name)
        ]
        timed = [case for case in cases if "batch" in case.facts and "benchmarks" in only]
        small = [case for case in cases if "batch" not in case.facts and set(only) != {"benchmarks"}]
        if not timed and not small:
            raise CannotRunError("--filter and --only leave no case")
        runtime, unbuilt = self.build(work, timed + small)
        timed, small = ([case for case in part if case.name not in unbuilt] for part in (timed, small))
        workers = Workers(runtime, min(self.processors, MOST_WORKERS), self.start + self.arguments.seconds)
        if "cases" in only:
            self.record("cases", workers.run(small))
        if timed:
            self.benchmark(runtime, timed)
        if "sanitizer" in only:
            # What happens within the libraries' own blocks is NVIDIA's to check.
            own = [case for case in small if case.facts["target"] == "cuda"]
            for tool, chosen in (("memcheck", small), ("racecheck", own), ("synccheck", own)):
                self.record(tool, workers.sanitise(self.machine.sanitizer, tool, chosen))
        self.results["passed"] = self.failures == 0
        self.say(f"{'FAILED' if self.failures else 'passed'}; the results are in {self.arguments.output}")


def main() -> int:
    arguments = parse_arguments()
    try:
        if "benchmarks" in arguments.only and not importlib.util.find_spec("torch"):
            raise CannotRunError("the benchmarks need PyTorch; install it, or give --only cases sanitizer")
        session = Session(arguments, find_machine())
        share_pytorchs_libraries()
        with tempfile.TemporaryDirectory(prefix="tenon-bundle-") as work:
            session.run(Path(work))
    except (CannotRunError, TenonError, OSError) as error:
        print(f"gpu-bundle: {error}", file=sys.stderr)
        return 1 if isinstance(error, TenonError) else 2
    return 1 if session.failures else 0
