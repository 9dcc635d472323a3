"""Run Tenon's test suites on an existing build, and end with one summary and one JUnit file.

The CMake targets start this, so each option has an environment variable too, which is named in its help.
It needs only Python's standard library.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.suites.google_test import GoogleTest
from tests.suites.lit_tests import Lit
from tests.suites.pytest_tests import Pytest
from tests.suites.results import Result, summary, write_junit
from tests.suites.source import ROOT, Options, Source, SourceError, Unavailable
from tests.suites.tenon_test import TenonTest

SHARED_CASES = ROOT.parent / "shared/cases"


def google_tests(folder: str, options: Options) -> list[Source]:
    return [GoogleTest(program, options) for program in sorted(options.build.glob(f"{folder}/*-tests"))]


def unit(options: Options) -> list[Source]:
    return google_tests("tests/unit", options)


def passes(options: Options) -> list[Source]:
    return [Lit(options.build / "tests/passes", options)]


def numerical(options: Options) -> list[Source]:
    program = GoogleTest(options.build / "tests/numerical/numerical-tests", options)
    return [program, TenonTest("tenon", options, "--suite=numerical")]


def conformance(options: Options) -> list[Source]:
    onnx = TenonTest("onnx", options, "--suite=conformance", saved=options.build / "conformance.json")
    if not SHARED_CASES.is_dir():
        return [onnx, Unavailable("shared", options, "needs the optional folder ../shared/cases")]
    levels = ("-O0", "-O3")
    return [
        onnx,
        *(TenonTest(f"shared{level}", options, SHARED_CASES, "--mode=all", level) for level in levels),
    ]


def models(options: Options) -> list[Source]:
    return [Pytest("tests/models", options), TenonTest("tenon", options, "--suite=models")]


def runtime(options: Options) -> list[Source]:
    return [Pytest("tests/runtime", options)]


def python(options: Options) -> list[Source]:
    return [Pytest("tests/python", options)]


def java(options: Options) -> list[Source]:
    return [Pytest("tests/java", options)]


def keras(options: Options) -> list[Source]:
    return [Pytest("tests/keras", options)]


def kit(options: Options) -> list[Source]:
    programs = [options.build / f"tests/kit/{name}-tests" for name in ("libtorch", "nntest")]
    return [*(GoogleTest(program, options) for program in programs), Pytest("tests/kit", options)]


def plugins(options: Options) -> list[Source]:
    return [Pytest("tests/plugins", options)]


def packaging(options: Options) -> list[Source]:
    # Its tests share a build folder and a wheel.
    return [Pytest("tests/packaging", replace(options, jobs=1))]


def docs(options: Options) -> list[Source]:
    return [Pytest("tests/docs", options)]


SUITES: dict[str, Callable[[Options], list[Source]]] = {
    suite.__name__: suite
    for suite in (
        unit,
        passes,
        numerical,
        conformance,
        models,
        runtime,
        python,
        java,
        keras,
        kit,
        plugins,
        packaging,
        docs,
    )
}


def run_source(source: Source) -> list[Result]:
    """Each case that was listed gets a result, whatever becomes of its program."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            cases = source.cases(Path(folder))
            results = source.run(cases, Path(folder)) if cases else []
        except SourceError as error:
            return [Result(source.name, "failed", str(error))]
    reported = {result.name for result in results}
    results += [Result(name, "failed", "left no result") for name in cases if name not in reported]
    return sorted(
        (replace(result, name=f"{source.name}/{result.name}") for result in results), key=lambda one: one.name
    )


def run_suite(name: str, options: Options) -> list[Result]:
    results: list[Result] = []
    for source in SUITES[name](options):
        print(f"== {name}: {source.name}", flush=True)
        own = run_source(source)
        for result in own:
            if result.outcome == "failed":
                print(f"-- {result.name}\n{result.reason.strip()}\n", flush=True)
        results += own
    is_whole = not options.name_filter and options.shard == (1, 1)
    if is_whole and all(result.outcome == "skipped" for result in results):
        results.append(Result("(no cases)", "failed", "the suite ran no case"))
    return results


def run_suites(names: list[str], options: Options, junit: Path) -> bool:
    suites, seconds = {}, {}
    for name in names:
        start = time.monotonic()
        suites[name] = run_suite(name, options)
        seconds[name] = time.monotonic() - start
    write_junit(suites, junit)
    outcomes = {result.outcome for results in suites.values() for result in results}
    print(f"\nJUnit report: {junit}")
    if outcomes <= {"skipped"}:
        print("FAILED: no case was run")
    print(summary(suites, seconds))
    return "passed" in outcomes and "failed" not in outcomes


def list_suites(names: list[str], options: Options) -> bool:
    lines = []
    for name in names:
        for source in SUITES[name](options):
            with tempfile.TemporaryDirectory() as folder:
                lines += [f"{name} {source.name}/{case}" for case in source.cases(Path(folder))]
    print("\n".join(lines) or "FAILED: no case was selected")
    return bool(lines)


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"'{text}': write I/N, with I from 1 to N, as in 1/2")
    return int(match[1]), int(match[2])


def parse_jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}': give a number from 1 up")
    return int(text)


def find_python(name: str) -> str:
    found = shutil.which(name or ROOT / ".venv/bin/python")
    return str(Path(found).absolute()) if found else name or sys.executable


def usable_cpus(build: Path) -> int:
    """The runtime's count, which knows of a container's limit."""
    program = build / "tests/runtime/cpu-count"
    if not program.exists():
        return len(os.sched_getaffinity(0))
    return int(subprocess.run([program], capture_output=True, check=True).stdout)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)

    def add(
        flag: str, variable: str, job: str, parse: Callable[[str], object] = str, usual: str = ""
    ) -> None:
        parser.add_argument(
            flag, type=parse, default=os.environ.get(variable) or usual, help=f"{job} ({variable})"
        )

    def add_flag(flag: str, variable: str, job: str) -> None:
        is_set = os.environ.get(variable) == "1"
        parser.add_argument(flag, action="store_true", default=is_set, help=f"{job} ({variable}=1)")

    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    add("--filter", "TENON_CHECK_FILTER", "run only the cases whose names contain this")
    add("--shard", "TENON_CHECK_SHARD", "run only the Ith of N parts", parse_shard, "1/1")
    parser.add_argument(
        "--jobs",
        type=parse_jobs,
        default=os.environ.get("TENON_CHECK_JOBS") or None,
        help="cases to run at once (TENON_CHECK_JOBS)",
    )
    add("--junit", "TENON_CHECK_JUNIT", "the report to write, instead of junit.xml in the build folder")
    add("--seed", "TENON_TEST_SEED", "draw other samples")
    add("--python", "TENON_PYTHON", "a Python with the packages of requirements-test.txt, instead of .venv's")
    add_flag("--full", "TENON_TEST_FULL", "run whole suites, instead of seeded samples")
    add_flag("--list", "TENON_CHECK_LIST", "name the cases, and run none")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {min(unknown)}; choose from {', '.join(SUITES)}")
    arguments.jobs = arguments.jobs or usable_cpus(arguments.build)
    arguments.junit = Path(arguments.junit or arguments.build / "junit.xml")
    if not arguments.junit.parent.is_dir() or arguments.junit.is_dir():
        parser.error(f"cannot write {arguments.junit}; name a file in a folder that exists")
    return arguments


def main() -> int:
    given = parse_arguments()
    interpreter = find_python(given.python)
    options = Options(
        given.build.resolve(), interpreter, given.filter, given.shard, given.jobs, given.full, given.seed
    )
    names = given.suites or list(SUITES)
    try:
        return (
            0
            if (list_suites(names, options) if given.list else run_suites(names, options, given.junit))
            else 1
        )
    except SourceError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
