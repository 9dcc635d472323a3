"""Writes a folder that checks and times the GPU targets on a machine that has no Tenon."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.gpu import cases
from benchmarks.gpu.checks.case import Case

PROJECT = Path(__file__).parents[2]
COPIED = (
    "include/tenon",
    "src/basics",
    "src/runtime",
    "src/cuda/format",
    "src/cuda/executor",
    "src/cuda/libraries",
)
ENTRY = 'from checks.main import main\n\nif __name__ == "__main__":\n    raise SystemExit(main())\n'
LARGEST_MEGABYTES = 50


def write_case(tool: Path, job: cases.Job, folder: Path) -> Case:
    is_tf32 = job.precision == "tf32"
    order = {
        "model": job.model,
        "target": job.target,
        "precision": "fp32" if is_tf32 else job.precision,
        "options": {"tf32": "true"} if is_tf32 else {},
        "runs": job.runs,
        "seeded": job.seeded,
    }
    folder.mkdir()
    ended = subprocess.run([tool, json.dumps(order, default=str), folder], check=False)
    if ended.returncode != 0:
        sys.exit(f"gpu-bundle: cannot write the case {job.name}")
    facts = Case(folder).facts | job.facts | {"target": job.target, "runs": len(job.runs)}
    (folder / "case.json").write_text(json.dumps(facts))
    return Case(folder)


def share_samples(source: Case, receiver: Case) -> None:
    """The interpreter is too slow for a large batch, and the same seeds make the same network."""
    seeds = [{each.get("seed") for each in case.facts["weights"]} for case in (source, receiver)]
    if seeds[0] != seeds[1]:
        sys.exit(f"gpu-bundle: {receiver.name} does not have the weights of {source.name}")
    for sample in source.folder.glob("*.npy"):
        os.link(sample, receiver.folder / sample.name)
    (receiver.folder / "case.json").write_text(json.dumps(receiver.facts | {"runs": source.facts["runs"]}))


def write_cases(tool: Path, jobs: list[cases.Job], folder: Path) -> None:
    folder.mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        written = list(pool.map(lambda job: write_case(tool, job, folder / job.name), jobs))
    for case in written:
        if case.facts["runs"] == 0:
            share_samples(Case(folder / re.sub(r"\.batch\d+\.", ".batch1.", case.name)), case)


def write_bundle(written: Path, folder: Path) -> None:
    ignored = shutil.ignore_patterns("__pycache__", "CMakeLists.txt")
    shutil.copytree(Path(__file__).parent / "checks", folder / "checks", ignore=ignored)
    for part in COPIED:
        shutil.copytree(PROJECT / part, folder / part, ignore=ignored)
    (folder / "__main__.py").write_text(ENTRY)
    with tarfile.open(folder / "cases.tar.xz", "w:xz", preset=3) as archive:
        for case in sorted(written.iterdir()):
            archive.add(case, case.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="Tenon's build folder")
    parser.add_argument("--only", nargs="+", choices=("numerical", "networks", "benchmarks"))
    parser.add_argument("--filter", type=re.compile, default="", help="only cases whose names match")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder, or an earlier bundle")
    arguments = parser.parse_args()
    if arguments.output.exists() and not (arguments.output / "cases.tar.xz").exists():
        parser.error(f"{arguments.output} exists and is not a bundle")
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.output.parent) as temporary:
        work = Path(temporary)
        kinds = {
            "benchmarks": cases.timed_jobs(arguments.build / "benchmarks/models", work),
            "networks": cases.network_jobs(work),
            "numerical": cases.numerical_jobs(arguments.build / "bin/tenon", work),
        }
        jobs = [
            job
            for kind in arguments.only or kinds
            for job in kinds[kind]
            if arguments.filter.search(job.name)
        ]
        write_cases(arguments.build / "bin/tenon-bundle", jobs, work / "cases")
        write_bundle(work / "cases", work / "bundle")
        megabytes = sum(path.stat().st_size for path in (work / "bundle").rglob("*")) / 1e6
        if megabytes >= LARGEST_MEGABYTES:
            sys.exit(f"gpu-bundle: it would take {megabytes:.0f} MB, and the limit is {LARGEST_MEGABYTES}")
        arguments.output.mkdir(exist_ok=True)
        for part in (work / "bundle").iterdir():
            if part.is_dir():
                shutil.rmtree(arguments.output / part.name, ignore_errors=True)
            part.replace(arguments.output / part.name)
    print(
        f"{arguments.output}: {len(jobs)} cases, {megabytes:.1f} MB. Beside a GPU, run python3 on the folder."
    )


if __name__ == "__main__":
    main()
