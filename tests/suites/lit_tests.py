"""Runs a folder of lit tests."""

import re
from pathlib import Path

from tests.suites.results import Outcome, Result
from tests.suites.source import Options, Source, failure_of, read_report

LIT = "lit-22"
OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "UNSUPPORTED": "skipped", "XFAIL": "skipped"}


class Lit(Source):
    def __init__(self, folder: Path, options: Options) -> None:
        """`folder` holds the configured lit.site.cfg.py."""
        super().__init__("lit", options)
        self.folder = folder

    def cases(self, scratch: Path) -> list[str]:
        finished = self.options.start(LIT, "--show-tests", self.folder)
        if finished.returncode != 0:
            raise failure_of(finished)
        return self.options.select(sorted(re.findall(r"^  \S+ :: (.+)$", finished.stdout, re.MULTILINE)))

    def run(self, cases: list[str], scratch: Path) -> list[Result]:
        report = scratch / "report.json"
        paths = [self.folder / name for name in cases]
        finished = self.options.start(LIT, f"--workers={self.options.jobs}", f"--output={report}", *paths)
        results = []
        for test in read_report(report, finished)["tests"]:
            reason = "" if test["code"] == "PASS" else f"{test['code']}: {test['output']}"
            outcome = OUTCOMES.get(test["code"], "failed")
            results.append(Result(test["name"].partition(" :: ")[2], outcome, reason, test["elapsed"] or 0))
        return results
