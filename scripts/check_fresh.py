"""Try Tenon's packages, and a plain checkout, in new Debian 12 roots. It must run as root.

  deb     the .deb files alone, and then the runtime's alone
  wheel   the wheel alone
  demo    `make demo` in a checkout, on a system that has only make
  test    `make test` in the same checkout
  ci      `.ci/run` in another, without make

The mirrors are those of this machine's apt, or DEBIAN_MIRROR and DEBIAN_SECURITY_MIRROR.
The index is that of its pip.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx

from benchmarks import peer
from examples.make_demo_model import demo_model
from scripts.debian_root import Root, RootError, remove

SOURCES = Path(__file__).resolve().parents[1]
STEPS = ("deb", "wheel", "demo", "test", "ci")
FROM_PYTHON = (
    "import numpy, tenon; numpy.save('python.npy', tenon.compile('model.onnx')(numpy.load('input.npy')))"
)


def require(holds: object, problem: str) -> None:
    if not holds:
        raise RootError(problem)


def newest(dist: Path, pattern: str) -> Path:
    files = list(dist.glob(pattern))
    require(files, f"{dist} has no {pattern}; run `make package`")
    return max(files, key=lambda file: file.stat().st_mtime)


def bring(root: Root, *files: Path) -> list[str]:
    return [f"./{Path(shutil.copy(file, root.path('.'))).name}" for file in files]


def bring_model(root: Root) -> np.ndarray:
    """Returns ONNX Runtime's output for input.npy, which input.raw holds too."""
    onnx.save(demo_model(), root.path("model.onnx"))
    image = peer.seeded_input((1, 3, 64, 64))
    np.save(root.path("input.npy"), image)
    image.tofile(root.path("input.raw"))
    return np.asarray(peer.run(root.path("model.onnx"), image))


def require_output(path: Path, expected: np.ndarray) -> None:
    actual = np.load(path) if path.suffix == ".npy" else np.fromfile(path, np.float32).reshape(expected.shape)
    reason = peer.disagreement(actual, expected)
    require(reason is None, f"{path.name} is not what ONNX Runtime computes: {reason}")


def require_absent(root: Root, *beginnings: str) -> None:
    found = sorted(name for name in root.packages() if name.startswith(beginnings))
    require(not found, f"{', '.join(found)} should not be needed")


def use_program(root: Root, tenon: str, expected: np.ndarray) -> None:
    root.run(tenon, "compile", "model.onnx", "-o", "model.so")
    root.run(tenon, "verify", "model.so", "--model", "model.onnx")
    root.run(tenon, "run", "model.so", "--input", "input.npy", "--output-dir", "out")
    require_output(root.path("out/output_0.npy"), expected)
    root.run(tenon, "compile", "model.onnx", "--target", "nvdla", "-o", "nvdla.so")
    root.run(tenon, "run", "nvdla.so", "--input", "input.npy", "--output-dir", "nvdla")
    root.run(tenon, "compile", "model.onnx", "--emit", "jar", "-o", "model.jar")


def check_debs(root: Root, bare: Root, dist: Path) -> None:
    patterns = ("libtenon-runtime*.deb", "libtenon-dev_*.deb", "libtenon-java_*.deb", "tenon_*.deb")
    debs = [newest(dist, pattern) for pattern in patterns]
    expected = bring_model(root)
    root.add_security_suite()
    root.install(*bring(root, *debs))
    require_absent(root, "clang", "binutils", "libc6-dev", "lld")
    use_program(root, "tenon", expected)

    root.install("gcc", "libc6-dev", "pkgconf")
    flags = root.run("pkg-config", "--cflags", "--libs", "tenon").split()
    root.run("cc", *bring(root, SOURCES / "examples/run_model.c"), *flags, "-o", "run_model")

    before = bare.packages()
    bare.install(*bring(bare, debs[0]))
    added = bare.packages() - before
    require(len(added) == 1, f"the runtime should need nothing new, but {', '.join(sorted(added))} came")
    bring(bare, *map(root.path, ("run_model", "model.so", "nvdla.so", "input.raw")))
    bare.run("./run_model", "model.so", "input.raw", "output.raw")
    require_output(bare.path("output.raw"), expected)
    bare.run("./run_model", "nvdla.so", "input.raw", "nvdla.raw")
    require_output(bare.path("nvdla.raw"), np.load(root.path("nvdla/output_0.npy")))

    root.run("dpkg", "--purge", *(deb.name.partition("_")[0] for deb in debs))
    left = root.run("find", "/usr", "/etc", "-iname", "*tenon*")
    require(not left, f"removing the packages left\n{left}")


def check_wheel(root: Root, dist: Path) -> None:
    expected = bring_model(root)
    root.install("python3-venv")
    root.run("python3", "-m", "venv", "venv")
    root.run("venv/bin/pip", "install", *bring(root, newest(dist, "tenon-*.whl")))
    require_absent(root, "libllvm", "clang", "binutils")
    root.run("venv/bin/python", "-c", FROM_PYTHON)
    require_output(root.path("python.npy"), expected)
    use_program(root, "venv/bin/tenon", expected)


def bring_checkout(root: Root, ccache: Path | None) -> None:
    """As the files are now, without git's own and what it ignores."""
    listing = ["git", "-C", str(SOURCES), "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split("\0"):
        if (SOURCES / name).is_file():
            root.path(name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCES / name, root.path(name))
    # Where it can, the checkout is left to find LLVM by itself.
    root.add_security_suite(unless_beside_main=True)
    if ccache:
        root.lend_ccache(ccache)


@contextmanager
def timed(step: str, times: list[str]) -> Iterator[None]:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    print(f"== {step}", flush=True)
    start, used_before = time.monotonic(), used()
    yield
    times.append(
        f"{step:12} passed in {time.monotonic() - start:5.0f} s, with {used() - used_before:5.0f} s of CPU"
    )


def run_steps(given: argparse.Namespace, folder: Path, times: list[str]) -> None:
    with timed("debootstrap", times):
        base = Root.bootstrap(folder / "base")

    @contextmanager
    def fresh(name: str) -> Iterator[Root]:
        yield base.copy(folder / name)
        if not given.keep:
            remove(folder / name)

    if "deb" in given.steps:
        with fresh("deb") as root, fresh("runtime") as bare, timed("deb", times):
            check_debs(root, bare, given.dist)
    if "wheel" in given.steps:
        with fresh("wheel") as root, timed("wheel", times):
            check_wheel(root, given.dist)
    if targets := [step for step in ("demo", "test") if step in given.steps]:
        with fresh("checkout") as root:
            bring_checkout(root, given.ccache)
            root.install("make")
            for target in targets:
                with timed(target, times):
                    root.run("make", target, shown=True)
    if "ci" in given.steps:
        with fresh("ci") as root, timed("ci", times):
            bring_checkout(root, given.ccache)
            root.run(".ci/run", shown=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("steps", nargs="*", metavar="STEP", help="by default, all but ci")
    parser.add_argument("--dist", type=Path, default=SOURCES / "dist", help="where the packages are")
    parser.add_argument("--folder", type=Path, default=Path("/var/tmp"), help="where to make the roots")
    parser.add_argument(
        "--ccache", type=Path, help="a cache to lend to the checkout, whose build is then not cold"
    )
    parser.add_argument("--keep", action="store_true", help="do not remove the roots")
    given = parser.parse_args()
    given.steps = given.steps or STEPS[:-1]
    if unknown := set(given.steps) - set(STEPS):
        parser.error(f"no step is called {min(unknown)}; choose from {', '.join(STEPS)}")
    for folder in (given.folder, given.ccache):
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        parser.error("it needs debootstrap, and must run as root")
    return given


def main() -> int:
    given = parse_arguments()
    folder = Path(tempfile.mkdtemp(prefix="tenon-fresh-", dir=given.folder.resolve()))
    times: list[str] = []
    try:
        run_steps(given, folder, times)
    except RootError as error:
        times.append(f"FAILED: {error}")
        return 1
    finally:
        print("", *times, sep="\n")
        if given.keep:
            print(f"The roots are in {folder}")
        else:
            remove(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
