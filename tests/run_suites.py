"""Run Tenon's test suites on an existing build, and end with one line of totals.

Only the models and conformance suites need Python packages.
TENON_TEST_FULL=1 replaces seeded samples by whole suites.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]

Command = list[str]


@dataclass(frozen=True)
class Options:
    build: Path
    name_filter: str
    report: Path
    """Where each command writes its JUnit report."""


def google_test(program: Path, options: Options) -> Command:
    flags = ["--gtest_brief=1", f"--gtest_output=xml:{options.report}"]
    return [str(program), *flags, f"--gtest_filter=*{options.name_filter}*"]


def unit(options: Options) -> list[Command]:
    return [google_test(program, options) for program in sorted(options.build.glob("tests/unit/*-tests"))]


def passes(options: Options) -> list[Command]:
    lit = ["lit-22", "--succinct", "--verbose", "--no-progress-bar"]
    choice = ["--allow-empty-runs", f"--filter={re.escape(options.name_filter) or '.'}"]
    return [[*lit, *choice, f"--xunit-xml-output={options.report}", str(options.build / "tests/passes")]]


def numerical(options: Options) -> list[Command]:
    return [google_test(options.build / "tests/numerical/numerical-tests", options)]


def models(options: Options) -> list[Command]:
    pytest = [sys.executable, "-m", "pytest", "--quiet", f"--junitxml={options.report}"]
    return [[*pytest, "-k", options.name_filter, "tests/models"]]


def conformance(options: Options) -> list[Command]:
    files = [f"--junit={options.report}", f"--results={options.build / 'conformance.json'}"]
    return [[sys.executable, "tests/conformance/run.py", f"--filter={options.name_filter}", *files]]


SUITES: dict[str, Callable[[Options], list[Command]]] = {
    "unit": unit,
    "passes": passes,
    "numerical": numerical,
    "models": models,
    "conformance": conformance,
}


def outcome_of(case: ElementTree.Element) -> str:
    parts = {child.tag for child in case}
    if parts & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in parts or case.get("status") == "notrun" else "passed"


def run_command(command: Command, options: Options) -> Counter[str]:
    """A command that fails without naming a failed test, as in a crash, counts as one failure."""
    options.report.unlink(missing_ok=True)
    environment = {"TENON": str(options.build / "bin/tenon"), **os.environ}
    try:
        finished = subprocess.run(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, check=False)
        if options.name_filter and finished.returncode == 0 and not options.report.exists():
            return Counter()  # lit writes no report when nothing matches.
        counts = Counter(outcome_of(case) for case in ElementTree.parse(options.report).iter("testcase"))
    except (OSError, ElementTree.ParseError) as error:
        print(f"{command[0]} left no report: {error}", flush=True)
        return Counter(failed=1)
    if finished.returncode != 0 and counts and not counts["failed"]:
        print(f"{command[0]} exited with {finished.returncode}", flush=True)
        counts["failed"] = 1
    return counts


def run_suite(name: str, options: Options) -> Counter[str]:
    print(f"== {name}", flush=True)
    counts = sum((run_command(command, options) for command in SUITES[name](options)), Counter[str]())
    if not options.name_filter and counts["passed"] + counts["failed"] == 0:
        print(f"The {name} suite ran no tests, which counts as a failure.", flush=True)
        counts["failed"] = 1
    return counts


def summarise(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--filter", default="", help="run only the tests whose names contain this")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {min(unknown)}; choose from {', '.join(SUITES)}")

    with tempfile.TemporaryDirectory() as folder:
        options = Options(arguments.build.resolve(), arguments.filter, Path(folder) / "report.xml")
        counts = {name: run_suite(name, options) for name in arguments.suites or SUITES}

    total = sum(counts.values(), Counter[str]())
    failing = [name for name in counts if counts[name]["failed"]]
    print(f"\nSuites with failures: {', '.join(failing)}" if failing else "")
    print(summarise(total))
    return 0 if total["passed"] and not failing else 1


if __name__ == "__main__":
    sys.exit(main())
