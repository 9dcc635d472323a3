"""Builds the runtime, and each case's module and artefact, with nvcc alone."""

import os
import signal
import subprocess
from concurrent.futures import Executor
from pathlib import Path

from . import artefact
from .case import Case
from .machine import CannotRunError, Machine

RUNTIME = "libtenon_runtime.so"
LIMIT_VARIABLE = "TENON_COMPILER_SECONDS"
LEAST_SECONDS, BYTES_PER_SECOND = 120, 5000


def time_limit(source_bytes: int) -> int:
    """nvcc has been known to loop for ever. The other cases should still have time to run after that."""
    given = os.environ.get(LIMIT_VARIABLE)
    if not given:
        return LEAST_SECONDS + source_bytes // BYTES_PER_SECOND
    if not given.isdecimal() or int(given) == 0:
        raise CannotRunError(f"{LIMIT_VARIABLE} must be a positive whole number of seconds, not '{given}'")
    return int(given)


def nvcc(machine: Machine, *arguments: str | Path, source_bytes: int = 0) -> None:
    limit, command = time_limit(source_bytes), f"nvcc {' '.join(map(str, arguments))}"
    with subprocess.Popen(
        [machine.nvcc, "-w", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            log = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            advice = f"if it is only slow, set {LIMIT_VARIABLE} to more"
            raise CannotRunError(f"nvcc did not finish in {limit} s; {advice}\n{command}") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode != 0:
        raise CannotRunError(f"{command} failed:\n{log}")


def compile_object(machine: Machine, root: Path, source: Path, work: Path) -> Path:
    output = work / "_".join(source.relative_to(root).with_suffix(".o").parts)
    standard = ["-std=c++20"] if source.suffix == ".cpp" else []
    includes = [f"-I{root / 'src'}", f"-I{root / 'include'}"]
    nvcc(machine, "-c", "-O2", "-Xcompiler=-fPIC", *standard, *includes, source, "-o", output)
    return output


def build_runtime(machine: Machine, root: Path, work: Path, pool: Executor) -> Path:
    libraries = {
        RUNTIME: [*root.glob("src/runtime/*.c")],
        "libtenon_cuda.so": [*root.glob("src/cuda/*/*.cpp"), root / "src/runtime/cpu_count.c"],
    }
    sources = sorted({source for parts in libraries.values() for source in parts})
    objects = {source: pool.submit(compile_object, machine, root, source, work) for source in sources}
    for library, parts in libraries.items():
        files = [objects[part].result() for part in parts]
        nvcc(
            machine, "-shared", "--cudart=none", "-nodlink", *files, "-ldl", "-lpthread", "-o", work / library
        )
    return work / RUNTIME


def build_case(machine: Machine, case: Case) -> None:
    source, module = case.folder / "kernels.cu", case.folder / "kernels.fatbin"
    source.write_bytes(artefact.source_in(case.folder / "model.bare"))
    # Only sm_90a has the warpgroup instructions.
    code = "90a" if machine.architecture == 90 else machine.architecture
    nvcc(
        machine,
        "--fatbin",
        "-std=c++17",
        f"-gencode=arch=compute_{code},code=sm_{code}",
        source,
        "-o",
        module,
        source_bytes=source.stat().st_size,
    )
    artefact.complete(case.folder, case.facts["weights"], module.read_bytes())
