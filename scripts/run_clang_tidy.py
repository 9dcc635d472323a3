"""Run clang-tidy on source files, skipping those that passed before with the same contents.

A pass is remembered in the user's cache folder, under a hash of clang-tidy's version and settings, the
compiler's flags, and every file that the source includes. It loads the plug-in of tests/lint.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG = "clang-22"
CLANG_TIDY = "clang-tidy-22"
C_SETTINGS = ROOT / "scripts/clang-tidy-c.yaml"
PLUGIN_SOURCE = ROOT / "tests/lint/TidyScope.cpp"
PLANTED = ROOT / "tests/lint/planted"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon/clang-tidy"


@dataclass(frozen=True)
class Source:
    path: Path
    flags: list[str]
    folder: Path
    """Where the compiler runs."""

    def clang_tidy(self, *options: str) -> subprocess.CompletedProcess[str]:
        settings = [f"--config-file={C_SETTINGS}"] if self.path.suffix == ".c" else []
        return self._run([CLANG_TIDY, "--quiet", *settings, *options, str(self.path), "--", *self.flags])

    def included_files(self) -> list[Path]:
        """Itself among them, or none if it does not preprocess."""
        # A precompiled header would hide the files in it, so its text takes its place.
        flags = ["-include" if flag == "-include-pch" else flag.removesuffix(".pch") for flag in self.flags]
        rule = self._run([CLANG, "-M", *flags, str(self.path)])
        names = shlex.split(rule.stdout.replace("\\\n", " "))[1:] if rule.returncode == 0 else []
        return [self.folder / name for name in names]

    def _run(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)


def compiled_sources(build: Path) -> dict[Path, Source]:
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        path = Path(entry["file"]).resolve()
        sources[path] = Source(path, words[1 : words.index("-o")], Path(entry["directory"]))
    return sources


def source_with_default_flags(path: Path) -> Source:
    """For a file that the build compiles by a command of its own, or not for this architecture."""
    standard = "-std=gnu11" if path.suffix == ".c" else "-std=c++20"
    includes = [f"-I{ROOT}/include", f"-I{ROOT}/src", f"-isystem{ROOT}/include/tenon/hpvm"]
    return Source(path, [standard, *includes], ROOT)


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def settings_for(folder: Path, suffix: str) -> str:
    source = source_with_default_flags(folder / f"any{suffix}")
    printed = [source.clang_tidy(option).stdout for option in ("--version", "--dump-config")]
    return "\n".join([*printed, PLUGIN_SOURCE.read_text()])


def fingerprint(source: Source, included: list[Path]) -> str:
    settings = settings_for(source.path.parent, source.path.suffix)
    # Without the root's name, two checkouts share their results.
    text = "\n".join([settings, str(source.path), *source.flags]).replace(str(ROOT), "")
    return hashlib.sha256(text.encode() + b"".join(digest_of(path) for path in included)).hexdigest()


def missed_faults(plugin: Path) -> list[str]:
    """Of those that are planted, the ones that clang-tidy does not report."""
    printed = source_with_default_flags(PLANTED / "Planted.cpp").clang_tidy(f"--load={plugin}").stdout
    return [
        f"{file}:{number}: {name}"
        for file in sorted(PLANTED.iterdir())
        for number, line in enumerate(file.read_text().splitlines(), 1)
        for name in line.partition("// finds:")[2].split()
        if not re.search(rf"{re.escape(file.name)}:{number}:\d+: error: .*\[{name},", printed)
    ]


def check(source: Source, plugin: Path) -> bool:
    included = source.included_files()
    record = CACHE / fingerprint(source, included)
    if included and record.exists():
        return True
    result = source.clang_tidy(f"--load={plugin}")
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    record.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a finished build")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: one a CPU")
    arguments = parser.parse_args()

    plugin = arguments.build.resolve() / "lib/libtidy_scope.so"
    if not plugin.exists():
        parser.error(f"{plugin} is missing; `make lint` builds it")
    if missed := missed_faults(plugin):
        print("clang-tidy did not report these planted faults:", *missed, sep="\n  ")
        return 1

    compiled = compiled_sources(arguments.build)
    paths = sorted(path.resolve() for path in arguments.files)
    sources = [compiled.get(path) or source_with_default_flags(path) for path in paths]
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = list(pool.map(functools.partial(check, plugin=plugin), sources)).count(False)
    print(f"clang-tidy: {failures} of {len(sources)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
