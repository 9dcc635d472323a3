"""The runtime builds and installs with no LLVM and no other library, whatever the compiler."""

import shutil
import subprocess

import numpy as np
import pytest
from exports import assert_exports
from harness import FULL, ROOT, tenon_output

PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(App C)
{{}}
foreach(kind runtime runtime_static)
  add_executable(with_${{{{kind}}}} "{ROOT}/examples/run_model.c")
  target_link_libraries(with_${{{{kind}}}} PRIVATE Tenon::${{{{kind}}}})
endforeach()
"""
ALONE = ["-DTENON_BUILD_COMPILER=OFF", "-DTENON_BUILD_KIT=OFF"]
ABSENT = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("LLVM", "MLIR", "fmt", "nlohmann_json")]
COMPILERS = {"gcc": "g++", "clang-22": "clang++-22"}
SHAPES = {"static": (8, 160), "nvdla": (1, 16, 8, 8)}


def run(*command, status=0):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout + finished.stderr


def built(source, folder, compiler, *options):
    tools = [f"-DCMAKE_C_COMPILER={compiler}", f"-DCMAKE_CXX_COMPILER={COMPILERS[compiler]}"]
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *tools, *options)
    assert "warning" not in run("cmake", "--build", folder)
    return folder


def installed(folder, compiler, *options):
    run(
        "cmake",
        "--install",
        built(ROOT, folder / "runtime", compiler, *ALONE, *options),
        "--prefix",
        folder / "first",
    )
    return (folder / "first").rename(folder / "moved here")


def application(folder, compiler, line, *options):
    (folder / "CMakeLists.txt").write_text(PROJECT.format(line))
    return built(folder, folder / "app", compiler, *options)


def assert_runs(program, artefact, folder):
    x = np.random.default_rng(0).standard_normal(SHAPES[artefact.stem], np.float32)
    x.tofile(folder / "x.raw")
    run(program, artefact, folder / "x.raw", folder / "y.raw")
    assert (folder / "y.raw").read_bytes() == tenon_output(artefact, x, folder).tobytes()


@pytest.mark.parametrize("compiler", COMPILERS if FULL else ["gcc"])
def test_it_builds_and_installs(compiler, artefact_of, tmp_path):
    prefix = installed(tmp_path, compiler, *ABSENT, "-DCMAKE_C_FLAGS=-Wall")
    library = next(prefix.glob("lib*/libtenon_runtime.so.0"))
    assert_exports(library)
    assert run("readelf", "--dynamic", library).count("(NEEDED)") == 1
    app = application(tmp_path, compiler, "find_package(Tenon 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")
    for kind in ("runtime", "runtime_static"):
        assert_runs(app / f"with_{kind}", artefact_of("static"), tmp_path)


@pytest.mark.skipif(not FULL, reason="runs with FULL=1")
def test_another_project_can_hold_it(artefact_of, tmp_path):
    app = application(tmp_path, "gcc", f'add_subdirectory("{ROOT}" tenon)', *ALONE, *ABSENT)
    assert_runs(app / "with_runtime", artefact_of("static"), tmp_path)


@pytest.mark.skipif(not FULL, reason="runs with FULL=1")
def test_gcc_builds_the_executors(artefact_of, tmp_path):
    prefix = installed(tmp_path, "gcc", "-DTENON_EXECUTORS=cuda;nvdla", "-DCMAKE_BUILD_TYPE=None")
    for name in ("cuda", "emulator", "nvdla"):
        assert_exports(next(prefix.glob(f"lib*/libtenon_{name}.so")))
    app = application(tmp_path, "gcc", "find_package(Tenon 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_runs(app / "with_runtime", artefact_of("nvdla"), tmp_path)


@pytest.mark.parametrize(
    "compiler", [["gcc", "-std=c99"], ["g++", "-std=c++11", "-xc++"], ["tcc"]], ids=lambda words: words[0]
)
def test_older_compilers_take_the_headers(compiler, tmp_path):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    (tmp_path / "all.c").write_text("#include <tenon/gpu.h>\n#include <tenon/plugin.h>\n")
    run(
        *compiler, "-Wall", "-Werror", f"-I{ROOT}/include", "-c", tmp_path / "all.c", "-o", tmp_path / "all.o"
    )
