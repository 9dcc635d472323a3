"""Runs a folder of pytest tests in several processes, which pytest_worker.py coordinates."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.suites.results import Result
from tests.suites.source import Options, Source, failure_of, read_report


class Pytest(Source):
    def __init__(self, folder: str, options: Options) -> None:
        super().__init__("pytest", options)
        self.folder = folder

    def start(self, scratch: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        plugins = ["-p", "tests.suites.pytest_worker", "-p", "no:cacheprovider", f"--exchange={scratch}"]
        return self.options.start(self.options.python, "-m", "pytest", "--quiet", *plugins, *arguments)

    def cases(self, scratch: Path) -> list[str]:
        finished = self.start(scratch, "--collect-only", "--quiet", self.folder)
        if finished.returncode != 0:
            raise failure_of(finished)
        return self.options.select(read_report(scratch / "collected.json", finished))

    def run(self, cases: list[str], scratch: Path) -> list[Result]:
        (scratch / "selected.json").write_text(json.dumps(cases), encoding="utf-8")
        count = min(self.options.jobs, len(cases))
        with ThreadPoolExecutor(count) as pool:
            workers = list(pool.map(lambda _: self.start(scratch, self.folder), range(count)))
        reports = [path.read_text(encoding="utf-8") for path in scratch.glob("*.result")]
        results = [Result(**json.loads(report)) for report in reports if report]
        crashes = [finished for finished in workers if finished.returncode not in (0, 1)]
        return results + [Result("(a worker)", "failed", str(failure_of(finished))) for finished in crashes]
