"""Run ONNX's own test cases in all three modes, and the optional ../shared/cases at -O0 and -O3.

Takes a seeded sample of ONNX's cases, unless TENON_TEST_FULL=1 or there is a filter. A run of all of them
saves its results for operators_page.py.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cases import MODES, NodeCase, model_cases, node_cases

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SHARED_CASES = ROOT.parent / "shared/cases"
SAMPLE_SIZE = 250
SEED = 0

Trial = dict[str, Any]
"""One case in one mode, as `tenon test --json` reports it."""


def run_cases(tenon: Path, folders: list[Path], *options: object) -> list[Trial]:
    if not folders:
        return []
    command = [str(word) for word in (tenon, "test", "--json", "--mode", "all", *options, *folders)]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode not in (0, 1):
        sys.exit(f"tenon test exited with {finished.returncode}")
    trials: list[Trial] = json.loads(finished.stdout)["cases"]
    return trials


def run_shared_cases(tenon: Path, name_filter: str) -> list[Trial]:
    if not SHARED_CASES.is_dir():
        reason = "needs the optional folder ../shared/cases"
        print(f"Skipped: {reason}")
        return [{"name": "shared cases", "mode": "all", "status": "skipped", "reason": reason}]
    folders = [path.parent for path in SHARED_CASES.glob("*/model.onnx") if name_filter in path.parent.name]
    return [
        trial | {"name": f"{trial['name']} {level}"}
        for level in ("-O0", "-O3")
        for trial in run_cases(tenon, sorted(folders), level)
    ]


def passes(trial: Trial) -> bool:
    return trial["status"] in ("passed", "unexpected_pass")


def complaint(trial: Trial) -> str | None:
    if trial["status"] == "unexpected_pass":
        return "passes, so remove it from known_failures.txt"
    return " ".join(trial["reason"].split()) if trial["status"] == "failed" else None


def rate(trials: list[Trial]) -> str:
    passed = sum(map(passes, trials))
    return f"{passed:,} of {len(trials):,} ({passed / max(len(trials), 1):.1%})"


def rates(trials: list[Trial], cases: dict[str, NodeCase]) -> dict[str, tuple[str, str]]:
    """For each mode, the rate over all the node cases that were run, and over the numeric ones."""
    result = {}
    for mode in MODES:
        chosen = [trial for trial in trials if trial["mode"] == mode and trial["name"] in cases]
        result[mode] = rate(chosen), rate([trial for trial in chosen if cases[trial["name"]].is_numeric])
    return result


def write_junit(trials: list[Trial], path: Path) -> None:
    suite = ElementTree.Element("testsuite", name="conformance")
    for trial in trials:
        case = ElementTree.SubElement(suite, "testcase", name=f"{trial['name']} ({trial['mode']})")
        if complaint(trial):
            ElementTree.SubElement(case, "failure")
        elif not passes(trial):
            ElementTree.SubElement(case, "skipped")
    ElementTree.ElementTree(suite).write(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=os.environ.get("TENON", ROOT / "build/bin/tenon"))
    parser.add_argument("--filter", default="", help="run only the cases whose names contain this")
    parser.add_argument("--results", type=Path, default=ROOT / "build/conformance.json")
    parser.add_argument("--junit", type=Path, help="write a JUnit report here")
    arguments = parser.parse_args()

    cases = node_cases()
    every_folder = [case.folder for case in cases.values()] + model_cases()
    folders = [folder for folder in every_folder if arguments.filter in folder.name]
    if not arguments.filter and os.environ.get("TENON_TEST_FULL") != "1":
        folders = sorted(random.Random(SEED).sample(folders, SAMPLE_SIZE))
    trials = run_cases(arguments.tenon, folders, "--known-failures", ROOT / "share/tenon/known_failures.txt")
    if folders == every_folder:
        arguments.results.write_text(json.dumps({"cases": trials}, indent=1))
    trials += run_shared_cases(arguments.tenon, arguments.filter)

    failures = [trial for trial in trials if complaint(trial)]
    for trial in failures:
        print(f"FAILED {trial['name']} ({trial['mode']}): {complaint(trial)}")
    for mode, (overall, numeric) in rates(trials, cases).items():
        print(f"{mode}: {overall} node cases pass; numeric ones, {numeric}")
    if arguments.junit:
        write_junit(trials, arguments.junit)
    return 1 if failures or not trials else 0


if __name__ == "__main__":
    sys.exit(main())
