"""Runs `tenon test`, which does its own filtering and sharding."""

import json
import re
from pathlib import Path
from typing import Any

from tests.suites.results import Result
from tests.suites.source import Options, Source, failure_of


def result_of(case: Any) -> Result:
    label, seconds = case["label"], case["seconds"]
    match case["status"]:
        case "passed":
            return Result(label, "passed", seconds=seconds)
        case "skipped":
            return Result(label, "skipped", case["reason"], seconds)
        case "known_failure":
            return Result(label, "skipped", f"known failure: {case['known_failure']}", seconds)
        case "unexpected_pass":
            return Result(label, "failed", "passes, but is listed as a known failure", seconds)
        case _:
            return Result(label, "failed", case["reason"], seconds)


class TenonTest(Source):
    def __init__(self, name: str, options: Options, *arguments: object, saved: Path | None = None) -> None:
        """The JSON of a run of every case is kept in `saved`."""
        super().__init__(name, options)
        self.arguments = arguments
        self.saved = saved

    def report(self, *arguments: str) -> Any:
        options = self.options
        choice = ["--shard={}/{}".format(*options.shard), f"--seed={options.seed or 0}"]
        choice += [f"--filter={re.escape(options.name_filter)}"] if options.name_filter else []
        choice += ["--full"] if options.full else []
        finished = options.start(options.tenon, "test", "--json", *choice, *self.arguments, *arguments)
        if finished.returncode not in (0, 1):
            raise failure_of(finished)
        return json.loads(finished.stdout)

    def cases(self, scratch: Path) -> list[str]:
        return [case["label"] for case in self.report("--list")["cases"]]

    def run(self, cases: list[str], scratch: Path) -> list[Result]:
        options = self.options
        report = self.report(f"--jobs={options.jobs}")
        if self.saved and options.full and not options.name_filter and options.shard == (1, 1):
            self.saved.write_text(json.dumps(report, indent=1), encoding="utf-8")
        return [result_of(case) for case in report["cases"]]
