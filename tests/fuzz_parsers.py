"""Fuzz each parser in turn with libFuzzer, and fail if one has a finding. docs/fuzzing.md describes it."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

FINDINGS = Path(__file__).parent / "fuzz" / "findings"
LIMITS = (
    "-timeout=25",
    "-rss_limit_mb=3072",
    # A loadable may declare 4 GiB, which is reserved but not touched.
    "-malloc_limit_mb=4200",
    "-max_len=32768",
    # Leaks are still looked for at the exit. Looking after each input would take most of the time.
    "-detect_leaks=0",
)


def run(command: list[str], log: Path) -> bool:
    """A program that is stopped by a finding leaves its files behind, so they go into a folder of its own."""
    with tempfile.TemporaryDirectory() as scratch, log.open("a") as output:
        environment = os.environ | {"TMPDIR": scratch}
        done = subprocess.run(command, stdout=output, stderr=output, env=environment, check=False)
    return done.returncode == 0


def report_failure(program: Path, log: Path) -> None:
    text = log.read_text(errors="replace")
    lines = text.splitlines()
    last_progress = max(
        (number for number, line in enumerate(lines) if re.match(r"#\d+\t", line)), default=-1
    )
    print("\n".join(line[:200] for line in lines[last_progress + 1 :][:40]))
    for finding in re.findall(r"Test unit written to (.*)", text):
        print(f"The input is {finding}. Replay it with:\n  {shlex.join([str(program), *LIMITS, finding])}")
    print(f"The whole log is {log}.")


def fuzz(program: Path, parser: str, folder: Path, seconds: int) -> bool:
    corpus, findings, log = folder / parser, folder / "findings", folder / f"{parser}.log"
    for needed in (corpus, findings):
        needed.mkdir(parents=True, exist_ok=True)
    log.write_text("")
    print(f"{parser}: fuzzing for {seconds} s", flush=True)
    earlier = [str(FINDINGS / parser)] if (FINDINGS / parser).is_dir() else []
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={findings}/{parser}-", "-print_final_stats=1"]
    if not (
        run([str(program), f"--write-seeds={parser}", str(corpus)], log)
        and run([str(program), *LIMITS, *options, str(corpus), *earlier], log)
    ):
        report_failure(program, log)
        return False
    runs, edges = re.findall(r"#(\d+)\tDONE +cov: (\d+)", log.read_text(errors="replace"))[-1]
    print(f"{parser}: no finding in {runs} inputs, which reached {edges} edges", flush=True)
    return True


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--program", type=Path, required=True, help="the build's fuzz-parser")
    options.add_argument(
        "--corpus", type=Path, required=True, help="where inputs, findings and logs are kept"
    )
    options.add_argument("--seconds", type=int, default=900, help="for each parser")
    options.add_argument("--filter", default="", help="only the parsers whose names hold this text")
    given = options.parse_args()
    if given.seconds < 1:
        options.error("--seconds must be at least 1")
    names = subprocess.run(
        [given.program, "--list"], capture_output=True, text=True, check=True
    ).stdout.split()
    chosen = [name for name in names if given.filter in name]
    if not chosen:
        options.error(f"no parser's name holds '{given.filter}'; there are {', '.join(names)}")
    failed = [name for name in chosen if not fuzz(given.program, name, given.corpus, given.seconds)]
    print(f"Findings in {', '.join(failed)}." if failed else "No findings.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
