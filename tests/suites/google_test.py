"""Runs a GoogleTest program in several processes."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.suites.results import Result
from tests.suites.source import Options, Source, SourceError, failure_of, read_report

BATCHES_PER_JOB = 8


def tests_in(report: Any) -> dict[str, Any]:
    groups = report["testsuites"]
    return {f"{group['name']}.{test['name']}": test for group in groups for test in group["testsuite"]}


def result_of(name: str, test: Any, output: str) -> Result:
    seconds = float(test["time"].removesuffix("s"))
    if failures := test.get("failures"):
        return Result(name, "failed", "\n".join(failure["failure"] for failure in failures), seconds)
    if test["result"] == "COMPLETED":
        return Result(name, "passed", seconds=seconds)
    # Before GoogleTest 1.14 the reason for a skip is only printed.
    printed = output.partition(f"[ RUN      ] {name}\n")[2].partition("[  SKIPPED ]")[0]
    return Result(name, "skipped", printed.partition(": Skipped\n")[2].strip() or "disabled", seconds)


class GoogleTest(Source):
    def __init__(self, program: Path, options: Options) -> None:
        super().__init__(program.name, options)
        self.program = program

    def cases(self, scratch: Path) -> list[str]:
        report = scratch / "list.json"
        finished = self.options.start(self.program, "--gtest_list_tests", f"--gtest_output=json:{report}")
        return self.options.select(list(tests_in(read_report(report, finished))))

    def run(self, cases: list[str], scratch: Path) -> list[Result]:
        count = min(len(cases), self.options.jobs * BATCHES_PER_JOB)
        with ThreadPoolExecutor(self.options.jobs) as pool:
            batches = pool.map(
                lambda first: self.run_apart_on_crash(cases[first::count], scratch), range(count)
            )
            return [result for batch in batches for result in batch]

    def run_apart_on_crash(self, batch: list[str], scratch: Path) -> list[Result]:
        try:
            return self.run_batch(batch, scratch)
        except SourceError as error:
            if len(batch) == 1:
                return [Result(batch[0], "failed", str(error))]
            apart = [result for name in batch for result in self.run_apart_on_crash([name], scratch)]
            if any(result.outcome == "failed" for result in apart):
                return apart
            return [Result(name, "failed", f"passes alone, but not in its batch: {error}") for name in batch]

    def run_batch(self, batch: list[str], scratch: Path) -> list[Result]:
        report = Path(tempfile.mkdtemp(dir=scratch)) / "report.json"
        flags = [f"--gtest_filter={':'.join(batch)}", f"--gtest_output=json:{report}", "--gtest_color=no"]
        finished = self.options.start(self.program, *flags)
        tests = tests_in(read_report(report, finished))
        results = [result_of(name, test, finished.stdout) for name, test in tests.items()]
        if finished.returncode != 0 and all(result.outcome != "failed" for result in results):
            raise failure_of(finished)
        return results
